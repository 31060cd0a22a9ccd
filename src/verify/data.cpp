#include "verify/data.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <boost/random/normal_distribution.hpp>
#include <cfloat>
#include <cmath>

namespace regraft::verify {
namespace {

constexpr std::array kEdges{0.0, 0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 3.0, -3.0, 6.0, 7.0, -7.0, 0.01, 20.0};
constexpr std::array kWidths{7, 8, 11, 15, 16, 24, 31, 32, 53};

long double draw_number(DType dtype, Style style, Random& random, std::span<const double> landmarks) {
  const auto normal = [&] { return boost::random::normal_distribution<double>()(random); };
  const auto among = [&](const auto& options) { return options[random() % options.size()]; };
  const bool floating = is_floating(dtype);
  const bool narrow = bit_width(dtype) < 32;
  const double unit = floating ? 1 : 4;
  const double least = floating ? 0.25 : 1;
  switch (style) {
    case Style::Whole: return static_cast<int>(random() % 7) - 3;
    case Style::Normal: return unit * normal();
    case Style::Positive: return least + unit * std::abs(normal());
    case Style::Negative: return -least - unit * std::abs(normal());
    case Style::Bits: return random() % 2;
    case Style::Tiny: return normal() * (!floating ? 1 : narrow ? 1e-2 : 1e-3);
    case Style::Large: return normal() * (!floating ? 40 : narrow ? 300 : 3000);
    case Style::Edges: {
      if (landmarks.empty() || random() % 2 == 0) return among(kEdges);
      const double landmark = among(landmarks);
      return landmark + least * (static_cast<int>(random() % 3) - 1);
    }
    case Style::Unordered: return random() % 2 == 0 ? NAN : draw_number(dtype, Style::Whole, random, landmarks);
    case Style::Extreme: break;
  }
  const long double beyond = std::ldexp(1.0L, among(kWidths)) + 1;
  return random() % 2 == 0 ? beyond : -beyond;
}

/// The largest finite number of a type, as far as an int64 holds it.
long double largest(DType dtype) {
  if (is_integer(dtype)) return std::ldexp(1.0L, std::min(63, bit_width(dtype) - (is_signed(dtype) ? 1 : 0))) - 1;
  return dtype == DType::Float16    ? 65504
         : dtype == DType::BFloat16 ? 0x1.fep127
         : dtype == DType::Float    ? FLT_MAX
                                    : DBL_MAX;
}

Tensor draw_opaque(DType dtype, const Shape& shape, Random& random) {
  if (dtype == DType::String) {
    std::vector<std::string> strings(element_count(shape).value_or(0));
    std::ranges::generate(strings, [&] { return std::to_string(random() % 4); });
    return Tensor({.dtype = dtype, .shape = shape, .strings = std::move(strings)});
  }
  std::span<std::byte> bytes;
  Tensor tensor = Tensor::allocate(dtype, shape, bytes);
  constexpr unsigned kNeverNan = 0xBB;  // In each 8-bit floating type but those with no negative zero.
  std::ranges::generate(bytes, [&] { return std::byte((random() & kNeverNan) | (is_floating(dtype) ? 1 : 0)); });
  return tensor;
}

}  // namespace

Tensor draw_tensor(DType dtype, const Shape& shape, Style style, Random& random, std::span<const double> landmarks) {
  if (!is_arithmetic(dtype)) return draw_opaque(dtype, shape, random);
  std::vector<long double> numbers(element_count(shape).value_or(0));
  std::ranges::generate(numbers, [&] { return draw_number(dtype, style, random, landmarks); });
  return fit_tensor(dtype, shape, numbers);
}

Tensor fit_tensor(DType dtype, const Shape& shape, std::span<const long double> numbers) {
  const long double limit = largest(dtype);
  const auto convert = [&]<class Number>(std::vector<Number> fitted, auto fit) {
    for (std::size_t i = 0; i < fitted.size(); ++i) fitted[i] = static_cast<Number>(fit(numbers[i % numbers.size()]));
    return Tensor::from_numbers(dtype, shape, fitted).value_or(Tensor());
  };
  const std::size_t count = numbers.empty() ? 0 : element_count(shape).value_or(0);
  if (is_floating(dtype)) {
    return convert(std::vector<double>(count),
                   [&](long double number) { return std::isinf(number) ? number : std::clamp(number, -limit, limit); });
  }
  return convert(std::vector<std::int64_t>(count), [&](long double number) -> long double {
    if (dtype == DType::Bool || std::isnan(number)) return number > 0 ? 1 : 0;
    return std::clamp(std::round(is_signed(dtype) ? number : std::abs(number)), -limit - 1, limit);
  });
}

std::vector<long double> numbers_of(const Tensor& tensor) {
  std::vector<long double> numbers(tensor.size());
  const bool exact_as_real = is_floating(tensor.dtype());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = exact_as_real ? tensor.real_at(i) : static_cast<long double>(tensor.integer_at(i));
  }
  return numbers;
}

std::string show_element(const Tensor& tensor, std::int64_t index) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::String) return fmt::format("{:?}", tensor.storage().strings[index]);
  if (!is_arithmetic(dtype)) return "?";
  if (dtype == DType::UInt64) return fmt::to_string(static_cast<std::uint64_t>(tensor.integer_at(index)));
  if (!is_floating(dtype)) return fmt::to_string(tensor.integer_at(index));
  const double number = tensor.real_at(index);
  if (std::isnan(number)) return "nan";
  return dtype == DType::Double ? fmt::to_string(number) : fmt::to_string(static_cast<float>(number));
}

std::string show(const Tensor& tensor) {
  constexpr std::int64_t kMostShown = 24;
  std::vector<std::string> elements;
  for (std::int64_t i = 0; i < std::min(tensor.size(), kMostShown); ++i) elements.push_back(show_element(tensor, i));
  if (tensor.size() > kMostShown) elements.emplace_back("...");
  return fmt::format("{} {{{}}}", show_type(tensor), fmt::join(elements, ", "));
}

}  // namespace regraft::verify
