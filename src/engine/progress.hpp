#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/library.hpp"
#include "engine/replacement.hpp"
#include "regraft/rewrite.hpp"

namespace regraft::engine {

/// Counts rewrites, and tells when rules never settle: they have fired, built or computed far more than the size of
/// the model can explain.
class Progress {
 public:
  Progress(const Model& model, const Library& library, const ApplyOptions& options);

  /// Call before a rewrite is made. Throws Error, naming the rules of the loop, if it is one too many.
  void count(RuleId rule, const Replacement& replacement);
  std::size_t total() const { return total_; }
  std::span<const std::size_t> by_rule() const { return by_rule_; }

 private:
  struct Work {
    double rewrites = 0, inputs = 0, bytes = 0;
  };

  [[noreturn]] void name_the_loop(RuleId last, NodeId place) const;

  const Model& model_;
  const Library& library_;
  Work limits_;
  Work used_;
  std::size_t total_ = 0;
  std::vector<std::size_t> by_rule_;
  std::vector<std::size_t> halfway_;  // by_rule_ when half was spent: what has fired since is the loop.
};

}  // namespace regraft::engine
