#include "analysis/strides.hpp"

#include <algorithm>
#include <boost/integer.hpp>
#include <cstring>
#include <utility>

namespace regraft::analysis {
namespace {

constexpr std::int64_t kTile = 32;

struct Axis {
  std::int64_t size;
  Shape strides;  // For each operand.
};

/// Drops axes of size 1, and joins neighbours that every operand walks as one. Leaves at least one.
std::vector<Axis> merged_axes(const Shape& shape, std::span<const Shape> strides) {
  std::vector<Axis> axes;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 1) continue;
    Axis axis{shape[i], {}};
    for (const Shape& operand : strides) axis.strides.push_back(operand[i]);
    const auto continues = [&](std::int64_t outer, std::int64_t inner) { return outer == inner * shape[i]; };
    if (!axes.empty() && std::ranges::equal(axes.back().strides, axis.strides, continues)) {
      axis.size *= axes.back().size;
      axes.pop_back();
    }
    axes.push_back(std::move(axis));
  }
  if (axes.empty()) axes.push_back({1, Shape(strides.size())});
  return axes;
}

/// Calls `visit` with the operands' offsets at each index of `axes`, in row-major order.
void count_through(std::span<const Axis> axes, std::size_t operands, const std::function<void(const Shape&)>& visit) {
  Shape index(axes.size()), offsets(operands);
  for (bool more = true; more;) {
    visit(offsets);
    more = false;
    for (std::size_t i = axes.size(); i-- > 0 && !more;) {
      more = ++index[i] < axes[i].size;
      for (std::size_t k = 0; k < operands; ++k) offsets[k] += axes[i].strides[k] * (more ? 1 : 1 - axes[i].size);
      if (!more) index[i] = 0;
    }
  }
}

/// Transposes a square whose lines are one vector register each, by interleaving them again and again.
template <std::int64_t width, std::size_t... lane>
void transpose_block(std::byte* target, std::int64_t pitch, const std::byte* source, std::int64_t step,
                     std::index_sequence<lane...> /*lanes*/) {
  constexpr std::size_t kLanes = sizeof...(lane);
  using Line [[gnu::vector_size(kLanes * width)]] = typename boost::uint_t<8 * width>::exact;
  Line lines[kLanes], mixed[kLanes];
  (std::memcpy(&lines[lane], source + lane * step, sizeof(Line)), ...);
#pragma GCC unroll 4
  for (std::size_t run = 1; run < kLanes; run *= 2) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kLanes / 2; ++i) {
      const Line a = lines[i], b = lines[i + kLanes / 2];
      mixed[2 * i] = __builtin_shufflevector(a, b, (lane / 2 + lane % 2 * kLanes)...);
      mixed[2 * i + 1] = __builtin_shufflevector(a, b, (lane / 2 + lane % 2 * kLanes + kLanes / 2)...);
    }
    ((lines[lane] = mixed[lane]), ...);
  }
  (std::memcpy(target + lane * pitch, &lines[lane], sizeof(Line)), ...);
}

// In both of these, the first strides of the axes are the source's, and the second the target's.

/// For a source that is dense along the rows. Its lines go through a buffer whole: at the pitches that weights have,
/// they would push each other out of the cache.
template <std::int64_t width>
void transpose_plane(std::byte* target, const std::byte* source, const Axis& rows, const Axis& columns) {
  const std::int64_t step = columns.strides[0] * width, pitch = rows.strides[1] * width;
  std::byte square[kTile][kTile * width];
  for (std::int64_t left = 0; left < columns.size; left += kTile) {
    const std::int64_t count = std::min(kTile, columns.size - left);
    for (std::int64_t top = 0; top < rows.size; top += kTile) {
      const std::int64_t height = std::min(kTile, rows.size - top);
      const std::byte* const from = source + top * width + left * step;
      for (std::int64_t i = 0; i < count; ++i) {
        __builtin_prefetch(from + i * step + kTile * width);
        __builtin_prefetch(from + i * step + kTile * width * 3 / 2);
        if (height == kTile) {
          std::memcpy(square[i], from + i * step, kTile * width);
        } else {
          std::memcpy(square[i], from + i * step, height * width);
        }
      }
      std::int64_t row = 0;
      if constexpr (constexpr std::int64_t kLanes = 16 / width; kLanes > 1) {
        for (; count == kTile && row + kLanes <= height; row += kLanes) {
          for (std::int64_t i = 0; i < kTile; i += kLanes) {
            transpose_block<width>(target + (top + row) * pitch + (left + i) * width, pitch, square[i] + row * width,
                                   kTile * width, std::make_index_sequence<kLanes>());
          }
        }
      }
      for (; row < height; ++row) {
        std::byte* const to = target + (top + row) * pitch + left * width;
        for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + i * width, square[i] + row * width, width);
      }
    }
  }
}

