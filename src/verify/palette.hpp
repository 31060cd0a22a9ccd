#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "onnx/schema.hpp"
#include "verify/choices.hpp"

// Types, shapes, constants and attributes, chosen with a lean towards those that break rules.
namespace regraft::verify {

/// Ends the making of a model that cannot be valid.
struct Rejection {
  std::string why;
};

inline constexpr std::uint64_t kAnyType = ~std::uint64_t{0};

/// One of the element types in a mask such as Formal::dtypes.
DType choose_dtype(Choices& choices, std::uint64_t allowed = kAnyType);
std::int64_t choose_size(Choices& choices);
Shape choose_shape(Choices& choices, std::size_t rank);
/// Counted from the front or from the back.
std::int64_t choose_axis(Choices& choices, std::size_t rank);
/// Distinct axes, each counted from either end.
Shape choose_axes(Choices& choices, std::size_t rank, std::size_t count);
Shape choose_permutation(Choices& choices, std::size_t rank);
/// A shape that broadcasts to `shape`: the same, a scalar, one entry for each channel, and so on.
Shape choose_narrower(Choices& choices, const Shape& shape);
/// A shape that broadcasts with `shape`, and may widen it.
Shape choose_partner(Choices& choices, const Shape& shape);
/// Another shape with the same number of elements.
Shape choose_regrouping(Choices& choices, const Shape& shape, std::size_t rank);

Tensor choose_constant(Choices& choices, DType dtype, const Shape& shape, std::span<const double> landmarks,
                       std::optional<Style> usual = {});
/// A value that is likely to be valid for a node whose first input has that rank. Nothing if none is known.
std::optional<AttributeValue> choose_attribute(Choices& choices, Op op, const onnx::AttributeSchema& attribute,
                                               std::size_t rank);

inline std::size_t from_front(std::int64_t axis, std::size_t rank) {
  const std::int64_t counted = axis < 0 ? axis + static_cast<std::int64_t>(rank) : axis;
  if (counted < 0 || counted >= static_cast<std::int64_t>(rank)) throw Rejection{"an axis is out of range"};
  return counted;
}

}  // namespace regraft::verify
