#pragma once

#include <optional>
#include <vector>

#include "analysis/analysis.hpp"
#include "engine/library.hpp"

namespace regraft::engine {

/// The result types of a custom operator, by its `op` declaration in one of the units. Nothing if there is none.
std::optional<std::vector<analysis::Facts>> infer_declared(Model& model, analysis::Analysis& analysis,
                                                           const Units& units, NodeId node);

}  // namespace regraft::engine
