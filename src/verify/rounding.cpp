#include "verify/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>

#include "analysis/analysis.hpp"
#include "analysis/evaluate.hpp"
#include "regraft/error.hpp"
#include "verify/data.hpp"
#include "verify/instance.hpp"

namespace regraft::verify {
namespace {

const Op kAdd("Add"), kMul("Mul"), kCast("Cast"), kCastLike("CastLike"), kRandomLike("RandomUniformLike");
const Symbol kLow("low"), kHigh("high"), kSeed("seed"), kTo("to");

constexpr int kShakenRuns = 16;

bool is_among(Op op, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, op.name()) != 0;
}

/// A Cast counts as exact: it has one right result, and a rule that drops a narrowing one changes the model.
bool rounds(Op op) {
  return !analysis::only_moves_data(op) && !is_among(op, {"Abs",
                                                          "And",
                                                          "ArgMax",
                                                          "ArgMin",
                                                          "Cast",
                                                          "CastLike",
                                                          "Ceil",
                                                          "Clip",
                                                          "Constant",
                                                          "ConstantOfShape",
                                                          "DepthToSpace",
                                                          "Dropout",
                                                          "Equal",
                                                          "Floor",
                                                          "GatherElements",
                                                          "GatherND",
                                                          "GlobalMaxPool",
                                                          "Greater",
                                                          "GreaterOrEqual",
                                                          "Hardmax",
                                                          "Identity",
                                                          "IsInf",
                                                          "IsNaN",
                                                          "Less",
                                                          "LessOrEqual",
                                                          "Max",
                                                          "MaxPool",
                                                          "Min",
                                                          "Neg",
                                                          "NonZero",
                                                          "Not",
                                                          "Or",
                                                          "Pad",
                                                          "ReduceMax",
                                                          "ReduceMin",
                                                          "Relu",
                                                          "Round",
                                                          "Shape",
                                                          "Sign",
                                                          "Size",
                                                          "SpaceToDepth",
                                                          "Split",
                                                          "TopK",
                                                          "Trilu",
                                                          "Where",
                                                          "Xor"});
}

/// Kernels approximate these with an error that is small beside 1, and not beside a result near 0.
bool has_absolute_error(Op op) {
  return is_among(op, {"Celu", "Cos", "Elu", "Erf", "Gelu", "HardSigmoid", "HardSwish", "LogSoftmax", "Mish",
                       "ReduceLogSumExp", "Selu", "Sigmoid", "Sin", "Softplus", "Swish", "Tanh"});
}

/// An exponent that is no longer whole, or a scale that gives another shape, is more than a rounding.
bool is_shaken_input(Op op, std::size_t slot) {
  return op.name() != "Range" && (slot == 0 || !is_among(op, {"Pow", "Resize", "Upsample"}));
}

struct Noise {
  float relative = 0, absolute = 0;
};

/// A few units in the last place, and the least number. Attributes are floats, so a double is trusted no further.
Noise noise_of(DType dtype) {
  if (dtype == DType::Float16) return {0x1p-10F, 0x1p-23F};
  return {dtype == DType::BFloat16 ? 0x1p-7F : 0x1p-21F, 0x1p-120F};
}

class Shaker {
 public:
  explicit Shaker(const Model& original) : original_(original), analysis_(original), model_(original) {}

  Model shake() && {
    for (const GraphId graph : original_.graphs()) {
      for (const NodeId node : original_.nodes(graph)) {
        if (rounds(original_.op(node))) shake(node);
      }
    }
    return std::move(model_);
  }

 private:
  void shake(NodeId node) {
    const Op op = original_.op(node);
    graph_ = original_.graph_of(node);
    before_ = node;
    for (std::size_t slot = 0; slot < original_.inputs(node).size(); ++slot) {
      const DType dtype = shaken_type(original_.input(node, slot));
      if (dtype == DType::Unknown || !is_shaken_input(op, slot)) continue;
      model_.connect(node, slot, shaken(model_.input(node, slot), dtype, {noise_of(dtype).relative}));
    }
    before_ = original_.next(node);
    for (const ValueId output : original_.outputs(node)) {
      const DType dtype = shaken_type(output);
      if (dtype == DType::Unknown) continue;
      Noise noise = noise_of(dtype);
      if (has_absolute_error(op)) noise.absolute = noise_of(DType::Float).relative;
      // The node now makes `raw`, so that `output` keeps its name and its readers.
      const ValueId raw = add(kAdd, {});
      const NodeId placeholder = model_.producer(raw);
      const ValueId noisy = shaken(raw, dtype, noise);
      model_.swap_definitions(output, raw);
      model_.swap_definitions(output, noisy);
      model_.erase(placeholder);
    }
  }

