#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>
#include <vector>

#include "program/program.hpp"

// The edges of a program, for code that treats every form alike.
namespace regraft::program {

template <class Item>
using Few = boost::container::small_vector<Item, 8>;

/// The direct parts, in the order written. Optional ones that are left out are skipped.
Few<ExprId> parts(const Expr& expression);
Few<PatternId> parts(const Pattern& pattern);
/// The value of an Equals or the condition of a Guarded; none for other forms.
ExprId expression_of(const Pattern& pattern);
/// The variables that the pattern itself binds, without those of its parts.
Few<Slot> slots_of(const Pattern& pattern);

/// The operator that the expression calls by name; none for any other expression.
Op called_operator(const Program& program, ExprId id);

/// `root` and every pattern below it, once each, parents first.
std::vector<PatternId> reachable(const Program& program, PatternId root);
/// Whether every match of the pattern, as a value, includes a node.
bool matches_a_node(const Program& program, PatternId pattern);
/// The first pattern or expression deeper than kMaxDepth. Every reference must point backwards.
std::optional<Location> find_too_deep(const Program& program);

}  // namespace regraft::program
