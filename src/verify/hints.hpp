#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/library.hpp"
#include "regraft/tensor.hpp"

namespace regraft::verify {

/// What a rule's text says about the models that are worth trying.
struct Hints {
  explicit Hints(const engine::RuleRef& rule);

  /// The value of each literal in the pattern. Integers and element types are int64, and reals are double.
  std::unordered_map<program::ExprId, Tensor> literals;
  /// For each variable, the `x: float[n]` round any of its mentions.
  std::unordered_multimap<program::Slot, program::PatternId> annotations;
  std::vector<double> numbers;   ///< Those that the rule mentions anywhere, and their negatives.
  std::vector<Op> matched;       ///< The operators of the pattern.
  std::vector<Op> neighbours;    ///< Those that its conditions name, as in `op(x) == Relu`.
  std::int64_t least_opset = 1;  ///< The first with every operator that the pattern and the replacement call.
};

}  // namespace regraft::verify
