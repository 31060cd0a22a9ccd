// Kernels that compute element by element, in float, double or int64, to which narrower types are widened.
//
// Only correctly rounded operations are here. Logarithms and the like go to ONNX Runtime, since a last bit that
// differed from its own could move a number across an integer.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "analysis/evaluate.hpp"
#include "analysis/operators.hpp"
#include "analysis/strides.hpp"
#include "graph/element.hpp"

namespace regraft::analysis {
namespace {

using Tensors = std::vector<Tensor>;
using Inputs = std::span<const Tensor>;

// ---- Conversion ----

/// What an integer that its new type cannot hold becomes.
enum class Overflow : std::uint8_t { Wraps, Invalid };

template <class To, class Wide>
To narrowed(Wide number, Overflow overflow) {
  if constexpr (std::is_integral_v<To> && std::is_integral_v<Wide>) {
    require(overflow == Overflow::Wraps || std::in_range<To>(number));
  } else if constexpr (std::is_integral_v<To>) {  // The standard leaves the result open, and processors differ.
    constexpr double kEnd = 2.0 * static_cast<double>((std::numeric_limits<To>::max() >> 1) + 1);
    require(std::trunc(number) >= (std::is_signed_v<To> ? -kEnd : 0) && number < kEnd);
  } else if constexpr (!std::is_arithmetic_v<To> && !std::is_same_v<To, Boolean>) {
    return To(static_cast<float>(number));
  }
  return static_cast<To>(number);
}

/// Going through a wide type, a block at a time, takes a loop for each type where going straight takes one for each
/// pair.
template <class Wide>
void convert_through(const Tensor& source, DType to, std::byte* target, Overflow overflow) {
  std::array<Wide, 1024> block;
  const std::byte* const data = source.bytes().data();
  for (std::int64_t start = 0, size = source.size(); start < size; start += std::ssize(block)) {
    const std::int64_t count = std::min(std::ssize(block), size - start);
    visit_element_type(source.dtype(), [&]<class From>(std::type_identity<From>) {
      for (std::int64_t i = 0; i < count; ++i) {
        const From element = load<From>(data, start + i);
        if constexpr (std::is_same_v<From, std::uint64_t>) require(element <= INT64_MAX);
        block[i] = static_cast<Wide>(element);  // NOLINT(bugprone-signed-char-misuse): int8 is a number
      }
    });
    visit_element_type(to, [&]<class To>(std::type_identity<To>) {
      To* const out = reinterpret_cast<To*>(target) + start;
      for (std::int64_t i = 0; i < count; ++i) out[i] = narrowed<To>(block[i], overflow);
    });
  }
}

Tensor converted(const Tensor& source, DType to, Overflow overflow = Overflow::Invalid) {
  if (source.dtype() == to) return source;
  std::span<std::byte> bytes;
  Tensor result = Tensor::allocate(to, source.shape(), bytes);
  const auto convert = is_floating(source.dtype()) ? convert_through<double> : convert_through<std::int64_t>;
  convert(source, to, bytes.data(), overflow);
  return result;
}

Tensors cast(const Site& site, Inputs inputs) {
  const DType from = inputs[0].dtype(), to = site.outputs[0].dtype;
  if (from != to && (!is_arithmetic(from) || !is_arithmetic(to))) return {};
  return {converted(inputs[0], to, Overflow::Wraps)};
}

// ---- Operations on one element ----

template <class T>
constexpr bool kIsInteger = std::is_integral_v<T>;

constexpr auto kAdd = []<class T>(T a, T b) {
  if constexpr ([[maybe_unused]] T exact{}; kIsInteger<T>) require(!__builtin_add_overflow(a, b, &exact));
  return a + b;
};
constexpr auto kSubtract = []<class T>(T a, T b) {
  if constexpr ([[maybe_unused]] T exact{}; kIsInteger<T>) require(!__builtin_sub_overflow(a, b, &exact));
  return a - b;
};
constexpr auto kMultiply = []<class T>(T a, T b) {
  if constexpr ([[maybe_unused]] T exact{}; kIsInteger<T>) require(!__builtin_mul_overflow(a, b, &exact));
  return a * b;
};
constexpr auto kDivide = []<class T>(T a, T b) {
  if constexpr (kIsInteger<T>) require(b != 0 && (b != -1 || a != INT64_MIN));
  return a / b;
};
constexpr auto kTruncatedRemainder = []<class T>(T a, T b) {
  if constexpr (kIsInteger<T>) {
    return a - kDivide(a, b) * b;
  } else {
    return std::fmod(a, b);
  }
};
constexpr auto kFlooredRemainder = []<class T>(T a, T b) {
  require(kIsInteger<T>);
  const T rest = kTruncatedRemainder(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
};
constexpr auto kMinimum = []<class T>(T a, T b) { return b < a || std::isnan(b) ? b : a; };
constexpr auto kMaximum = []<class T>(T a, T b) { return b > a || std::isnan(b) ? b : a; };
constexpr auto kNegate = []<class T>(T a) { return kIsInteger<T> ? kSubtract(T(0), a) : -a; };
constexpr auto kAbsolute = []<class T>(T a) { return std::signbit(a) ? kNegate(a) : a; };
constexpr auto kRoot = []<class T>(T a) { return static_cast<T>(std::sqrt(a)); };
constexpr auto kReciprocal = []<class T>(T a) { return kDivide(T(1), a); };
constexpr auto kFloor = []<class T>(T a) { return static_cast<T>(std::floor(a)); };
constexpr auto kCeiling = []<class T>(T a) { return static_cast<T>(std::ceil(a)); };

// ---- Loops ----

DType working_type(DType dtype) {
  return dtype == DType::Double ? dtype : is_floating(dtype) ? DType::Float : DType::Int64;
}

template <class Visitor>
auto visit_working_type(DType dtype, Visitor visit) {
  if (dtype == DType::Float) return visit(float());
  if (dtype == DType::Double) return visit(double());
  return visit(std::int64_t());
}

/// Fills a row of the result from two operands, of which each moves on by one element or by none.
using RowLoop = void (*)(std::byte* result, const std::byte* a, const std::byte* b, const Row& row);

template <class T, auto operation>
void binary_row(std::byte* result, const std::byte* a, const std::byte* b, const Row& row) {
  auto* const __restrict out = reinterpret_cast<decltype(operation(T(), T()))*>(result) + row.position;
  const std::int64_t count = row.count, left = row.offsets[0], right = row.offsets[1];
  if (row.steps[1] == 0) {
    const T fixed = load<T>(b, right);
    for (std::int64_t i = 0; i < count; ++i) out[i] = operation(load<T>(a, left + i), fixed);
  } else if (row.steps[0] == 0) {
    const T fixed = load<T>(a, left);
    for (std::int64_t i = 0; i < count; ++i) out[i] = operation(fixed, load<T>(b, right + i));
  } else {
    for (std::int64_t i = 0; i < count; ++i) out[i] = operation(load<T>(a, left + i), load<T>(b, right + i));
  }
}

/// Combines the inputs from left to right.
Tensors combine(const Site& site, Inputs inputs, RowLoop loop) {
  if (!is_arithmetic(inputs[0].dtype())) return {};
  const DType working = working_type(inputs[0].dtype()), wanted = site.outputs[0].dtype;
  Tensor result = converted(inputs[0], working);
  for (const Tensor& input : inputs.subspan(1)) {
    const Tensor a = std::move(result), b = converted(input, working);
    const Shape shape = *as_numbers(site.broadcast(*outline_of(a).shape, *outline_of(b).shape));
    std::span<std::byte> bytes;
    result = Tensor::allocate(wanted == DType::Bool ? wanted : working, shape, bytes);
    const std::array strides{broadcast_strides(a.shape(), shape.size()), broadcast_strides(b.shape(), shape.size())};
    for_each_row(shape, strides, [&](const Row& row) { loop(bytes.data(), a.bytes().data(), b.bytes().data(), row); });
  }
  return {converted(result, wanted)};
}

template <auto operation>
Tensors binary(const Site& site, Inputs inputs) {
  const auto loop_for = []<class T>(T) -> RowLoop { return binary_row<T, operation>; };
  return combine(site, inputs, visit_working_type(working_type(inputs[0].dtype()), loop_for));
}

template <auto operation>
Tensors unary(const Site& /*site*/, Inputs inputs) {
  const Tensor source = converted(inputs[0], working_type(inputs[0].dtype()));
  std::span<std::byte> bytes;
  const Tensor result = Tensor::allocate(source.dtype(), source.shape(), bytes);
  visit_working_type(source.dtype(), [&]<class T>(T) {
    auto* const __restrict out = reinterpret_cast<T*>(bytes.data());
    const std::byte* const data = source.bytes().data();
    for (std::int64_t i = 0, size = source.size(); i < size; ++i) out[i] = operation(load<T>(data, i));
  });
  return {converted(result, inputs[0].dtype())};
}

Tensors remainder(const Site& site, Inputs inputs) {
  return site.integer("fmod", 0) != 0 ? binary<kTruncatedRemainder>(site, inputs)
                                      : binary<kFlooredRemainder>(site, inputs);
}

Tensors power(const Site& site, Inputs inputs) {
  if (!is_floating(inputs[0].dtype()) || inputs[1].size() != 1 || inputs[1].real_at(0) != 2) return {};
  const Tensor base = inputs[0].reshaped(site.fixed_shape());
  return binary<kMultiply>(site, std::array{base, base});
}

/// Floating ranges are left to ONNX Runtime, which adds up rounding errors, unless there are none to add.
Tensors range(const Site& site, Inputs inputs) {
  const DType dtype = inputs[0].dtype();
  const auto is_small_integer = [](const Tensor& input) {
    return input.real_at(0) == std::trunc(input.real_at(0)) && std::abs(input.real_at(0)) < 0x1p23;
  };
  if (is_floating(dtype) && (bit_width(dtype) < 32 || !std::ranges::all_of(inputs, is_small_integer))) return {};
  Shape numbers(site.fixed_shape()[0]);
  const std::int64_t start = inputs[0].integer_at(0), delta = inputs[2].integer_at(0);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = i == 0 ? start : numbers[i - 1] + delta;
  return {converted(Tensor::of_ints(numbers), dtype)};
}

constexpr Kernel kKernels[] = {
    {"Cast CastLike", cast},
    {"Add Sum", binary<kAdd>},
    {"Sub", binary<kSubtract>},
    {"Mul", binary<kMultiply>},
    {"Div", binary<kDivide>},
    {"Mod", remainder},
    {"Pow", power},
    {"Min", binary<kMinimum>},
    {"Max", binary<kMaximum>},
    {"Equal", binary<std::equal_to{}>},
    {"Xor", binary<std::not_equal_to{}>},
    {"Less", binary<std::less{}>},
    {"LessOrEqual", binary<std::less_equal{}>},
    {"Greater", binary<std::greater{}>},
    {"GreaterOrEqual", binary<std::greater_equal{}>},
    {"And", binary<std::logical_and{}>},
    {"Or", binary<std::logical_or{}>},
    {"Not", unary<std::logical_not{}>},
    {"Neg", unary<kNegate>},
    {"Abs", unary<kAbsolute>},
    {"Sqrt", unary<kRoot>},
    {"Reciprocal", unary<kReciprocal>},
    {"Floor", unary<kFloor>},
    {"Ceil", unary<kCeiling>},
    {"Range", range},
};

/// Whether the bits of `mask` are all set in some element.
template <class Bits>
bool some_element_has(const Tensor& tensor, Bits mask) {
  const std::byte* const data = tensor.bytes().data();
  Bits found = 0;
  for (std::size_t i = 0, size = tensor.bytes().size() / sizeof(Bits); i < size; ++i) {
    found |= (load<Bits>(data, i) & mask) == mask ? 1 : 0;
  }
  return found != 0;
}

}  // namespace

std::span<const Kernel> arithmetic_kernels() { return kKernels; }

bool is_finite(const Tensor& tensor) {
  switch (tensor.dtype()) {
    case DType::Float: return !some_element_has<std::uint32_t>(tensor, 0x7F800000);
    case DType::Double: return !some_element_has<std::uint64_t>(tensor, 0x7FF0000000000000);
    case DType::Float16: return !some_element_has<std::uint16_t>(tensor, 0x7C00);
    case DType::BFloat16: return !some_element_has<std::uint16_t>(tensor, 0x7F80);
    case DType::Float8E4M3FN: return !some_element_has<std::uint8_t>(tensor, 0x7F);
    case DType::Float8E5M2: return !some_element_has<std::uint8_t>(tensor, 0x7C);
    case DType::Float8E8M0: return !some_element_has<std::uint8_t>(tensor, 0xFF);
    case DType::Float8E4M3FNUZ:
    case DType::Float8E5M2FNUZ: return std::ranges::count(tensor.bytes(), std::byte{0x80}) == 0;
    default: return true;
  }
}

}  // namespace regraft::analysis
