#include "regraft/rewrite.hpp"

#include <algorithm>
#include <unordered_map>

#include "engine/library.hpp"
#include "engine/rewriter.hpp"
#include "graph/census.hpp"
#include "support/fail.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace regraft {
namespace {

/// Looking needs room for drafts, so it is done on a copy, in which every id means the same.
template <class Work>
auto look(Model copy, const engine::Library& library, Work work) {
  return with_rewriter(copy, library, work);
}

template <class Work>
Report report_on(Model& model, const RuleSet& rules, const ApplyOptions& options, Work work) {
  Stopwatch stopwatch;
  Report report{.nodes_before = operator_count(model)};
  const auto count = [&](engine::Rewriter& rewriter) {
    work(rewriter);
    return rewriter.counts();
  };
  report.rules = with_rewriter(model, rules.library(), count, options);
  for (const auto& [name, fired] : report.rules) report.rewrites += fired;
  report.nodes_after = operator_count(model);
  report.seconds.rewrite = stopwatch.lap();
  return report;
}

NodeId node_or_producer(const Model& model, std::string_view name) {
  std::vector<std::string_view> names;
  NodeId by_output;
  for (const GraphId graph : model.graphs()) {
    for (const NodeId node : model.nodes(graph)) {
      if (model.name(node) == name) return node;
      names.push_back(model.name(node));
      for (const ValueId output : model.outputs(node)) {
        if (output && model.name(output) == name && !by_output) by_output = node;
      }
    }
  }
  if (!by_output) fail_no_such("node or node output", name, names);
  return by_output;
}

}  // namespace

std::string describe(const Model& model, const Match& match) {
  std::string text = match.rule + ":";
  for (const NodeId node : match.nodes) text += (node == match.nodes.front() ? " " : ", ") + describe(model, node);
  return text;
}

Report apply(Model& model, const RuleSet& rules, const ApplyOptions& options) {
  return report_on(model, rules, options, [](engine::Rewriter& rewriter) { rewriter.run(); });
}

std::vector<Match> find_matches(const Model& model, const RuleSet& rules) {
  return look(model, rules.library(), [](engine::Rewriter& rewriter) { return rewriter.select(); });
}

Report replace(Model& model, const RuleSet& rules, std::span<const Match> matches) {
  for (const Match& match : matches) rules.library().find(match.rule);
  return report_on(model, rules, {}, [&](engine::Rewriter& rewriter) {
    for (const Match& match : matches) rewriter.replace(match);
  });
}

std::vector<NodeId> supported_nodes(const Model& model, const RuleSet& rules, std::string_view target) {
  std::vector<std::string_view> names;
  std::vector<engine::RuleRef> entries;
  for (const auto& unit : rules.library().units()) {
    for (const program::Target& block : unit->program.targets) {
      names.push_back(block.name);
      if (block.name != target) continue;
      for (const program::Rule& entry : block.entries) entries.push_back({unit.get(), &entry});
    }
  }
  if (std::ranges::count(names, target) == 0) fail_no_such("target", target, names);
  return look(model, engine::Library(rules.library().units(), entries),
              [](engine::Rewriter& rewriter) { return rewriter.covered(); });
}

Explanation explain(const Model& model, const RuleSet& rules, std::string_view rule, std::string_view node) {
  const RuleSet alone = rules.rule(rule);
  const engine::CompiledRule& compiled = alone.library().rules().front();
  const NodeId focus = node.empty() ? NodeId() : node_or_producer(model, node);
  const auto is_wanted = [&](std::span<const NodeId> nodes) { return !focus || std::ranges::count(nodes, focus) != 0; };

  Explanation explanation;
  const std::vector<Match> chosen = find_matches(model, rules);
  std::unordered_map<NodeId, const Match*> owner;
  for (const Match& match : chosen) {
    for (const NodeId part : match.nodes) owner.emplace(part, &match);
    if (match.rule == rule && is_wanted(match.nodes)) explanation.matches.push_back(match);
  }
  for (auto& trial :
       look(model, alone.library(), [&](engine::Rewriter& rewriter) { return rewriter.try_everywhere(focus); })) {
    const auto own = owner.find(trial.anchor);
    const bool fires_here = own != owner.end() && own->second->rule == rule &&
                            (trial.miss || std::ranges::count(own->second->roots, trial.anchor) != 0);
    if (fires_here || (trial.anchor != focus && !is_wanted(trial.nodes))) continue;
    if (!trial.miss) {
      const auto taken = std::ranges::find_if(trial.nodes, [&](NodeId part) { return owner.contains(part); });
      if (taken == trial.nodes.end()) continue;
      trial.miss = compiled.unit->diagnose(
          Severity::Note, compiled.rule->location, {},
          fmt::format("lost to rule {}, which takes {}", owner[*taken]->rule, describe(model, *taken)));
    }
    trial.miss->message = fmt::format("{} does not fire at {}", rule, describe(model, trial.anchor));
    explanation.misses.push_back({trial.anchor, trial.nodes.size(), std::move(*trial.miss)});
  }
  std::ranges::stable_sort(explanation.misses, std::greater(), &Miss::matched);
  return explanation;
}

}  // namespace regraft
