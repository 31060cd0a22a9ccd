#pragma once

#include <optional>

#include "engine/replacement.hpp"

// An `outline` rule replaces its match by one custom operator, and defines that as a function whose body is the match.
namespace regraft::engine {

/// Nothing if the matched nodes can be the body of the replacement's node. Otherwise why not.
std::optional<Unknown> refute_outline(Context& context, Matcher& matcher, const Replacement& replacement);
/// Adds the function, unless the model has it, and points the replacement's node to it. Call just before the commit.
void add_outline(Context& context, const Matcher& matcher, Replacement& replacement);

}  // namespace regraft::engine
