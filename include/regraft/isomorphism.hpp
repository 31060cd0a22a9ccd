#pragma once

#include <optional>
#include <unordered_map>

#include "regraft/model.hpp"

namespace regraft {

struct IsomorphismOptions {
  /// How far two floating numbers may differ, relative to the larger, or one rounding step of a 16-bit type. Within a
  /// tensor, a hundredth of its largest element counts as the least size. 0 asks for the same bits.
  double tolerance = 1e-5;
  bool compare_functions = true;  ///< Calls are equal only if the local functions that they call are.
};

/// Which node of `b` each node of `a` is, if the graphs are the same up to names and the order of nodes. They must
/// agree in operators and their opsets, attributes as written, the positions of inputs and outputs, the order and
/// element types of the interface, and nested graphs. Constants count by value where they are read, so it does not
/// matter whether one is an initializer or a Constant node, is shared, or is unused; Constant nodes are not in the
/// result. Two graphs of one model must capture the same values.
std::optional<std::unordered_map<NodeId, NodeId>> find_isomorphism(const Model& a, GraphId graph_of_a, const Model& b,
                                                                   GraphId graph_of_b,
                                                                   const IsomorphismOptions& options = {});

/// Whether the main graphs have an isomorphism.
bool is_isomorphic(const Model& a, const Model& b, const IsomorphismOptions& options = {});

}  // namespace regraft
