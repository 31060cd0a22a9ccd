#include "engine/library.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace regraft::engine {

Unit::Unit(program::Program compiled, const std::map<std::string, ExternFunction>& bodies)
    : program(std::move(compiled)), externs(program.functions.size()) {
  for (std::size_t i = 0; i < externs.size(); ++i) {
    const program::Function& function = program.functions[i];
    if (function.body) continue;
    const auto body = bodies.find(function.name);
    if (body == bodies.end() || !body->second) {
      throw Error(
          {diagnose(Severity::Error, function.location, fmt::format("the extern '{}' has no body", function.name),
                    "build a native plugin: regraft compile FILE.rules -o X.so --native X.cpp")});
    }
    externs[i] = body->second;
  }
}

const program::OperatorDeclaration* Unit::declaration(Op op) const {
  const auto found = std::ranges::find(program.operators, op, &program::OperatorDeclaration::op);
  return found == program.operators.end() ? nullptr : &*found;
}

std::int64_t Unit::domain_version(Symbol domain) const {
  const auto found = std::ranges::find(program.domains, domain, &program::Domain::name);
  return found == program.domains.end() ? 0 : found->version;
}

Diagnostic Unit::diagnose(Severity severity, program::Location location, std::string message, std::string hint) const {
  const program::SourceFile& source = program.sources[location.source];
  return regraft::diagnose(severity, source.name, source.text, location.begin, location.end, std::move(message),
                           std::move(hint));
}

void require_distinct_names(std::span<const RuleRef> rules) {
  boost::unordered_flat_map<std::string_view, RuleRef> seen(rules.size());
  for (const RuleRef& ref : rules) {
    const auto [first, is_new] = seen.emplace(ref.rule->name, ref);
    if (is_new) continue;
    throw Error({ref.unit->diagnose(Severity::Error, ref.rule->location,
                                    fmt::format("there are two rules named '{}'", ref.rule->name)),
                 first->second.unit->diagnose(Severity::Note, first->second.rule->location, "the other one is here")});
  }
}

std::vector<RuleRef> all_rules(const Units& units) {
  std::vector<RuleRef> rules;
  for (const auto& unit : units) {
    for (const program::Rule& rule : unit->program.rules) rules.push_back({unit.get(), &rule});
  }
  require_distinct_names(rules);
  return rules;
}

Library::Library(const Units& units) : Library(units, all_rules(units)) {}

Library::Library(Units units, std::span<const RuleRef> rules) : units_(std::move(units)) {
  std::vector<std::int64_t> priorities;
  std::vector<std::string_view> phase_names{""};
  for (const RuleRef& ref : rules) {
    if (std::ranges::find(priorities, ref.rule->priority) == priorities.end()) priorities.push_back(ref.rule->priority);
    if (std::ranges::find(phase_names, ref.rule->phase) == phase_names.end()) phase_names.push_back(ref.rule->phase);
  }
  std::ranges::sort(priorities, std::greater());
  phases_.resize(phase_names.size());
  rules_.reserve(rules.size());
  for (const RuleRef& ref : rules) {
    const auto rank = std::ranges::find(priorities, ref.rule->priority) - priorities.begin();
    Automaton& automaton = phases_[std::ranges::find(phase_names, ref.rule->phase) - phase_names.begin()];
    for (std::uint32_t root = 0; root < ref.rule->roots.size(); ++root) {
      automaton.add(ref.unit->program, ref.rule->roots[root], {RuleId(rules_.size()), root});
    }
    rules_.push_back({ref, make_plan(ref.unit->program, *ref.rule), static_cast<std::uint32_t>(rank)});
  }
  std::erase_if(phases_, [](const Automaton& automaton) { return automaton.empty(); });
}

RuleId Library::find(std::string_view name) const {
  std::vector<std::string_view> names;
  for (const CompiledRule& compiled : rules_) {
    if (compiled.rule->name == name) return RuleId(names.size());
    names.push_back(compiled.rule->name);
  }
  fail_no_such("rule", name, names);
}

}  // namespace regraft::engine
