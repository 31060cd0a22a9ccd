#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "regraft/model.hpp"
#include "regraft/rules.hpp"

// Models, their differences and rules, for people to read.
namespace regraft {

/// One region in which two models differ.
struct Change {
  /// A value that the rest of the model reads: what it was, and what stands for it now.
  struct Result {
    ValueId before, after;
  };
  std::vector<NodeId> removed;  ///< Of the first model, in execution order.
  std::vector<NodeId> added;    ///< Of the second.
  std::vector<Result> results;
};

/// Compares by the names of values, which rewriting keeps. Constants count by value where they are read, however they
/// are named and stored. A region of more than a few dozen nodes comes in several parts. Near-linear in the models.
std::vector<Change> find_changes(const Model& before, const Model& after);

/// A table of the opsets, the interface, the operator counts and the size.
std::string summarize(const Model& model);
/// The same with both sides, then the changes by kind. With `rules`, a change is named after the rules that consume its
/// nodes when they are applied to `before`.
std::string summarize(const Model& before, const Model& after, const std::optional<RuleSet>& rules = {});
/// The text of each rule.
std::string summarize(const RuleSet& rules);

// Each of these returns one self-contained HTML page. They run Graphviz's `dot`, and throw Error if it is not on PATH.

/// Every graph, in parts that fit a screen.
std::string draw(const Model& model, std::string_view title);
/// Each rule's pattern beside its replacement.
std::string draw(const RuleSet& rules, std::string_view title);
/// Each rewrite that `apply` makes, before and after, grouped by rule.
std::string draw_rewrites(const Model& model, const RuleSet& rules, std::string_view title);
/// Each change before and after, grouped as `summarize` names them.
std::string draw_changes(const Model& before, const Model& after, std::string_view title,
                         const std::optional<RuleSet>& rules = {});

}  // namespace regraft
