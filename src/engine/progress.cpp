#include "engine/progress.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace regraft::engine {
namespace {

constexpr std::size_t kRewrites = 100'000, kRewritesForEachNode = 20;
constexpr std::size_t kInputsForEachRewrite = 100;
constexpr std::int64_t kBytes = std::int64_t{4} << 30, kBytesForEachStoredByte = 64;

}  // namespace

Progress::Progress(const Model& model, const Library& library, const ApplyOptions& options)
    : model_(model), library_(library), by_rule_(library.rules().size()) {
  const std::size_t usual = kRewrites + kRewritesForEachNode * model.node_count();
  limits_.rewrites = options.max_rewrites != 0 ? options.max_rewrites : usual;
  const double scale = std::max(1.0, static_cast<double>(limits_.rewrites) / usual);
  limits_.inputs = scale * kInputsForEachRewrite * usual;
  limits_.bytes = scale * (kBytes + kBytesForEachStoredByte * model.constant_bytes());
}

void Progress::count(RuleId rule, const Replacement& replacement) {
  ++used_.rewrites;
  for (const Replacement::Placed& placed : replacement.nodes) used_.inputs += model_.inputs(placed.node).size();
  for (const ValueId constant : replacement.constants) used_.bytes += model_.initializer(constant)->bytes().size();
  const auto is_beyond = [&](double share) {
    return used_.rewrites > share * limits_.rewrites || used_.inputs > share * limits_.inputs ||
           used_.bytes > share * limits_.bytes;
  };
  if (is_beyond(0.5)) {
    if (halfway_.empty()) halfway_ = by_rule_;
    if (is_beyond(1)) name_the_loop(rule, model_.producer(replacement.substitutions.front().old_value));
  }
  ++by_rule_[rule.index];
  ++total_;
}

void Progress::name_the_loop(RuleId last, NodeId place) const {
  constexpr std::size_t kMostNamed = 10;
  std::vector<RuleId> loop;
  for (std::size_t rule = 0; rule < by_rule_.size(); ++rule) {
    if (by_rule_[rule] != halfway_[rule] || rule == last.index) loop.emplace_back(rule);
  }
  std::ranges::stable_sort(loop, std::greater(),
                           [&](RuleId rule) { return by_rule_[rule.index] - halfway_[rule.index]; });
  loop.resize(std::min(loop.size(), kMostNamed));
  std::vector<std::string_view> names;
  for (const RuleId rule : loop) names.push_back(library_[rule].rule->name);

  std::vector<Diagnostic> diagnostics;
  for (const RuleId rule : loop) {
    const bool is_first = diagnostics.empty();
    diagnostics.push_back(library_[rule].unit->diagnose(
        is_first ? Severity::Error : Severity::Note, library_[rule].rule->location,
        !is_first ? "this rule is part of the loop"
                  : fmt::format("the rules never settle: after {} rewrites, {} still fire{}, last at {}", total_,
                                fmt::join(names, " and "), names.size() == 1 ? "s" : "", describe(model_, place)),
        is_first ? "guard it with `where`, mark it `once`, or raise --max-rewrites" : ""));
  }
  throw Error(std::move(diagnostics));
}

}  // namespace regraft::engine