template <std::int64_t width>
void copy_plane(std::byte* target, const std::byte* source, const Axis& rows, const Axis& columns) {
  if (rows.strides[0] == 1 && columns.strides[0] >= kTile) return transpose_plane<width>(target, source, rows, columns);
  const std::int64_t step = columns.strides[0] * width, count = columns.size;
  for (std::int64_t row = 0; row < rows.size; ++row) {
    std::byte* const to = target + row * rows.strides[1] * width;
    const std::byte* const from = source + row * rows.strides[0] * width;
    if (step == width) {
      std::memcpy(to, from, count * width);
    } else {
      for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + i * width, from + i * step, width);
    }
  }
}

auto plane_copier(std::int64_t width) {
  switch (width) {
    case 1: return copy_plane<1>;
    case 2: return copy_plane<2>;
    case 4: return copy_plane<4>;
    case 8: return copy_plane<8>;
    default: return copy_plane<16>;
  }
}

}  // namespace

Shape dense_strides(const Shape& shape) {
  Shape strides(shape.size());
  std::uint64_t stride = 1;  // It can wrap round only for a tensor without elements.
  for (std::size_t i = shape.size(); i-- > 0; stride *= shape[i]) strides[i] = static_cast<std::int64_t>(stride);
  return strides;
}

Shape broadcast_strides(const Shape& shape, std::size_t rank) {
  Shape strides = dense_strides(shape);
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 1) strides[i] = 0;
  }
  strides.insert(strides.begin(), rank - shape.size(), 0);
  return strides;
}

void for_each_row(const Shape& shape, std::span<const Shape> strides, const std::function<void(const Row&)>& visit) {
  if (element_count(shape) == 0) return;
  const std::vector<Axis> axes = merged_axes(shape, strides);
  Row row{.count = axes.back().size, .steps = axes.back().strides};
  count_through(std::span(axes).first(axes.size() - 1), strides.size(), [&](const Shape& offsets) {
    row.offsets = offsets;
    visit(row);
    row.position += row.count;
  });
}

Tensor strided_copy(const Tensor& source, std::int64_t offset, const Shape& shape, const Shape& strides) {
  std::span<std::byte> bytes;
  Tensor result = Tensor::allocate(source.dtype(), shape, bytes);
  if (bytes.empty()) return result;
  std::vector<Axis> axes = merged_axes(shape, std::vector{strides, dense_strides(shape)});
  const Axis columns = std::move(axes.back());
  axes.pop_back();
  Axis rows{1, {0, 0}};
  if (!axes.empty()) {  // Rows go along the axis on which the source is densest.
    const auto densest = std::ranges::min_element(axes, {}, [](const Axis& axis) { return std::abs(axis.strides[0]); });
    rows = std::move(*densest);
    axes.erase(densest);
  }
  const std::int64_t width = bit_width(source.dtype()) / 8;
  const auto copy = plane_copier(width);
  count_through(axes, 2, [&](const Shape& offsets) {
    copy(bytes.data() + offsets[1] * width, source.bytes().data() + (offset + offsets[0]) * width, rows, columns);
  });
  return result;
}

}  // namespace regraft::analysis
