#pragma once

#include <span>
#include <vector>

#include "regraft/model.hpp"

// The parts of a graph as lists of their own, which edits leave alone.
namespace regraft {

std::vector<NodeId> node_list(const Model& model, GraphId graph);
/// Its inputs, its other live initializers, and the outputs of its nodes.
std::vector<ValueId> value_list(const Model& model, GraphId graph);
std::vector<ValueId> port_values(std::span<const Port> ports);

}  // namespace regraft
