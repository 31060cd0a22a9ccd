#pragma once

#include <string_view>

#include "regraft/model.hpp"
#include "support/fail.hpp"

// Checks of the ids that a caller hands in. Each throws Error.
namespace regraft {

inline void require_graph(const Model& model, GraphId graph) {
  if (graph.index >= model.graph_limit()) fail("that graph is not in the model");
}

inline void require_live(const Model& model, ValueId value) {
  if (value.index >= model.value_limit()) fail("that value is not in the model");
  if (!model.is_live(value)) fail("'{}' is not in the graph", model.name(value));
}

/// `action` completes "cannot ... the node".
inline void require_live(const Model& model, NodeId node, std::string_view action) {
  if (node.index >= model.node_limit()) fail("cannot {} that node: it is not in the model", action);
  if (!model.is_live(node)) fail("cannot {} {}: it is not in the graph", action, describe(model, node));
}

/// The one output of a node that stands for a value.
inline ValueId sole_output(const Model& model, NodeId node) {
  require_live(model, node, "read");
  if (model.outputs(node).size() != 1) {
    fail("{} has {} outputs; say which one is meant", describe(model, node), model.outputs(node).size());
  }
  return model.output(node);
}

}  // namespace regraft
