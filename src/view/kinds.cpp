#include "view/kinds.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "engine/rewriter.hpp"
#include "regraft/traverse.hpp"

namespace regraft::view {
namespace {

/// "Conv, Relu x2", in order of first appearance.
std::string operators(const Model& model, std::span<const NodeId> nodes) {
  constexpr std::size_t kMostNamed = 5;
  std::vector<std::pair<Op, int>> counts;
  for (const NodeId node : nodes) {
    auto found = std::ranges::find(counts, model.op(node), &std::pair<Op, int>::first);
    if (found == counts.end()) found = counts.emplace(found, model.op(node), 0);
    ++found->second;
  }
  std::vector<std::string> parts;
  for (const auto& [op, count] : counts) parts.push_back(to_string(op) + (count > 1 ? fmt::format(" x{}", count) : ""));
  if (parts.size() > kMostNamed) {
    parts.erase(parts.begin(), parts.end() - (kMostNamed - 1));
    parts.back() += fmt::format(" and more ({} nodes)", nodes.size());
  }
  return parts.empty() ? "nothing" : fmt::to_string(fmt::join(parts, ", "));
}

std::string by_operators(const Model& before, const Model& after, const Change& change) {
  const auto is_constant = [&](Change::Result result) {
    return static_cast<bool>(stored_constant(after, result.after));
  };
  const bool folded =
      change.added.empty() && !change.results.empty() && std::ranges::all_of(change.results, is_constant);
  return operators(before, change.removed) + " => " + (folded ? "constants" : operators(after, change.added));
}

/// The rule that first matches each of the model's nodes.
std::unordered_map<NodeId, std::string> first_rules(Model model, const RuleSet& rules) {
  std::unordered_map<NodeId, std::string> first;
  watch(model, rules, {.before = [&](const Match& match, std::span<const ValueId> /*replaced*/) {
          for (const NodeId node : match.nodes) first.emplace(node, match.rule);
        }});
  return first;
}

}  // namespace

void watch(Model& model, const RuleSet& rules, RewriteWatcher watcher) {
  engine::with_rewriter(model, rules.library(), std::mem_fn(&engine::Rewriter::run), {.watcher = std::move(watcher)});
}

std::vector<Kind> changes_by_kind(const Model& before, const Model& after, const std::optional<RuleSet>& rules) {
  const auto rule_at = rules ? first_rules(before, *rules) : std::unordered_map<NodeId, std::string>();
  std::map<std::string, std::vector<Change>> named;
  for (Change& change : find_changes(before, after)) {
    std::set<std::string_view> names;
    for (const NodeId node : change.removed) {
      if (const auto rule = rule_at.find(node); rule != rule_at.end()) names.insert(rule->second);
    }
    const std::string name =
        names.empty() ? by_operators(before, after, change) : fmt::to_string(fmt::join(names, " + "));
    named[name].push_back(std::move(change));
  }
  std::vector<Kind> kinds;
  kinds.reserve(named.size());
  for (auto& [name, changes] : named) kinds.push_back({name, std::move(changes)});
  std::ranges::stable_sort(kinds, std::greater(), [](const Kind& kind) { return kind.changes.size(); });
  return kinds;
}

}  // namespace regraft::view
