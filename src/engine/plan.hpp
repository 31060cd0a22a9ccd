#pragma once

#include <cstdint>
#include <vector>

#include "program/program.hpp"

namespace regraft::engine {

/// How the candidates for one root are found, once `parent` is placed.
struct Join {
  std::uint32_t root = 0;
  std::uint32_t parent = 0;
  program::Slot shared;  ///< A value that both are sure to bind. Without one, any node of the graph may do.
};

/// What the search needs to know of a rule beyond its text.
struct Plan {
  static constexpr std::uint32_t kAnySize = (1U << 24) - 1;

  std::uint32_t most_nodes = 0;         ///< No match is larger.
  std::vector<program::Slot> replaced;  ///< The variables that the replacement assigns to.
  std::vector<Join> joins;              ///< For every root but the first, each after its parent.
};

Plan make_plan(const program::Program& program, const program::Rule& rule);

}  // namespace regraft::engine
