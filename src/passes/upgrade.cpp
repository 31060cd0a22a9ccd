#include "passes/upgrade.hpp"

#include "analysis/analysis.hpp"
#include "analysis/budget.hpp"
#include "engine/rewriter.hpp"
#include "graph/ir_version.hpp"
#include "onnx/schema.hpp"
#include "passes/opset_steps.hpp"
#include "support/fail.hpp"

namespace regraft::passes {
namespace {

struct Pending {
  NodeId node;
  std::int64_t opset = 0;  ///< The one that it was written for.
};

/// In execution order, with the nodes of a nested graph before the node that holds it.
void collect(const Model& model, GraphId graph, std::vector<Pending>& nodes) {
  for (const NodeId node : model.nodes(graph)) {
    for (const GraphId body : model.nested_graphs(node)) collect(model, body, nodes);
    if (!model.op(node).domain() && model.callee(node) == nullptr) nodes.push_back({node, model.opset(graph)});
  }
}

}  // namespace

std::size_t upgrade_opset(Model& model, std::int64_t opset, const engine::Library& upgrades) {
  if (opset == model.opset(Model::main_graph())) return 0;
  if (opset < 1 || opset > newest_upgrade()) {
    fail("cannot convert to opset {}: this release knows the opsets 1 to {}", opset, newest_upgrade());
  }
  std::vector<Pending> nodes;
  for (const GraphId graph : model.graphs()) {
    if (model.parent(graph)) continue;
    if (model.opset(graph) > opset) {
      fail("cannot convert to opset {}: the model has opset {}, and converting to an older one is not supported", opset,
           model.opset(graph));
    }
    collect(model, graph, nodes);
    model.import_opset(graph, {}, opset);
  }
  require_ir_version(model, ir_version_for(opset));

  analysis::Analysis analysis(model);
  const analysis::SizeBudget budget(model);
  engine::Rewriter rewriter(model, analysis, upgrades, budget);
  std::size_t count = 0;
  for (const auto& [node, old] : nodes) {
    if (!model.is_live(node)) continue;
    const std::optional<int> version = breaking_version(analysis, node, old, opset);
    if (!version) continue;
    if (!rewriter.upgrade(node, old) || model.is_live(node)) {  // It lives on if an output was not replaced.
      fail("cannot convert {} from opset {} to {}: the operator changed in opset {}, and no rule converts this node",
           describe(model, node), old, opset, *version);
    }
    ++count;
  }
  return count;
}

}  // namespace regraft::passes
