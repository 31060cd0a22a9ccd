#pragma once

#include <span>
#include <utility>
#include <vector>

#include "lang/context.hpp"

// What can be said of a rule's pattern only when all of it is known.
namespace regraft::lang {

struct PatternOutline {
  std::vector<PatternId> lines;                                  ///< The rule's own.
  std::span<const std::pair<PatternId, PatternId>> inner_lines;  ///< As PatternChecker::inner_lines.
  PatternId group;                                               ///< The line marked `each`, if any.
};

/// Fills in `collected` for every Each and for the sibling group, and marks those variables as lists.
void collect_variables(program::Program& program, const PatternOutline& outline, Variables& variables,
                       program::Rule& rule);

/// The first value that all members of a sibling group are sure to have in common, or none.
Slot find_anchor(const program::Program& program, const program::Rule& rule, const Variables& variables);

/// The first root that shares no value with the first, directly or through others; or none.
PatternId find_unconnected(const program::Program& program, const program::Rule& rule, const Variables& variables);

}  // namespace regraft::lang
