#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "analysis/analysis.hpp"
#include "analysis/budget.hpp"
#include "regraft/rewrite.hpp"

namespace regraft::engine {

class Library;

/// Runs a library's rules on one model. While it lives, the analysis infers the library's declared operators.
class Rewriter {
 public:
  Rewriter(Model& model, analysis::Analysis& analysis, const Library& library, const analysis::SizeBudget& budget,
           const ApplyOptions& options = {});
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  ~Rewriter();

  /// Runs every phase until no rule applies, and returns the number of rewrites. May be called again after other edits,
  /// once the analysis has been told of them. Throws Error if the rules never settle, counting all calls together.
  std::size_t run();
  std::size_t run_phase(std::size_t phase);  ///< The same for one of the library's phases.
  /// For a caller that folds constants itself: no rule then enlarges the model by folding one that was left as nodes.
  void leave_folding_to_caller();
  /// The matches that `run` would choose first and that do not overlap. Changes nothing, but ends the rewriter's use.
  std::vector<Match> select();
  /// Rewrites one match, if it still is one.
  bool replace(const Match& match);
  /// Rewrites one node with the first rule that matches it as of `old_opset`, for the opset that the model now has.
  /// The nodes before it must have been upgraded. Nothing is folded.
  bool upgrade(NodeId node, std::int64_t old_opset);
  /// The nodes that some rule's pattern and `where` cover, in graph order.
  std::vector<NodeId> covered();

  /// How a rule fares at one node if no other match is in its way.
  struct Trial {
    NodeId anchor;
    std::vector<NodeId> nodes;       ///< Those that fitted.
    std::optional<Diagnostic> miss;  ///< Nothing if it would fire.
  };
  /// Tries the library's only rule wherever it has the right first operator, and at `also`.
  std::vector<Trial> try_everywhere(NodeId also);

  /// How often each rule has fired, in the order written, without those that have not.
  std::vector<std::pair<std::string, std::size_t>> counts() const;

 private:
  class Driver;
  std::unique_ptr<Driver> driver_;
};

/// Calls `work` with a rewriter that has an analysis and a budget of its own.
template <class Work>
auto with_rewriter(Model& model, const Library& library, Work work, const ApplyOptions& options = {}) {
  analysis::Analysis analysis(model);
  const analysis::SizeBudget budget(model);
  Rewriter rewriter(model, analysis, library, budget, options);
  return work(rewriter);
}

}  // namespace regraft::engine
