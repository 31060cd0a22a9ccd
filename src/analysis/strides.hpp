#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <vector>

#include "regraft/tensor.hpp"

// Walks over tensors whose axes are seen through strides, which count elements.
namespace regraft::analysis {

/// An element of memory that need not be aligned.
template <class Element>
Element load(const std::byte* data, std::int64_t index) {
  Element element{};
  std::memcpy(static_cast<void*>(&element), data + index * std::ptrdiff_t{sizeof element}, sizeof element);
  return element;
}

Shape dense_strides(const Shape& shape);
/// The strides under which a dense tensor of `shape` looks like its broadcast to `rank` axes.
Shape broadcast_strides(const Shape& shape, std::size_t rank);

/// A stretch of a dense result along which each operand moves evenly.
struct Row {
  std::int64_t position = 0, count = 0;
  std::span<const std::int64_t> offsets, steps;  ///< For each operand.
};

/// Covers a result of `shape` with rows, each as long as the operands' strides allow.
void for_each_row(const Shape& shape, std::span<const Shape> strides, const std::function<void(const Row&)>& visit);

/// A dense copy, of the same size as `shape`, of what `strides` see of `source` from its element `offset` on.
/// The elements are whole bytes.
Tensor strided_copy(const Tensor& source, std::int64_t offset, const Shape& shape, const Shape& strides);

}  // namespace regraft::analysis
