#include "lang/structure.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <optional>

#include "program/walk.hpp"

namespace regraft::lang {
namespace {

using program::Program;
using Role = Variable::Role;

/// A part of a pattern that is matched many times over: an Each, by its id, or one of these. An outer region has a
/// greater number than those within it.
using Region = std::uint32_t;
constexpr Region kRule = UINT32_MAX;
constexpr Region kGroup = kRule - 1;

class Regions {
 public:
  /// Hands each pattern's region down to its parts. One with several parents is in the region that holds them all.
  Regions(const Program& program, const PatternOutline& outline) {
    const std::multimap<PatternId, PatternId> inner_lines(outline.inner_lines.begin(), outline.inner_lines.end());
    for (const PatternId line : outline.lines) place(line, line == outline.group ? kGroup : kRule);
    for (const auto& [id, region] : of_) {  // Parts are inserted ahead of the iterator.
      const bool repeats = std::holds_alternative<pattern::Each>(program[id].form);
      for (const PatternId part : program::parts(program[id])) place(part, repeats ? id.index : region);
      for (auto [line, end] = inner_lines.equal_range(id); line != end; ++line) place(line->second, region);
    }
  }

  const auto& all() const { return of_; }
  Region outer(Region region) const { return region >= kGroup ? kRule : of_.at(PatternId(region)); }
  Region common(Region a, Region b) const {
    while (a != b) (a < b ? a : b) = outer(std::min(a, b));
    return a;
  }

 private:
  void place(PatternId id, Region region) {
    const auto [entry, added] = of_.try_emplace(id, region);
    if (!added) entry->second = common(entry->second, region);
  }

  std::map<PatternId, Region, std::greater<>> of_;
};

/// Whether every match of the pattern binds `slot` to an input.
bool surely_binds(const Program& program, PatternId id, Slot slot, std::map<PatternId, bool>& known) {
  if (const auto found = known.find(id); found != known.end()) return found->second;
  const auto binds = [&](PatternId part) { return surely_binds(program, part, slot, known); };
  const auto& form = program[id].form;
  auto parts = program::parts(program[id]);
  if (const auto* call = std::get_if<pattern::Call>(&form)) {
    parts.resize(call->repeat == pattern::Repeat::Once ? call->inputs.size() : 1);
  }
  if (std::holds_alternative<pattern::Optional>(form) || std::holds_alternative<pattern::List>(form)) parts.clear();
  const bool sure =
      std::holds_alternative<pattern::Alternatives>(form)
          ? std::ranges::all_of(parts, binds)
          : std::ranges::count(program::slots_of(program[id]), slot) != 0 || std::ranges::any_of(parts, binds);
  return known[id] = sure;
}

}  // namespace

void collect_variables(Program& program, const PatternOutline& outline, Variables& variables, program::Rule& rule) {
  const Regions regions(program, outline);
  std::vector<std::optional<Region>> homes(variables.all().size());
  for (const auto& [id, region] : regions.all()) {
    for (const Slot slot : program::slots_of(program[id])) {
      auto& home = homes[slot.index];
      home = variables[slot].same ? kRule : regions.common(home.value_or(region), region);
    }
  }
  for (std::size_t index = 0; index < homes.size(); ++index) {
    const Slot slot(index);
    for (Region region = homes[index].value_or(kRule); region != kRule; region = regions.outer(region)) {
      auto& collected = region == kGroup ? rule.siblings->collected
                                         : std::get<pattern::Each>(program.patterns[region].form).collected;
      collected.push_back(slot);
      Role& role = variables[slot].role;
      role = role == Role::Value || role == Role::Values ? Role::Values : Role::Other;
    }
  }
}

Slot find_anchor(const Program& program, const program::Rule& rule, const Variables& variables) {
  for (const PatternId id : program::reachable(program, rule.roots.front())) {
    for (const Slot slot : program::slots_of(program[id])) {
      if (variables[slot].role != Role::Value || std::ranges::count(rule.siblings->collected, slot) != 0) continue;
      std::map<PatternId, bool> known;
      if (surely_binds(program, rule.roots.front(), slot, known)) return slot;
    }
  }
  return {};
}

PatternId find_unconnected(const Program& program, const program::Rule& rule, const Variables& variables) {
  const std::size_t roots = rule.roots.size();
  if (roots == 1) return {};
  boost::disjoint_sets_with_storage<> sets(roots + variables.all().size());
  for (std::size_t root = 0; root < roots; ++root) {
    for (const PatternId id : program::reachable(program, rule.roots[root])) {
      for (const Slot slot : program::slots_of(program[id])) {
        const Role role = variables[slot].role;
        if (role == Role::Value || role == Role::Values) sets.union_set(root, roots + slot.index);
      }
    }
  }
  for (std::size_t root = 1; root < roots; ++root) {
    if (sets.find_set(root) != sets.find_set(std::size_t{0})) return rule.roots[root];
  }
  return {};
}

}  // namespace regraft::lang
