#pragma once

#include <span>

#include "engine/context.hpp"

namespace regraft::engine {

/// The value of an expression, with `variables` as its slots. If it ends in an operator call, the node gets
/// `output_count` outputs.
Datum evaluate(Context& context, program::ExprId expression, std::span<Datum> variables, std::size_t output_count = 1);

/// Nothing if a condition is true. Otherwise why not, and the part of it that failed.
std::optional<Unknown> refute(Context& context, program::ExprId condition, std::span<Datum> variables);

}  // namespace regraft::engine
