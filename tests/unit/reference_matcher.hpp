#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "regraft/rewrite.hpp"

// The oracle for the engine: a small part of the rule language, matched by listing every way at every tuple of nodes.
namespace regraft::testing {

struct Term {
  enum class Kind { Variable, Call, Optional, Repeated, Choice };
  Kind kind = Kind::Variable;
  std::string name;  ///< Of the variable, or of the operator in the domain "t" (but Add and Sub are the standard ones).
  bool shared = false;
  std::vector<Term> parts;
};

struct SimpleRule {
  std::string name;
  int priority = 0;
  std::string placement;  ///< "", "ordered" or "anywhere".
  std::vector<Term> roots;
  std::string new_operator;           ///< Each root becomes this, or with none the variable itself.
  std::vector<std::string> operands;  ///< For each root, the variable that its replacement reads.
};

Op simple_operator(const std::string& name);
std::string to_text(std::span<const SimpleRule> rules);

/// The match that the order of choice puts first, among those that do not overlap the ones `taken`.
struct Taken {
  std::set<NodeId> consumed, shared;
};
std::optional<Match> best_match(const Model& model, std::span<const SimpleRule> rules, Taken& taken);

}  // namespace regraft::testing
