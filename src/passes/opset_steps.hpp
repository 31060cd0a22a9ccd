#pragma once

#include <cstdint>
#include <optional>

#include "analysis/analysis.hpp"

namespace regraft::passes {

/// The first version after `from`, up to `to`, in which a standard node as it stands would be invalid or would mean
/// something else. Nothing if there is none.
std::optional<int> breaking_version(analysis::Analysis& analysis, NodeId node, std::int64_t from, std::int64_t to);

/// The oldest IR version that may import this version of the standard domain.
std::int64_t ir_version_for(std::int64_t opset);

/// The newest version whose changes of meaning `breaking_version` knows.
std::int64_t newest_upgrade();

}  // namespace regraft::passes
