#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "analysis/analysis.hpp"
#include "analysis/budget.hpp"
#include "regraft/model.hpp"

// The whole-graph passes of `optimize`. Each makes one sweep over every graph of the model, in time linear in its
// size, and returns how many changes it made. None undoes another's work, so repeating them comes to an end.
namespace regraft::passes {

/// The model that a pass edits, and the analysis that it must keep current.
struct Context {
  Model& model;
  analysis::Analysis& analysis;
  const analysis::SizeBudget& budget;

  /// Makes whatever reads `from` read `to`, which has the same meaning and is available to all those readers. Erases
  /// nothing. A graph output trades places with `to`: see Model::redirect.
  void replace(ValueId from, ValueId to);
  /// False where `replace` would need an Identity, and the opset may have none for that kind of value.
  bool can_replace(ValueId from, ValueId to);
  /// Replaces each output of a node, by one of the values or by that output of another node, and erases it.
  void replace_node(NodeId node, std::vector<ValueId> values);
  void replace_node(NodeId node, NodeId other);
  /// Makes one input read another value, with which the node computes the same. Erases nothing.
  void set_input(NodeId node, std::size_t slot, ValueId value);
  /// Puts in the node's place one with the same operator, label and attributes, nested graphs included, but with
  /// these inputs, and only the outputs `kept`. The others must be unread.
  NodeId rebuild(NodeId node, std::span<const ValueId> inputs, std::span<const ValueId> kept);
};

bool is_any_output_read(const Model& model, NodeId node);
/// The nodes of a graph, last first.
std::vector<NodeId> reversed_nodes(const Model& model, GraphId graph);

std::size_t remove_dead_code(Context& context);
std::size_t fold_constants(Context& context);
std::size_t inline_branches(Context& context);
std::size_t merge_weights(Context& context);
std::size_t merge_nodes(Context& context);
std::size_t merge_shapes(Context& context);
std::size_t fix_targets(Context& context);
std::size_t rebuild_shapes(Context& context);
std::size_t simplify_loops(Context& context);

/// Inlines every call of a local function, but those of the domains `kept`. Runs before there is an analysis.
std::size_t inline_functions(Model& model, std::span<const Symbol> kept);

}  // namespace regraft::passes
