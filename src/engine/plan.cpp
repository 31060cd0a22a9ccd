#include "engine/plan.hpp"

#include <algorithm>
#include <boost/container/flat_set.hpp>
#include <boost/container/small_vector.hpp>
#include <map>
#include <set>

#include "support/overloaded.hpp"

namespace regraft::engine {
namespace {

namespace pattern = program::pattern;
using program::PatternId;
using program::Slot;
using Slots = std::set<Slot>;

/// The patterns that stand for the same subject as this one, or for its node's inputs.
std::span<const PatternId> parts_of(const program::Pattern& whole) {
  using Parts = std::span<const PatternId>;
  return std::visit(Overloaded{[](const pattern::Call& call) { return Parts(call.inputs); },
                               [](const pattern::Alternatives& choice) { return Parts(choice.options); },
                               [](const pattern::Each& each) { return Parts(&each.element, 1); },
                               [](const pattern::Output& output) { return Parts(&output.call, 1); },
                               [](const auto& form) {
                                 if constexpr (requires { form.inner; }) {
                                   if (form.inner) return Parts(&form.inner, 1);
                                 }
                                 return Parts();
                               }},
                    whole.form);
}

std::uint32_t most_nodes(const program::Program& program, const program::Rule& rule) {
  if (rule.siblings) return Plan::kAnySize;
  boost::container::small_vector<PatternId, 16> pending(rule.roots.begin(), rule.roots.end());
  boost::container::small_flat_set<PatternId, 16> seen;
  std::uint32_t count = 0;
  while (!pending.empty()) {
    const PatternId id = pending.back();
    pending.pop_back();
    const auto& form = program[id].form;
    // A named line is one node however often it is mentioned.
    const bool is_named = std::holds_alternative<pattern::Bind>(form);
    const auto* call = std::get_if<pattern::Call>(&form);
    if ((is_named || (call != nullptr && !call->outputs.empty())) && !seen.insert(id).second) continue;
    if (std::holds_alternative<pattern::Each>(form) || (call != nullptr && call->repeat == pattern::Repeat::Any) ||
        (call != nullptr && ++count == Plan::kAnySize)) {
      return Plan::kAnySize;
    }
    const std::span<const PatternId> parts = parts_of(program[id]);
    pending.insert(pending.end(), parts.begin(), parts.end());
  }
  return count;
}

/// The variables that hold a value of the graph in every match of a pattern.
class SureValues {
 public:
  explicit SureValues(const program::Program& program) : program_(program) {}

  const Slots& of(PatternId id) {
    if (const auto found = known_.find(id); found != known_.end()) return found->second;
    const auto& form = program_[id].form;
    std::span<const PatternId> parts = parts_of(program_[id]);
    Slots slots;
    if (const auto* bind = std::get_if<pattern::Bind>(&form)) slots.insert(bind->slot);
    if (const auto* call = std::get_if<pattern::Call>(&form)) {
      std::ranges::copy_if(call->outputs, std::inserter(slots, slots.end()), [](Slot slot) { return bool(slot); });
      if (call->repeat != pattern::Repeat::Once) parts = parts.first(std::min<std::size_t>(parts.size(), 1));
    }
    if (std::holds_alternative<pattern::Optional>(form) || std::holds_alternative<pattern::Each>(form)) parts = {};
    for (const PatternId part : parts) slots.insert(of(part).begin(), of(part).end());
    if (std::holds_alternative<pattern::Alternatives>(form)) {
      for (const PatternId part : parts) std::erase_if(slots, [&](Slot slot) { return !of(part).contains(slot); });
    }
    return known_[id] = std::move(slots);
  }

 private:
  const program::Program& program_;
  std::map<PatternId, Slots> known_;
};

/// Takes the roots as written, except that one which shares a value with those placed goes before one which does not.
std::vector<Join> make_joins(const program::Program& program, const program::Rule& rule) {
  SureValues sure(program);
  std::vector<Join> joins;
  std::vector<std::uint32_t> placed{0};
  std::vector<std::uint32_t> waiting;
  for (std::uint32_t root = 1; root < rule.roots.size(); ++root) waiting.push_back(root);
  const auto next_join = [&]() -> Join {
    for (const std::uint32_t root : waiting) {
      for (const std::uint32_t parent : placed) {
        for (const Slot slot : sure.of(rule.roots[root])) {
          if (sure.of(rule.roots[parent]).contains(slot)) return {root, parent, slot};
        }
      }
    }
    const std::uint32_t root = waiting.front();
    return {root, rule.placement == program::Placement::Ordered ? root - 1 : 0, {}};
  };
  while (!waiting.empty()) {
    joins.push_back(next_join());
    placed.push_back(joins.back().root);
    std::erase(waiting, joins.back().root);
  }
  return joins;
}

}  // namespace

Plan make_plan(const program::Program& program, const program::Rule& rule) {
  Plan plan{.most_nodes = most_nodes(program, rule)};
  for (const program::Statement& statement : rule.replacement) {
    for (const program::Statement::Target& target : statement.targets) {
      if (statement.replaces && target.slot && std::ranges::count(plan.replaced, target.slot) == 0) {
        plan.replaced.push_back(target.slot);
      }
    }
  }
  if (rule.roots.size() > 1) plan.joins = make_joins(program, rule);
  return plan;
}

}  // namespace regraft::engine
