#pragma once

#include <optional>
#include <string>
#include <vector>

#include "regraft/rewrite.hpp"
#include "regraft/view.hpp"

namespace regraft::view {

/// Changes that the same rules made, or else that have the same operators.
struct Kind {
  std::string name;
  std::vector<Change> changes;
};

/// The most frequent first.
std::vector<Kind> changes_by_kind(const Model& before, const Model& after, const std::optional<RuleSet>& rules);

/// Applies the rules to a model, with someone watching.
void watch(Model& model, const RuleSet& rules, RewriteWatcher watcher);

}  // namespace regraft::view
