// Proves that a model cannot run when certain sizes are 0, by analysing it once more with 0 in their place.

#include <algorithm>

#include "analysis/state.hpp"

namespace regraft::analysis {
namespace {

const Op kMatMul("MatMul"), kReshape("Reshape");

constexpr std::size_t kMostTrials = 16;  // Each can take as long as the analysis itself.

/// Runtimes skip the checks of many other operators where there is nothing to compute.
bool checks_empty_inputs(Op op) { return op == kReshape || op == kMatMul || onnx::is_broadcasting(op); }

}  // namespace

// A size that is more than a name keeps its place. What fails whatever it is, fails when it is 0.
bool Analysis::State::fails_if_both_zero(Dim a, Dim b) {
  const NamePair names{dims.name_of(a).value_or(Symbol()), dims.name_of(b).value_or(Symbol())};
  if (names == NamePair() || zero_names) return false;
  for (const auto& [tried, fails] : trials) {
    if (std::ranges::is_permutation(tried, names)) return fails;
  }
  if (trials.size() == kMostTrials) return false;

  State trial(model);
  trial.zero_names = names;
  const bool fails = std::ranges::any_of(model.nodes(Model::main_graph()), [&](NodeId node) {
    return checks_empty_inputs(model.op(node)) && trial.facts(model.output(node)).invalid;
  });
  trials.emplace_back(names, fails);
  return fails;
}

}  // namespace regraft::analysis
