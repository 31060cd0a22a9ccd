// Shape rules for operators that work element by element, with the arithmetic of the elements of shapes.

#include <algorithm>
#include <utility>

#include "analysis/operators.hpp"

namespace regraft::analysis {
namespace {

/// One element of the result from one of each input. Nothing if only a run can tell.
using Element = std::optional<Dim>;
using ElementRule = Element (*)(const Site&, std::span<const Dim>);

/// Where the element at `index` of a broadcast to `target` comes from.
std::int64_t source_index(std::int64_t index, const Dims& source, const Dims& target) {
  std::int64_t position = 0, stride = 1;
  for (std::size_t back = 1; back <= source.size(); ++back) {
    const std::int64_t size = source[source.size() - back].number(), wide = target[target.size() - back].number();
    position += index % wide % size * stride;
    index /= wide;
    stride *= size;
  }
  return position;
}

void compute_elements(Site& site, std::size_t operand_count, ElementRule rule) {
  const std::optional<std::int64_t> count = small_size(site.outputs[0]);
  const auto operands = site.inputs.first(operand_count);
  if (!count || !is_countable(site.outputs[0].dtype) ||
      std::ranges::none_of(operands, [](const Facts* input) { return input->elements.has_value(); }) ||
      !std::ranges::all_of(operands, [](const Facts* in) { return is_countable(in->dtype) && small_size(*in); })) {
    return;
  }
  std::vector<Dims> columns;
  for (std::size_t slot = 0; slot < operand_count; ++slot) columns.push_back(*site.integers(slot));
  Dims results, row(operand_count);
  for (std::int64_t i = 0; i < *count; ++i) {
    for (std::size_t slot = 0; slot < operand_count; ++slot) {
      row[slot] = columns[slot][source_index(i, site.shape(slot), *site.outputs[0].shape)];
    }
    const Element result = rule(site, row);
    results.push_back(result ? *result : site.dims.fresh_integer());
  }
  site.set_elements(std::move(results));
}

void same_shape(Site& site) { site.outputs[0].shape = site.inputs[0]->shape; }

void broadcast_all(Site& site) {
  Dims shape;
  bool ranked = true;
  for (std::size_t slot = 0; slot < site.inputs.size(); ++slot) {
    ranked &= site.is_ranked(slot);
    if (site.is_ranked(slot)) shape = slot == 0 ? site.shape(0) : site.broadcast(shape, site.shape(slot));
  }
  if (ranked) site.set_shape(std::move(shape));
}

/// Arithmetic on data may wrap round, which polynomials do not.
template <ElementRule rule>
Element on_sizes(const Site& site, std::span<const Dim> x) {
  return std::ranges::any_of(x, [&](Dim dim) { return site.dims.is_arbitrary(dim); }) ? std::nullopt : rule(site, x);
}

template <ElementRule rule>
void pointwise(Site& site) {
  broadcast_all(site);
  compute_elements(site, site.inputs.size(), rule);
}

template <ElementRule rule>
void arithmetic(Site& site) {
  pointwise<on_sizes<rule>>(site);
}

template <Dim (DimAlgebra::*combine)(Dim, Dim)>
Element folded(const Site& site, std::span<const Dim> x) {
  Dim result = x[0];
  for (const Dim next : x.subspan(1)) result = (site.dims.*combine)(result, next);
  return result;
}

Element negation(const Site& site, std::span<const Dim> x) { return site.dims.subtract(0, x[0]); }

Element magnitude(const Site& site, std::span<const Dim> x) {
  const Dim negated = site.dims.subtract(0, x[0]);
  return site.dims.is_arbitrary(negated) ? std::nullopt : Element(site.dims.maximum(x[0], negated));
}

/// Div rounds towards zero.
Element quotient(const Site& site, std::span<const Dim> x) {
  DimAlgebra& dims = site.dims;
  if (x[1] == 0) return std::nullopt;
  if (x[1] == 1 || x[1] == -1) return dims.multiply(x[0], x[1]);
  if (x[0].is_number() && x[1].is_number()) return x[0].number() / x[1].number();
  if (!dims.is_nonnegative(x[1])) return std::nullopt;
  if (dims.is_nonnegative(x[0])) return dims.floor_divide(x[0], x[1]);
  if (dims.less(0, x[0]) == false) return dims.subtract(0, dims.floor_divide(dims.subtract(0, x[0]), x[1]));
  return std::nullopt;
}

Element remainder(const Site& site, std::span<const Dim> x) {
  if (x[1] == 0) return std::nullopt;
  const Element whole = site.integer("fmod", 0) != 0 ? quotient(site, x) : site.dims.floor_divide(x[0], x[1]);
  return whole ? Element(site.dims.subtract(x[0], site.dims.multiply(*whole, x[1]))) : std::nullopt;
}

Element truth(std::optional<bool> answer, bool expected = true) {
  return answer ? Element(*answer == expected ? 1 : 0) : std::nullopt;
}

Element is_equal(const Site& site, std::span<const Dim> x) { return truth(site.dims.equal(x[0], x[1])); }

template <std::size_t left, bool expected>
Element is_less(const Site& site, std::span<const Dim> x) {
  return truth(site.dims.less(x[left], x[1 - left]), expected);
}

template <bool expected>
Element is_zero(const Site& site, std::span<const Dim> x) {
  return truth(site.dims.equal(x[0], 0), expected);
}

/// And is decided by one 0, and Or by one 1.
template <int decisive>
Element connective(const Site& /*site*/, std::span<const Dim> x) {
  if (x[0] == decisive || x[1] == decisive) return decisive;
  return x[0].is_number() && x[1].is_number() ? Element(1 - decisive) : std::nullopt;
}

Element differs(const Site& site, std::span<const Dim> x) { return truth(site.dims.equal(x[0], x[1]), false); }

Element choice(const Site& /*site*/, std::span<const Dim> x) {
  if (x[0].is_number()) return x[0] == 0 ? x[2] : x[1];
  return x[1] == x[2] ? Element(x[1]) : std::nullopt;
}

Element itself(const Site& /*site*/, std::span<const Dim> x) { return x[0]; }

void identity(Site& site) {
  same_shape(site);
  site.outputs[0].elements = site.inputs[0]->elements;
}

void cast(Site& site) {
  const DType to = site.has(1) ? site.dtype(1) : static_cast<DType>(site.integer("to", 0));
  site.set_dtype(to);
  if (to == site.dtype(0)) return identity(site);
  same_shape(site);
  compute_elements(site, 1, to == DType::Bool ? is_zero<false> : on_sizes<itself>);
}

void clip(Site& site) {
  same_shape(site);
  for (std::size_t slot = 1; slot < site.inputs.size(); ++slot) {
    if (site.is_ranked(slot)) require(site.dims.equal(site.dims.product(site.shape(slot)), 1) != false);
  }
}

void prelu(Site& site) {
  broadcast_all(site);
  if (site.is_ranked(0)) site.require_broadcasts_to(1, site.shape(0));
}

void dropout(Site& site) {
  for (Facts& output : site.outputs) output.shape = site.inputs[0]->shape;
  // Before opset 10 the schema gives the mask the type of the data, and runtimes make it bool.
  if (site.opset < 10) site.set_dtype(DType::Unknown, 1);
}

void like_input(Site& site) {
  same_shape(site);
  site.set_dtype(static_cast<DType>(site.integer("dtype", static_cast<int>(site.dtype(0)))));
}

void random_of_shape(Site& site) {
  Dims shape = *site.integers("shape", 0);
  for (Dim& dim : shape) dim = site.size(dim);
  site.set_shape(std::move(shape));
  site.set_dtype(static_cast<DType>(site.integer("dtype", static_cast<int>(DType::Float))));
}

/// A scale is one number, or one for each index of an axis, or one for each block.
void check_scale(const Site& site) {
  if (!site.is_ranked(0) || !site.is_ranked(1) || site.shape(1).size() != 1 || site.integer("block_size", 0) != 0)
    return;
  const Dim count = site.shape(1)[0];
  if (site.dims.equal(count, 1) == false) site.unify(count, site.shape(0)[site.axis(1, site.shape(0).size())]);
}

void quantize(Site& site) {
  same_shape(site);
  check_scale(site);
  const auto asked = static_cast<DType>(site.integer("output_dtype", 0));
  site.set_dtype(site.has(2) ? site.dtype(2) : asked != DType::Unknown ? asked : DType::UInt8);
}

void dequantize(Site& site) {
  same_shape(site);
  check_scale(site);
  const auto asked = static_cast<DType>(site.integer("output_dtype", 0));
  site.set_dtype(asked != DType::Unknown ? asked : site.opset < 19 ? DType::Float : site.dtype(1));
}

void quantize_dynamically(Site& site) {
  same_shape(site);
  site.set_shape({}, 1);
  site.set_shape({}, 2);
}

constexpr ShapeRule kRules[] = {
    {"Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish "
     "IsInf IsNaN LeakyRelu Log Mish Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt "
     "Swish Tan Tanh ThresholdedRelu",
     same_shape},
    {"BitShift BitwiseAnd BitwiseOr BitwiseXor Mean Pow", broadcast_all},
    {"Add Sum", arithmetic<folded<&DimAlgebra::add>>},
    {"Sub", arithmetic<folded<&DimAlgebra::subtract>>},
    {"Mul", arithmetic<folded<&DimAlgebra::multiply>>},
    {"Min", arithmetic<folded<&DimAlgebra::minimum>>},
    {"Max", arithmetic<folded<&DimAlgebra::maximum>>},
    {"Div", arithmetic<quotient>},
    {"Mod", arithmetic<remainder>},
    {"Neg", arithmetic<negation>},
    {"Abs", arithmetic<magnitude>},
    {"Equal", pointwise<is_equal>},
    {"Less", pointwise<is_less<0, true>>},
    {"Greater", pointwise<is_less<1, true>>},
    {"GreaterOrEqual", pointwise<is_less<0, false>>},
    {"LessOrEqual", pointwise<is_less<1, false>>},
    {"Not", pointwise<is_zero<true>>},
    {"And", pointwise<connective<0>>},
    {"Or", pointwise<connective<1>>},
    {"Xor", pointwise<differs>},
    {"Where", pointwise<choice>},
    {"Identity", identity},
    {"Cast CastLike", cast},
    {"Clip", clip},
    {"PRelu", prelu},
    {"Dropout", dropout},
    {"Bernoulli EyeLike RandomNormalLike RandomUniformLike", like_input},
    {"RandomNormal RandomUniform", random_of_shape},
    {"QuantizeLinear", quantize},
    {"DequantizeLinear", dequantize},
    {"DynamicQuantizeLinear", quantize_dynamically},
};

}  // namespace

std::span<const ShapeRule> elementwise_rules() { return kRules; }

}  // namespace regraft::analysis
