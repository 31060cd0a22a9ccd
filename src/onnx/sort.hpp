#pragma once

#include <vector>

#include "regraft/model.hpp"

namespace regraft::onnx {

/// The draft nodes of one graph, given in the order of their ids, with each moved forward as far as its readers need.
/// Throws NameError for a cycle.
std::vector<NodeId> sort_drafts(const Model& model, GraphId graph, const std::vector<NodeId>& nodes);

/// Throws Error if a function is defined twice or calls itself, directly or not.
void check_functions(const Model& model);

}  // namespace regraft::onnx
