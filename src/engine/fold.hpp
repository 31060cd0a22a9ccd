#pragma once

#include <optional>
#include <span>

#include "engine/context.hpp"

namespace regraft::engine {

/// Computes constants that a replacement has drafted, and makes each a draft initializer. Half-precision arithmetic is
/// done in float and rounded once. Gives the reason if a value cannot be computed or overflows its type.
std::optional<Unknown> fold_drafts(Context& context, std::span<const ValueId> values);

}  // namespace regraft::engine
