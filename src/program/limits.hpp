#pragma once

#include <cstddef>

// What the compiler and the plugin loader both enforce, so that the engine may recurse over any program.
namespace regraft::program {

/// The depth of a pattern or an expression, counting through named lines, params and calls of functions.
inline constexpr std::size_t kMaxDepth = 500;
/// The parts of one rule's pattern, with named patterns expanded.
inline constexpr std::size_t kMaxPatternSize = 2'000;
/// The variables of one rule, function or operator declaration.
inline constexpr std::size_t kMaxSlots = 20'000;

}  // namespace regraft::program
