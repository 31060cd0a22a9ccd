#pragma once

#include <cstddef>

// Limits on rule files, beside those on any program in program/limits.hpp. docs/language.md lists them all.
namespace regraft::lang {

inline constexpr std::size_t kMaxFileBytes = 16 << 20;
inline constexpr std::size_t kMaxTokens = 1'000'000;  ///< In one file.
inline constexpr std::size_t kMaxFiles = 1'000;
inline constexpr std::size_t kMaxBrackets = 100;  ///< Open at once.
/// The depth of one pattern or expression as written. Each operator of `a + b + c` is a level.
inline constexpr std::size_t kMaxNesting = 250;
/// The parts of all patterns and expressions together, with named patterns expanded.
inline constexpr std::size_t kMaxProgramSize = 2'000'000;

}  // namespace regraft::lang
