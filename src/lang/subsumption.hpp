#pragma once

#include <cstddef>
#include <cstdint>

#include "program/program.hpp"

namespace regraft::lang {

enum class Coverage : std::uint8_t {
  None,        ///< Or not provably.
  FewerNodes,  ///< It matches, but perhaps only a part of the nodes.
  SameNodes,
};

/// Whether the rule `general`, which has one root, matches wherever the pattern `special` does and `given`, a condition
/// on it, holds. `given` may be none. Each step is taken from `budget`, and without any the answer is None.
Coverage covers(const program::Program& program, const program::Rule& general, program::PatternId special,
                program::ExprId given, std::size_t& budget);

}  // namespace regraft::lang
