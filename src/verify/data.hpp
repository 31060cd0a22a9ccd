#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "graph/spelling.hpp"
#include "regraft/tensor.hpp"

// The elements of generated inputs and constants.
namespace regraft::verify {

using Random = std::mt19937_64;

/// Each is fitted to the element type: rounded for an integer, without its sign for an unsigned one.
enum class Style : std::uint8_t {
  Whole,  ///< From -3 to 3, which a reader can check by hand.
  Normal,
  Positive,
  Negative,
  Bits,  ///< 0 and 1, which are valid as indices, masks and conditions.
  Tiny,
  Large,      ///< For float16, so large that a square overflows.
  Edges,      ///< Where operators change their behaviour, and on both sides of the `landmarks`.
  Extreme,    ///< Just beyond what each narrower type holds.
  Unordered,  ///< Whole, but for some NaNs.
};

Tensor draw_tensor(DType dtype, const Shape& shape, Style style, Random& random,
                   std::span<const double> landmarks = {});
/// The nearest that `dtype` has to each number; a single number fills the shape. No tensor unless it `is_arithmetic`.
Tensor fit_tensor(DType dtype, const Shape& shape, std::span<const long double> numbers);
/// The elements of an `is_arithmetic` tensor, exactly.
std::vector<long double> numbers_of(const Tensor& tensor);

std::string show_element(const Tensor& tensor, std::int64_t index);
/// "float[3] {1, 2.5, -inf}", with only the first elements of a large tensor.
std::string show(const Tensor& tensor);

}  // namespace regraft::verify
