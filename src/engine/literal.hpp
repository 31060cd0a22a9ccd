#pragma once

#include <optional>

#include "engine/context.hpp"

namespace regraft::engine {

/// Nothing if `value` matches a number in a pattern: it is a constant whose every element is that number, and which
/// provably does not widen the result of `reader` by broadcasting. Otherwise why not.
std::optional<Unknown> refute_literal(Context& context, ValueId value, const Datum& wanted, bool approximate,
                                      NodeId reader);

}  // namespace regraft::engine
