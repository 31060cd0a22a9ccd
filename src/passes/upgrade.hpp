#pragma once

#include <cstddef>
#include <cstdint>

#include "regraft/model.hpp"

namespace regraft::engine {
class Library;
}

namespace regraft::passes {

/// Converts the model to a newer version of the standard domain, with the rules `upgrades` for each node whose operator
/// has changed. Returns how many of those there were. Throws Error, and leaves the model half converted, for an older
/// or unknown version and for a node that no rule converts.
std::size_t upgrade_opset(Model& model, std::int64_t opset, const engine::Library& upgrades);

}  // namespace regraft::passes