  DType shaken_type(ValueId value) {
    const DType dtype = value ? analysis_.facts(value).dtype : DType::Unknown;
    return is_floating(dtype) && is_arithmetic(dtype) ? dtype : DType::Unknown;
  }

  ValueId shaken(ValueId value, DType dtype, Noise noise) {
    const auto cast = [&](DType to) { return add(kCast, {value}, {{kTo, static_cast<std::int64_t>(to)}}); };
    const auto uniform = [&](float middle, float reach) {
      return add(kRandomLike, {value}, {{kLow, middle - reach}, {kHigh, middle + reach}, {kSeed, next_seed()}});
    };
    const bool narrow = bit_width(dtype) < 32;
    if (narrow) value = cast(DType::Float);
    value = add(kMul, {value, uniform(1, noise.relative)});
    if (noise.absolute != 0) value = add(kAdd, {value, uniform(0, noise.absolute)});
    return narrow ? cast(dtype) : value;
  }

  /// ONNX Runtime's generator gives related numbers for seeds that are near each other.
  float next_seed() { return static_cast<float>(seeds_() % (1U << 24)); }

  ValueId add(Op op, std::initializer_list<ValueId> inputs, std::vector<Attribute> attributes = {}) {
    return model_.output(model_.add_node(graph_, before_, op, {inputs.begin(), inputs.end()}, std::move(attributes)));
  }

  const Model& original_;
  analysis::Analysis analysis_;
  Model model_;
  GraphId graph_;
  NodeId before_;
  Random seeds_;
};

double distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : std::numeric_limits<double>::infinity();
}

template <class Predicate>
bool holds(const Tensor& tensor, Predicate predicate) {
  return tensor && is_arithmetic(tensor.dtype()) && std::ranges::any_of(numbers_of(tensor), predicate);
}

}  // namespace

bool is_exact(const Model& model) {
  return std::ranges::all_of(model.graphs(), [&](GraphId graph) {
    return std::ranges::none_of(model.nodes(graph), [&](NodeId node) { return rounds(model.op(node)); });
  });
}

RoundingProbe::RoundingProbe(const Model& model) {
  try {
    if (!is_exact(model)) session_.emplace(Shaker(model).shake());
  } catch (const Error&) {
    session_.reset();
  }
}

std::vector<std::vector<double>> RoundingProbe::spread(const runtime::Feed& feed, std::span<const Tensor> results) {
  std::vector<std::vector<double>> spreads;
  for (const Tensor& result : results) spreads.emplace_back(result.size());
  for (int run = 0; session_ && run < kShakenRuns; ++run) {
    std::vector<Tensor> shaken;
    try {
      shaken = session_->run(feed);
    } catch (const Error&) {
      continue;
    }
    for (std::size_t output = 0; output < results.size(); ++output) {
      if (!is_arithmetic(results[output].dtype()) || shaken[output].shape() != results[output].shape()) continue;
      for (std::int64_t i = 0; double& furthest : spreads[output]) {
        furthest = std::max(furthest, distance(results[output].real_at(i), shaken[output].real_at(i)));
        ++i;
      }
    }
  }
  return spreads;
}

bool overflows(Op op, std::span<const Tensor> inputs, const Tensor& output) {
  if (!is_arithmetic(output.dtype()) || inputs.empty()) return false;
  if (is_integer(output.dtype())) {
    if ((op != kCast && op != kCastLike) || !inputs[0] || !is_floating(inputs[0].dtype())) return false;
    const long double limit = std::ldexp(1.0L, bit_width(output.dtype()) - (is_signed(output.dtype()) ? 1 : 0));
    const long double least = is_signed(output.dtype()) ? -limit : 0;
    return holds(inputs[0], [&](long double number) {
      return !std::isfinite(number) || std::trunc(number) < least || number >= limit;
    });
  }
  const auto is_finite = [](const Tensor& input) { return !input || analysis::is_finite(input); };
  if (analysis::is_finite(output) || !std::ranges::all_of(inputs, is_finite)) return false;
  if (!holds(output, [](long double number) { return std::isinf(number); })) return false;
  const Tensor& argument = op.name() == "Div" ? inputs.back() : inputs.front();
  return !is_among(op, {"Div", "Log", "Pow", "Reciprocal"}) ||
         !holds(argument, [](long double number) { return number == 0; });
}

}  // namespace regraft::verify
