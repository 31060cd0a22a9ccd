// Kernels that copy elements without reading them, and so serve every type of whole bytes.

#include <algorithm>
#include <cstring>
#include <utility>

#include "analysis/evaluate.hpp"
#include "analysis/operators.hpp"
#include "analysis/strides.hpp"

namespace regraft::analysis {
namespace {

using Tensors = std::vector<Tensor>;
using Inputs = std::span<const Tensor>;

/// The bytes of one element, or 0 for strings and packed types.
std::int64_t width_of(const Tensor& tensor) { return bit_width(tensor.dtype()) / 8; }

std::int64_t count_of(std::span<const std::int64_t> shape) { return element_count(shape).value_or(0); }

template <Tensors (*kernel)(const Site&, Inputs)>
Tensors on_whole_bytes(const Site& site, Inputs inputs) {
  return width_of(inputs[0]) == 0 ? Tensors() : kernel(site, inputs);
}

Tensors constant(const Site& site, Inputs /*inputs*/) { return {constant_attribute(site.attributes)}; }

Tensors view(const Site& site, Inputs inputs) {
  require(inputs[0].dtype() == DType::String || bit_width(inputs[0].dtype()) != 0);
  return {inputs[0].reshaped(site.fixed_shape())};
}

Tensors from_elements(const Site& site, Inputs /*inputs*/) {
  const std::optional<Shape> numbers = as_numbers(site.outputs[0].elements);
  return numbers ? Tensors{Tensor::of_ints(*numbers).reshaped(site.fixed_shape())} : Tensors();
}

Tensors constant_of_shape(const Site& site, Inputs /*inputs*/) {
  const auto* given = site.attribute<Tensor>("value");
  const Tensor value = given != nullptr ? *given : *Tensor::from_numbers(DType::Float, {}, Shape{0});
  const Shape shape = site.fixed_shape();
  return width_of(value) == 0 ? Tensors() : Tensors{strided_copy(value, 0, shape, Shape(shape.size()))};
}

Tensors transpose(const Site& site, Inputs inputs) {
  const Shape dense = dense_strides(inputs[0].shape());
  Shape strides;
  for (const std::int64_t axis : permutation(site)) strides.push_back(dense[axis]);
  return {strided_copy(inputs[0], 0, site.fixed_shape(), strides)};
}

Tensors expand(const Site& site, Inputs inputs) {
  const Shape shape = site.fixed_shape();
  if (count_of(shape) == inputs[0].size()) return view(site, inputs);
  return {strided_copy(inputs[0], 0, shape, broadcast_strides(inputs[0].shape(), shape.size()))};
}

Tensors tile(const Site& site, Inputs inputs) {
  const Shape &source = inputs[0].shape(), dense = dense_strides(source), target = site.fixed_shape();
  Shape shape, strides;
  for (std::size_t axis = 0; axis < source.size(); ++axis) {
    shape.insert(shape.end(), {target[axis] / std::max<std::int64_t>(source[axis], 1), source[axis]});
    strides.insert(strides.end(), {0, dense[axis]});
  }
  return {strided_copy(inputs[0], 0, shape, strides).reshaped(target)};
}

Tensors slice(const Site& site, Inputs inputs) {
  const Shape shape = site.fixed_shape();
  Shape strides = dense_strides(inputs[0].shape());
  std::int64_t offset = 0;
  const std::optional<std::vector<Stretch>> stretches = slice_stretches(site);
  for (std::size_t axis = 0; axis < shape.size() && count_of(shape) != 0; ++axis) {
    if (!stretches || !(*stretches)[axis].start.is_number()) return {};
    offset += (*stretches)[axis].start.number() * strides[axis];
    if (shape[axis] > 1) strides[axis] *= (*stretches)[axis].step;
  }
  return {strided_copy(inputs[0], offset, shape, strides)};
}

Tensors split(const Site& site, Inputs inputs) {
  const Shape strides = dense_strides(inputs[0].shape());
  const std::size_t axis = site.axis(0, strides.size());
  Tensors parts;
  std::int64_t start = 0;
  for (std::size_t slot = 0; slot < site.outputs.size(); ++slot) {
    parts.push_back(strided_copy(inputs[0], start * strides[axis], site.fixed_shape(slot), strides));
    start += parts.back().shape()[axis];
  }
  return parts;
}

Tensors concat(const Site& site, Inputs inputs) {
  const Shape shape = site.fixed_shape();
  std::span<std::byte> bytes;
  Tensor result = Tensor::allocate(inputs[0].dtype(), shape, bytes);
  const std::int64_t rows = bytes.empty() ? 0 : count_of(std::span(shape).first(site.axis(0, shape.size())));
  std::byte* out = bytes.data();
  for (std::int64_t row = 0; row < rows; ++row) {
    for (const Tensor& input : inputs) {
      const std::size_t length = input.bytes().size() / rows;
      out = std::copy_n(input.bytes().data() + row * length, length, out);
    }
  }
  return {std::move(result)};
}

Tensors gather(const Site& site, Inputs inputs) {
  std::optional<Shape> indices = site.numbers(1);
  if (!indices) return {};
  const std::span<const std::int64_t> source = inputs[0].shape();
  const std::size_t axis = site.axis(0, source.size());
  for (std::int64_t& index : *indices) index = normalise_axis(index, source[axis]);
  std::span<std::byte> bytes;
  Tensor result = Tensor::allocate(inputs[0].dtype(), site.fixed_shape(), bytes);
  const std::int64_t rows = bytes.empty() ? 0 : count_of(source.first(axis));
  const std::int64_t length = count_of(source.subspan(axis + 1)) * width_of(result);
  std::byte* out = bytes.data();
  for (std::int64_t row = 0; row < rows; ++row) {
    for (const std::int64_t index : *indices) {
      out = std::copy_n(inputs[0].bytes().data() + (row * source[axis] + index) * length, length, out);
    }
  }
  return {std::move(result)};
}

Tensors where(const Site& site, Inputs inputs) {
  const std::int64_t width = width_of(inputs[1]);
  if (width == 0) return {};
  const Shape shape = site.fixed_shape();
  std::span<std::byte> bytes;
  Tensor result = Tensor::allocate(inputs[1].dtype(), shape, bytes);
  std::vector<Shape> strides;
  for (const Tensor& input : inputs) strides.push_back(broadcast_strides(input.shape(), shape.size()));
  for_each_row(shape, strides, [&](const Row& row) {
    for (std::int64_t i = 0; i < row.count; ++i) {
      const auto element = [&](std::size_t k) { return row.offsets[k] + i * row.steps[k]; };
      const std::size_t chosen = inputs[0].bytes()[element(0)] != std::byte{0} ? 1 : 2;
      std::memcpy(&bytes[(row.position + i) * width], &inputs[chosen].bytes()[element(chosen) * width], width);
    }
  });
  return {std::move(result)};
}

constexpr Kernel kKernels[] = {
    {"Constant", constant},
    {"Flatten Identity Reshape Squeeze Unsqueeze", view},
    {"Shape Size", from_elements},
    {"ConstantOfShape", constant_of_shape},
    {"Transpose", on_whole_bytes<transpose>},
    {"Expand", on_whole_bytes<expand>},
    {"Tile", on_whole_bytes<tile>},
    {"Slice", on_whole_bytes<slice>},
    {"Split", on_whole_bytes<split>},
    {"Concat", on_whole_bytes<concat>},
    {"Gather", on_whole_bytes<gather>},
    {"Where", where},
};

}  // namespace

std::span<const Kernel> movement_kernels() { return kKernels; }

bool only_moves_data(Op op) {
  static constexpr std::string_view kNames[] = {
      "Concat",   "DepthToSpace", "Expand",  "Flatten",         "Gather",   "GatherElements",
      "GatherND", "Identity",     "Reshape", "ReverseSequence", "Slice",    "SpaceToDepth",
      "Split",    "Squeeze",      "Tile",    "Transpose",       "Unsqueeze"};
  return !op.domain() && std::ranges::count(kNames, op.name()) != 0;
}

}  // namespace regraft::analysis
