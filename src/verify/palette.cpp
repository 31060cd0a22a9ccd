#include "verify/palette.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <string_view>

namespace regraft::verify {
namespace {

using Words = std::initializer_list<std::string_view>;

/// The schemas list these only in their prose.
std::optional<std::string> choose_word(Choices& choices, std::string_view op, std::string_view name) {
  const auto among = [&](Words words) { return std::string(choices.among(words)); };
  if (name == "auto_pad") return among({"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (name == "approximate") return among({"none", "tanh"});
  if (name == "direction" && op == "BitShift") return among({"LEFT", "RIGHT"});
  if (name == "reduction" && op.starts_with("Scatter")) return among({"none", "add", "mul", "max", "min"});
  if (name == "nearest_mode") return among({"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  if (name == "padding_mode") return among({"zeros", "border", "reflection"});
  if (name == "coordinate_transformation_mode") {
    return op == "Resize" ? among({"half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel",
                                   "tf_half_pixel_for_nn", "half_pixel_symmetric"})
                          : among({"half_pixel", "output_half_pixel"});
  }
  if (name != "mode") return std::nullopt;
  if (op == "Pad") return among({"constant", "reflect", "edge", "wrap"});
  if (op == "DepthToSpace") return among({"DCR", "CRD"});
  if (op == "RoiAlign") return among({"avg", "max"});
  if (op == "GridSample") return among({"nearest", "linear", "cubic", "bilinear", "bicubic"});
  return among({"nearest", "linear", "cubic"});
}

std::optional<std::int64_t> choose_integer(Choices& choices, const onnx::AttributeSchema& attribute, std::size_t rank) {
  const std::string_view name = attribute.name.text();
  if (name == "axis" || name == "start" || name == "end") return choose_axis(choices, rank);
  if (name == "to") return static_cast<std::int64_t>(choose_dtype(choices));
  if (name == "stash_type") return choices.among({1, 11});
  const bool is_count =
      name.find("num_") != std::string_view::npos || name.ends_with("size") || name == "group" || name == "p";
  if (is_count) return choices.between(1, 3);
  const auto* usual = attribute.default_value ? std::get_if<std::int64_t>(&*attribute.default_value) : nullptr;
  if (usual == nullptr) return attribute.required ? std::optional(choices.between(1, 3)) : std::nullopt;
  return choices.chance(50) ? (*usual == 0 ? 1 : *usual - 1) : *usual;
}

float choose_real(Choices& choices, std::string_view name) {
  if (name == "epsilon") return choices.among({1e-5F, 0.5F, 1e-2F, 1e-3F, 1e-12F});
  if (name == "ratio" || name == "momentum") return choices.among({0.5F, 0.1F, 0.0F});
  return choices.among({1.0F, 0.5F, 2.0F, 0.25F, 1.5F, 0.1F, -1.0F, 0.0F});
}

std::int64_t choose_divisor(Choices& choices, std::int64_t number) {
  Shape divisors;
  for (std::int64_t divisor = 2; divisor <= std::min<std::int64_t>(number, 64); ++divisor) {
    if (number % divisor == 0) divisors.push_back(divisor);
  }
  divisors.push_back(1);
  return choices.among(divisors);
}

}  // namespace

DType choose_dtype(Choices& choices, std::uint64_t allowed) {
  using enum DType;
  // Those that ONNX Runtime has the most kernels for are here several times.
  constexpr std::array kTypes{Float,  Float,  Float, Float, Int32, Int32, Int64, Int64,  Float16, Float16, Float16,
                              Double, Double, Bool,  Int8,  UInt8, UInt8, Int16, UInt16, UInt32,  UInt64,  BFloat16};
  std::vector<DType> options;
  std::ranges::copy_if(kTypes, std::back_inserter(options),
                       [&](DType dtype) { return onnx::Formal{.dtypes = allowed}.allows(dtype); });
  if (options.empty()) throw Rejection{"no element type that can be generated fits an operator"};
  return choices.among(options);
}

std::int64_t choose_size(Choices& choices) {
  constexpr std::array<std::int64_t, 9> kSizes{2, 3, 1, 4, 5, 6, 8, 0, 16};
  return kSizes[choices.weighted({56, 48, 36, 32, 8, 10, 6, 2, 2})];
}

Shape choose_shape(Choices& choices, std::size_t rank) {
  const bool all_equal =
      choices.chance(15);  // A mixed-up axis then shows in the numbers, and the engine cannot see it.
  Shape shape;
  while (shape.size() < rank) shape.push_back(all_equal && !shape.empty() ? shape.front() : choose_size(choices));
  return shape;
}

std::int64_t choose_axis(Choices& choices, std::size_t rank) {
  const std::int64_t axis = choices.below(rank);
  return choices.chance(35) ? axis - static_cast<std::int64_t>(rank) : axis;
}

Shape choose_permutation(Choices& choices, std::size_t rank) {
  Shape order(rank);
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = 0; i + 1 < rank; ++i) std::swap(order[i], order[i + choices.below(rank - i)]);
  return order;
}

Shape choose_axes(Choices& choices, std::size_t rank, std::size_t count) {
  Shape axes = choose_permutation(choices, rank);
  if (choices.chance(35)) std::ranges::sort(axes);  // The last ones.
  axes.erase(axes.begin(), axes.end() - std::min(count, rank));
  for (std::int64_t& axis : axes) axis -= choices.chance(35) ? static_cast<std::int64_t>(rank) : 0;
  return axes;
}

Shape choose_narrower(Choices& choices, const Shape& shape) {
  Shape narrower(shape.size(), 1);
  switch (choices.weighted({22, 22, 10, 16, 16, 14})) {
    case 0: return shape;
    case 1: return {};
    case 2: break;
    case 3: return {shape.begin() + choices.below(shape.size()), shape.end()};
    case 4:
      if (shape.size() > 1) narrower[1] = shape[1];
      return {narrower.begin() + (shape.size() > 1 ? choices.below(2) : 0), narrower.end()};
    default:
      std::ranges::transform(shape, narrower.begin(), [&](std::int64_t size) { return choices.chance(50) ? size : 1; });
  }
  return {narrower.begin() + choices.below(shape.size()), narrower.end()};
}

Shape choose_partner(Choices& choices, const Shape& shape) {
  const std::size_t widening = choices.weighted({80, 10, 10});
  Shape partner = choose_narrower(choices, shape);
  if (widening != 0) partner.insert(partner.begin(), shape.size() - partner.size(), 1);
  for (std::size_t axis = 0; widening == 1 && axis < shape.size(); ++axis) {
    if (shape[axis] == 1) partner[axis] = choose_size(choices);
  }
  if (widening == 2) partner.insert(partner.begin(), choices.among({1, 2}));
  return partner;
}

Shape choose_regrouping(Choices& choices, const Shape& shape, std::size_t rank) {
  if (rank == 0) return {};
  const std::size_t most = std::min(shape.size(), rank - 1);
  const std::size_t front = most - choices.below(most + 1);
  const std::size_t back = most - front - choices.below(most - front + 1);
  Shape result(shape.begin(), shape.begin() + front);
  std::int64_t left = element_count(std::span(shape).subspan(front, shape.size() - front - back)).value_or(0);
  while (result.size() + back + 1 < rank) left /= result.emplace_back(choose_divisor(choices, left));
  result.push_back(left);
  result.insert(result.end(), shape.end() - back, shape.end());
  return result;
}

Tensor choose_constant(Choices& choices, DType dtype, const Shape& shape, std::span<const double> landmarks,
                       std::optional<Style> usual) {
  using enum Style;
  constexpr std::array kStyles{Whole, Normal, Positive, Negative, Bits, Tiny, Large, Edges};
  Style style = kStyles[choices.weighted({16, 36, 16, 5, 4, 4, 4, 15})];
  if (usual && !choices.chance(8)) style = *usual;
  const std::size_t sameness = choices.weighted({72, 23, 5});
  Random random(choices.seed());
  Tensor tensor = draw_tensor(dtype, shape, style, random, landmarks);
  if (sameness == 0 || tensor.size() < 2 || !is_arithmetic(dtype)) return tensor;
  std::vector<long double> numbers = numbers_of(tensor);
  std::fill(numbers.begin(), numbers.end() - (sameness == 2 ? 1 : 0), numbers.front());  // All alike, or all but one.
  return fit_tensor(dtype, shape, numbers);
}

std::optional<AttributeValue> choose_attribute(Choices& choices, Op op, const onnx::AttributeSchema& attribute,
                                               std::size_t rank) {
  const std::string_view name = attribute.name.text();
  switch (attribute.kind) {
    case onnx::AttributeKind::Int: return choose_integer(choices, attribute, rank);
    case onnx::AttributeKind::Float: return choose_real(choices, name);
    case onnx::AttributeKind::String: return choose_word(choices, op.name(), name);
    case onnx::AttributeKind::Ints: break;
    default: return std::nullopt;
  }
  if (name == "perm") return choose_permutation(choices, rank);
  if (name == "axes") return choose_axes(choices, rank, 1 + choices.below(rank));
  const bool pads = name == "pads" || name == "output_padding";
  if (rank < 3 || (!pads && name != "strides" && name != "dilations" && name != "kernel_shape")) return std::nullopt;
  Shape list((rank - 2) * (name == "pads" ? 2 : 1));
  std::ranges::generate(list, [&] { return (pads ? 0 : 1) + choices.weighted({60, 35, 5}); });
  return list;
}

}  // namespace regraft::verify
