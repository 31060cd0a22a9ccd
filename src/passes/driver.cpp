#include "passes/driver.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>

#include "engine/library.hpp"
#include "engine/rewriter.hpp"
#include "support/fail.hpp"

namespace regraft::passes {
namespace {

constexpr std::array kPasses = std::to_array<Pass>({
    {"remove_dead_code",
     "Removes the nodes, weights, optional outputs, functions and opset imports that nothing needs.", remove_dead_code},
    {"fold_constants", "Computes what is known before the model runs, unless that dequantises or much enlarges it.",
     fold_constants},
    {"inline_branches", "Replaces an If whose condition is known by the branch that it takes.", inline_branches},
    {"merge_weights", "Makes equal initializers one.", merge_weights},
    {"fix_targets", "Gives a Reshape, Expand or Slice a constant target that means the same at every size.",
     fix_targets},
    {"merge_shapes", "Makes shape tensors with the same symbolic elements one.", merge_shapes},
    {"merge_nodes", "Makes nodes that compute the same from the same inputs one.", merge_nodes},
    {"rebuild_shapes", "Computes shape tensors from the first values that have their sizes, if that takes fewer nodes.",
     rebuild_shapes},
    {"simplify_loops", "Takes out of a Loop the carried values and the nodes that are the same in every iteration.",
     simplify_loops},
});

constexpr std::size_t kMostRounds = 100;

/// One round: every phase in order, on one analysis.
class Round {
 public:
  Round(Model& model, std::span<const Pass> passes, const engine::Library& rules, const analysis::SizeBudget& budget)
      : passes_(passes),
        rules_(rules),
        analysis_(model),
        context_{model, analysis_, budget},
        rewriter_(model, analysis_, rules, budget) {
    rewriter_.leave_folding_to_caller();
  }

  /// A phase sees the model as clean as the passes can make it, and has done all it can before the next begins.
  Counts run() {
    run_passes();
    for (std::size_t phase = 0; phase < rules_.phases().size(); ++phase) {
      while (rewriter_.run_phase(phase) != 0 && run_passes()) continue;
    }
    std::ranges::copy(rewriter_.counts(), std::back_inserter(counts_));
    return std::move(counts_);
  }

 private:
  /// Until each in turn has found nothing to do. Returns whether any changed the model.
  bool run_passes() {
    bool changed = false;
    for (std::size_t next = 0, idle = 0; idle < passes_.size(); next = (next + 1) % passes_.size()) {
      const std::size_t count = passes_[next].run(context_);
      add_count(counts_, passes_[next].name, count);
      idle = count == 0 ? idle + 1 : 0;
      changed |= count != 0;
    }
    return changed;
  }

  std::span<const Pass> passes_;
  const engine::Library& rules_;
  analysis::Analysis analysis_;
  Context context_;
  engine::Rewriter rewriter_;
  Counts counts_;
};

/// A new rewriter does not know which nodes a `once` rule has made, so such rules run in the first round alone.
std::optional<engine::Library> without_once_rules(const engine::Library& rules) {
  std::vector<engine::RuleRef> kept(rules.rules().begin(), rules.rules().end());
  if (std::erase_if(kept, [](const engine::RuleRef& ref) { return ref.rule->once; }) == 0) return std::nullopt;
  return engine::Library(rules.units(), kept);
}

}  // namespace

std::span<const Pass> repeated_passes() { return kPasses; }

void add_count(Counts& counts, std::string_view name, std::size_t count) {
  if (count == 0) return;
  const auto found = std::ranges::find(counts, name, &Counts::value_type::first);
  if (found == counts.end()) {
    counts.emplace_back(name, count);
  } else {
    found->second += count;
  }
}

// Each round infers anew, since a simpler model can prove more. The last one, which changes nothing, is then just what
// a second run would do.
void run_to_fixed_point(Model& model, std::span<const Pass> passes, const engine::Library& rules, Counts& counts) {
  const analysis::SizeBudget budget(model);
  const std::optional<engine::Library> later_rules = without_once_rules(rules);
  for (std::size_t round = 0;; ++round) {
    const Counts fired = Round(model, passes, round != 0 && later_rules ? *later_rules : rules, budget).run();
    if (fired.empty()) return;
    if (round == kMostRounds) {
      fail("the rules never settle: after {} rounds these still undo each other: {}; leave one out with --skip", round,
           fmt::join(fired | std::views::keys, ", "));
    }
    for (const auto& [name, count] : fired) add_count(counts, name, count);
  }
}

}  // namespace regraft::passes
