#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/budget.hpp"
#include "engine/context.hpp"
#include "engine/matcher.hpp"

namespace regraft::engine {

/// A value of the graph, and the draft or existing value that is to take its place.
struct Substitution {
  ValueId old_value;
  ValueId new_value;
  bool keeps_facts = false;  ///< The new value's facts add nothing to the old one's, and take nothing away.
};

/// A rewrite that has passed every check and not yet touched the graph.
struct Replacement {
  struct Placed {
    NodeId node;
    NodeId before;  ///< The first replaced node that needs it, whose metadata it inherits.
  };
  std::vector<Substitution> substitutions;  ///< By old value.
  std::vector<Placed> nodes;                ///< The drafts to attach, each after those that it reads.
  std::vector<ValueId> constants;           ///< The draft initializers to attach.
  bool disturbs_order = false;              ///< Some input is made after the place where it is needed.

  const Substitution* find(ValueId old_value) const;
};

/// Turns a match into a Replacement: evaluates the rule's statements into drafts, folds their constants, and checks
/// the invariants that the engine keeps for every rule.
class Drafter {
 public:
  Drafter(Context& context, Matcher& matcher, const analysis::SizeBudget& budget)
      : context_(context), model_(context.model), matcher_(matcher), budget_(budget) {}

  /// `start` is from before the attempt's first draft. On false the matcher has been told why.
  bool draft(const program::Rule& rule, const Model::Mark& start);
  Replacement& replacement() { return replacement_; }

  /// Trusts the rule about types: during an upgrade the old node cannot be analysed.
  bool upgrading = false;
  /// Whether a rewrite of constants alone may make the model larger, within the budget.
  bool may_expand_constants = true;

 private:
  using Refusal = std::optional<Unknown>;

  Refusal run(const program::Statement& statement);
  Refusal substitute(const Datum& old_datum, const Datum& new_datum);
  Refusal check_substitutions();
  void select_drafts(const Model::Mark& start);
  Refusal fold_constants();
  bool is_in_order();
  bool makes_cycle();

  Context& context_;
  Model& model_;
  Matcher& matcher_;
  const analysis::SizeBudget& budget_;
  Replacement replacement_;
  // Kept between calls for their capacity.
  std::vector<Datum> variables_;
  std::vector<NodeId> node_by_draft_;
  std::vector<ValueId> to_fold_;
  std::vector<ValueId> still_read_;
};

}  // namespace regraft::engine
