#include "verify/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>

#include "analysis/analysis.hpp"
#include "analysis/evaluate.hpp"
#include "regraft/error.hpp"

#include "verify/instance.hpp"

namespace regraft::verify {
namespace {

const Op kAdd("Add"), kMul("Mul"), kCast("Cast"), kCastLike("CastLike");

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

/// A few units in the last place. Attributes are floats, so a double is trusted no further than a float.
double relative_noise(DType dtype) {
  return dtype == DType::Float16 ? 0x1p-10 : dtype == DType::BFloat16 ? 0x1p-7 : 0x1p-21;
}

/// For most operators, what is lost by underflow.
double absolute_noise(Op op, DType dtype) {
  return has_absolute_error(op) ? relative_noise(DType::Float) : dtype == DType::Float16 ? 0x1p-23 : 0x1p-120;
}

class Shaker {
 public:
  Shaker(const Model& original, std::vector<RoundingProbe::Noise>& noises)
      : original_(original), analysis_(original), model_(original), noises_(noises) {}

  Model shake() && {
    for (const GraphId graph : original_.graphs()) {
      for (const NodeId node : original_.nodes(graph)) {
        if (original_.outermost(graph) == kMain && rounds(original_.op(node))) shake(node);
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
      const ValueId input = original_.input(node, slot);
      if (is_shaken(input) && is_shaken_input(op, slot)) model_.connect(node, slot, scaled(input, input));
    }
    before_ = original_.next(node);
    for (const ValueId output : original_.outputs(node)) {
      if (!is_shaken(output)) continue;
      // The node comes to make `raw`, so that `output` keeps its name and its readers.
      const ValueId raw = add(kAdd, {});
      const NodeId placeholder = model_.producer(raw);
      const ValueId noisy = add(kAdd, {scaled(raw, output), noise(output, 0, absolute_noise(op, dtype_of(output)))});
      model_.swap_definitions(output, raw);
      model_.swap_definitions(output, noisy);
      model_.erase(placeholder);
    }
  }

  DType dtype_of(ValueId value) { return analysis_.facts(value).dtype; }
  bool is_shaken(ValueId value) { return value && is_floating(dtype_of(value)) && is_arithmetic(dtype_of(value)); }
  ValueId scaled(ValueId value, ValueId like) {
    return add(kMul, {value, noise(like, 1, relative_noise(dtype_of(like)))});
  }

  ValueId noise(ValueId like, double middle, double reach) {
    const ValueId input = model_.add_input(kMain, {}, {dtype_of(like)});
    const std::string_view shaken = original_.graph_of(like) == kMain ? original_.name(like) : "";
    noises_.push_back({std::string(model_.name(input)), std::string(shaken), dtype_of(like), middle, reach});
    return input;
  }

  ValueId add(Op op, std::initializer_list<ValueId> inputs) {
    return model_.output(model_.add_node(graph_, before_, op, {inputs.begin(), inputs.end()}));
  }

  const Model& original_;
  analysis::Analysis analysis_;
  Model model_;
  std::vector<RoundingProbe::Noise>& noises_;
  GraphId graph_;
  NodeId before_;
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
    if (!is_exact(model)) session_.emplace(Shaker(model, noises_).shake());
  } catch (const Error&) {
    session_.reset();
  }
}

runtime::Feed RoundingProbe::with_noise(runtime::Feed feed, const Trace& trace) {
  for (const Noise& noise : noises_) {
    const auto shaken = trace.find(noise.shaken);
    const Shape shape = shaken != trace.end() ? shaken->second.shape() : Shape();
    std::vector<double> numbers(*element_count(shape));
    std::ranges::generate(numbers, [&] { return noise.middle + (random_() % 2 == 0 ? noise.reach : -noise.reach); });
    feed.emplace_back(noise.input, *Tensor::from_numbers(noise.dtype, shape, numbers));
  }
  return feed;
}

std::vector<std::vector<double>> RoundingProbe::spread(const runtime::Feed& feed, const Trace& trace,
                                                       std::span<const Tensor> results) {
  std::vector<std::vector<double>> spreads;
  for (const Tensor& result : results) spreads.emplace_back(result.size());
  for (int run = 0; session_ && run < kShakenRuns; ++run) {
    std::vector<Tensor> shaken;
    try {
      shaken = session_->run(with_noise(feed, trace));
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
    const long double limit = std::ldexp(1.0L, bit_width(output.dtype()) - (is_signed(output.dtype()) ? 1 : 0));
    if (op.name() == "Pow" && inputs[0] && inputs[1] && output.size() != 0) {
      const long double exponent = std::ranges::max(numbers_of(inputs[1]));
      return holds(inputs[0], [&](long double base) { return std::pow(std::abs(base), exponent) >= limit; });
    }
    if ((op != kCast && op != kCastLike) || !inputs[0] || !is_floating(inputs[0].dtype())) return false;
    const long double least = is_signed(output.dtype()) ? -limit : 0;
    return holds(inputs[0], [&](long double number) {
      return !std::isfinite(number) || std::trunc(number) < least || number >= limit;
    });
  }
  const auto is_finite = [](const Tensor& input) { return !input || analysis::is_finite(input); };
  if (analysis::is_finite(output) || !std::ranges::all_of(inputs, is_finite)) return false;
  if (!holds(output, [](long double number) { return std::isinf(number); })) return false;
  const Tensor& argument = op.name() == "Div" ? inputs.back() : inputs.front();
  if (!is_among(op, {"Div", "Log", "Pow", "Reciprocal"})) return true;
  if (argument.size() != output.size()) return !holds(argument, [](long double number) { return number == 0; });
  const auto is_pole_or_finite = [](long double in, long double out) { return in == 0 || !std::isinf(out); };
  return !std::ranges::equal(numbers_of(argument), numbers_of(output), is_pole_or_finite);
}

}  // namespace regraft::verify
