#pragma once

#include <optional>
#include <string>

#include "regraft/model.hpp"

namespace regraft {

/// The first broken invariant of the graph itself, or nothing: execution order, producers and reader lists, scopes,
/// distinct names, owners of graphs, and the counts. It knows nothing of operators. Checked edits never break one;
/// this is for tests, and for code that uses the unchecked steps. Linear in the model.
std::optional<std::string> find_fault(const Model& model);

}  // namespace regraft
