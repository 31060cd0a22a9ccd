#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "regraft/model.hpp"
#include "regraft/rules.hpp"

namespace regraft {

/// A place where a rule would fire.
struct Match {
  std::string rule;
  std::vector<NodeId> roots;  ///< The nodes that no other node of the pattern reads, in the pattern's order.
  std::vector<NodeId> nodes;  ///< All its nodes, in execution order.
  std::vector<std::pair<std::string, std::string>> bindings;  ///< Each variable, and what it stands for as text.
};

/// One line: "fold_batchnorm: Conv 'conv1', BatchNormalization 'bn1'".
std::string describe(const Model& model, const Match& match);

/// What a run did.
struct Report {
  std::size_t rewrites = 0;
  std::vector<std::pair<std::string, std::size_t>> rules;  ///< How often each fired, without those that did not.
  std::size_t nodes_before = 0;
  std::size_t nodes_after = 0;
  struct Seconds {
    double load = 0, rewrite = 0, save = 0;
  } seconds;
};

/// The report as `--report` writes it.
std::string to_json(const Report& report);
std::string to_json(const Model& model, std::span<const Match> matches);

/// Hears of each rewrite, and may read the model but not edit it. Either function may be empty.
struct RewriteWatcher {
  /// Just before: the match, and the values that are to be replaced.
  std::function<void(const Match&, std::span<const ValueId> replaced)> before;
  /// Just after: the new nodes, each after those that it reads, and what now stands for those values.
  std::function<void(std::span<const NodeId> added, std::span<const ValueId> results)> after;
};

struct ApplyOptions {
  /// More rewrites than this count as rules that never settle. 0 stands for 100,000 plus 20 for each node.
  std::size_t max_rewrites = 0;
  RewriteWatcher watcher;
};

/// Runs the rules, phase by phase, until none applies. Throws Error if they never settle; the model is then whole,
/// with the rewrites made so far.
Report apply(Model& model, const RuleSet& rules, const ApplyOptions& options = {});

/// The matches that `apply` would choose first, of which no two overlap, in graph order.
std::vector<Match> find_matches(const Model& model, const RuleSet& rules);

/// Rewrites these matches and no others, in the order given. One that an earlier edit has made stale is skipped.
Report replace(Model& model, const RuleSet& rules, std::span<const Match> matches);

/// The nodes that the `target` block of that name covers, in graph order. Throws Error if there is no such block.
std::vector<NodeId> supported_nodes(const Model& model, const RuleSet& rules, std::string_view target);

/// Why a rule does not fire at one node.
struct Miss {
  NodeId node;              ///< Where the attempt began.
  std::size_t matched = 0;  ///< How many nodes fitted before it failed.
  Diagnostic reason;        ///< The part of the rule that failed; its hint says what was found.
};

struct Explanation {
  std::vector<Match> matches;  ///< Where the rule does fire.
  std::vector<Miss> misses;    ///< The nearest first.
};

/// Explains `rule` at every node where it could begin, or only round the node or value named `node`. The other rules
/// count as rivals. Throws Error for a name that does not exist.
Explanation explain(const Model& model, const RuleSet& rules, std::string_view rule, std::string_view node = {});

}  // namespace regraft
