#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/automaton.hpp"
#include "engine/plan.hpp"
#include "program/program.hpp"
#include "regraft/error.hpp"
#include "regraft/extern.hpp"

namespace regraft::engine {

/// One program, with the bodies of its `extern` functions.
struct Unit {
  /// Throws Error if an `extern` has no body among `bodies`.
  Unit(program::Program compiled, const std::map<std::string, ExternFunction>& bodies);

  program::Program program;
  std::vector<ExternFunction> externs;  ///< By function number; empty for a `def`.

  const program::OperatorDeclaration* declaration(Op op) const;
  std::int64_t domain_version(Symbol domain) const;  ///< 0 if it is not declared.
  Diagnostic diagnose(Severity severity, program::Location location, std::string message, std::string hint = {}) const;
};

using Units = std::vector<std::shared_ptr<const Unit>>;

/// A rule of one of a library's units.
struct RuleRef {
  const Unit* unit = nullptr;
  const program::Rule* rule = nullptr;
};

struct CompiledRule : RuleRef {
  Plan plan;
  std::uint32_t priority_rank = 0;  ///< 0 for the highest priority in the library.
};

/// A frozen set of rules, with one automaton for each phase.
class Library {
 public:
  /// Every rule of the units. Throws Error if two have one name.
  explicit Library(const Units& units);
  Library(Units units, std::span<const RuleRef> rules);

  const Units& units() const { return units_; }
  std::span<const CompiledRule> rules() const { return rules_; }
  std::span<const Automaton> phases() const { return phases_; }
  /// Throws Error, with a suggestion, if there is no such rule.
  RuleId find(std::string_view name) const;
  const CompiledRule& operator[](RuleId id) const { return rules_[id.index]; }

 private:
  Units units_;
  std::vector<CompiledRule> rules_;
  std::vector<Automaton> phases_;
};

/// Throws Error if two of the rules have one name.
void require_distinct_names(std::span<const RuleRef> rules);
std::vector<RuleRef> all_rules(const Units& units);

}  // namespace regraft::engine
