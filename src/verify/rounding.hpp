#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "regraft/model.hpp"
#include "runtime/session.hpp"
#include "verify/data.hpp"

// How much of a model's result is owed to rounding. This is measured by stochastic arithmetic: a copy of the model
// shakes whatever goes into and comes out of each operator that rounds, by a few units in the last place. A run in
// double precision would not do, since ONNX Runtime has no double Conv, pool or Erf.
namespace regraft::verify {

/// Whether no operator of the model rounds, so that its results are the same to the last bit however it is run.
bool is_exact(const Model& model);

/// The tensors of one run of a model, by name.
using Trace = std::unordered_map<std::string_view, Tensor>;

class RoundingProbe {
 public:
  explicit RoundingProbe(const Model& model);

  /// For each element of each of the model's `results` on `feed`, the furthest that shaking moves it. Infinite where
  /// it turns a number into NaN or infinity, or back. Zeros if the shaken model does not run. A value that `trace`
  /// lacks, as in a nested graph, is shaken as a whole.
  std::vector<std::vector<double>> spread(const runtime::Feed& feed, const Trace& trace,
                                          std::span<const Tensor> results);

  /// An input of the shaken model. ONNX Runtime has no random operators in its newest opsets.
  struct Noise {
    std::string input;
    std::string shaken;  ///< The value whose shape it has.
    DType dtype = DType::Unknown;
    double middle = 0, reach = 0;
  };

 private:
  runtime::Feed with_noise(runtime::Feed feed, const Trace& trace);

  std::vector<Noise> noises_;
  std::optional<runtime::Session> session_;
  Random random_;
};

/// Whether a node's result left the range of its type. A division by zero and the like do not count.
bool overflows(Op op, std::span<const Tensor> inputs, const Tensor& output);

}  // namespace regraft::verify
