// Shape rules for operators over images and signals: convolution, pooling and resampling.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "analysis/operators.hpp"

namespace regraft::analysis {
namespace {

/// How a window moves along one spatial axis.
struct Window {
  Dim extent;  ///< From its first element to its last, with the gaps that dilation leaves.
  std::int64_t stride = 1;
  Dim pad_before, padding;
  bool same = false;  ///< The padding is whatever makes the result `size / stride`, rounded up.
  bool dilated = false;
};

std::vector<Window> windows_of(const Site& site, std::span<const Dim> kernel) {
  DimAlgebra& dims = site.dims;
  const std::size_t count = kernel.size();
  const Shape strides = site.list("strides", count, 1), dilations = site.list("dilations", count, 1);
  const std::string_view mode = site.text("auto_pad", "NOTSET");
  const bool is_explicit = mode == "NOTSET" || mode.empty();
  require(is_explicit || mode == "VALID" || mode == "SAME_UPPER" || mode == "SAME_LOWER");
  const Shape pads = is_explicit ? site.list("pads", 2 * count, 0) : Shape(2 * count);
  require(std::ranges::all_of(pads, [](std::int64_t pad) { return pad >= 0; }));
  std::vector<Window> windows;
  for (std::size_t i = 0; i < count; ++i) {
    require(strides[i] > 0 && dilations[i] > 0 && dims.less(kernel[i], 1) != true);
    windows.push_back({.extent = dims.add(dims.multiply(dims.subtract(kernel[i], 1), dilations[i]), 1),
                       .stride = strides[i],
                       .pad_before = pads[i],
                       .padding = dims.add(pads[i], pads[i + count]),
                       .same = mode.starts_with("SAME"),
                       .dilated = dilations[i] != 1});
  }
  return windows;
}

/// How many places a window takes along an axis.
Dim positions(const Site& site, Dim size, const Window& window, bool rounds_up) {
  DimAlgebra& dims = site.dims;
  if (window.same) return site.size(dims.ceil_divide(size, window.stride));
  const Dim room = dims.subtract(dims.add(size, window.padding), window.extent);
  if (dims.less(room, 0) == true) return dims.fresh_size();  // Runtimes fail, or round this each in its own way.
  if (!rounds_up) return site.size(dims.add(dims.floor_divide(room, window.stride), 1));
  // No window starts in the padding at the end.
  const Dim last = dims.ceil_divide(room, window.stride);
  const Dim starts = dims.ceil_divide(dims.add(size, window.pad_before), window.stride);
  return site.size(dims.maximum(last, dims.minimum(dims.add(last, 1), starts)));
}

/// The spatial dimensions of a convolution's weights.
Dims kernel_of(const Site& site, const Dims& input, const Dims& weights) {
  require(input.size() >= 3 && weights.size() == input.size() && site.integer("group", 1) > 0);
  Dims kernel(weights.begin() + 2, weights.end());
  if (site.find("kernel_shape") == nullptr) return kernel;
  const Shape stated = site.list("kernel_shape", kernel.size(), 0);
  for (std::size_t i = 0; i < kernel.size(); ++i) kernel[i] = site.unify(kernel[i], stated[i]);
  return kernel;
}

template <std::size_t weight_slot, std::size_t bias_slot>
void convolution(Site& site) {
  if (!site.is_ranked(weight_slot)) return;
  const Dims& weights = site.shape(weight_slot);
  Dims shape = site.is_ranked(0) ? site.shape(0) : site.unknown_sizes(weights.size());
  const std::vector<Window> windows = windows_of(site, kernel_of(site, shape, weights));
  const std::int64_t groups = site.integer("group", 1);
  site.unify(shape[1], site.dims.multiply(weights[1], groups));
  require(!weights[0].is_number() || weights[0].number() % groups == 0);
  site.require_shape(bias_slot, {weights[0]});
  shape[1] = weights[0];
  for (std::size_t i = 0; i < windows.size(); ++i) shape[i + 2] = positions(site, shape[i + 2], windows[i], false);
  site.set_shape(std::move(shape));
}

void transposed_convolution(Site& site) {
  DimAlgebra& dims = site.dims;
  Dims shape = site.shape(0);
  const Dims& weights = site.shape(1);
  const std::vector<Window> windows = windows_of(site, kernel_of(site, shape, weights));
  const Shape extra = site.list("output_padding", windows.size(), 0);
  const Shape stated = *site.numbers("output_shape", site.inputs.size());
  require(stated.empty() || stated.size() == windows.size() || stated.size() == shape.size());
  site.unify(shape[1], weights[0]);
  shape[1] = site.size(dims.multiply(weights[1], site.integer("group", 1)));
  site.require_shape(2, {shape[1]});
  for (std::size_t i = 0; i < windows.size(); ++i) {
    const Window& window = windows[i];
    Dim& size = shape[i + 2];
    const Dim stretched = dims.multiply(size, window.stride);
    const Dim full = dims.add(dims.subtract(stretched, window.stride), dims.add(window.extent, extra[i]));
    if (!stated.empty()) {
      size = site.size(stated[stated.size() - windows.size() + i]);
    } else if (window.same) {  // Where that takes a negative padding, runtimes differ.
      size = dims.less(full, stretched) == false ? site.size(stretched) : dims.fresh_size();
    } else {
      size = site.size(dims.subtract(full, window.padding));
    }
  }
  site.set_shape(std::move(shape));
}

void pool(Site& site) {
  const Dims kernel = *site.integers("kernel_shape", 1);
  Dims shape = site.is_ranked(0) ? site.shape(0) : site.unknown_sizes(kernel.size() + 2);
  require(shape.size() == kernel.size() + 2);
  const std::vector<Window> windows = windows_of(site, kernel);
  const bool rounds_up = site.integer("ceil_mode", 0) != 0;
  for (std::size_t i = 0; i < windows.size(); ++i) {
    // ONNX Runtime leaves dilation out of automatic padding, and rounds up where the standard does not.
    const bool disputed = windows[i].same ? windows[i].dilated : rounds_up && site.text("auto_pad", "") == "VALID";
    shape[i + 2] = disputed ? site.dims.fresh_size() : positions(site, shape[i + 2], windows[i], rounds_up);
  }
  site.set_shape(shape, 0);
  site.set_shape(shape, 1);
}

void global_pool(Site& site) {
  Dims shape = site.shape(0);
  require(shape.size() >= 2);
  std::fill(shape.begin() + 2, shape.end(), 1);
  site.set_shape(std::move(shape));
}

/// `size * scale`, rounded down, where that does not hang on the precision of the product.
Dim scaled_size(const Site& site, Dim size, float scale) {
  require(scale > 0);
  if (size.is_number()) {
    const double exact = std::floor(static_cast<double>(size.number()) * scale);
    const bool agreed = exact == std::floor(static_cast<float>(size.number()) * scale) && exact < 0x1p53;
    return agreed ? static_cast<std::int64_t>(exact) : site.dims.fresh_size();
  }
  constexpr std::int64_t kDenominator = 64;
  const float numerator = scale * kDenominator;
  if (numerator != std::floor(numerator) || numerator > 0x1p16F) return site.dims.fresh_size();
  return site.size(
      site.dims.floor_divide(site.dims.multiply(size, static_cast<std::int64_t>(numerator)), kDenominator));
}

std::optional<std::vector<float>> scales_of(const Site& site) {
  if (const auto* listed = site.attribute<std::vector<float>>("scales")) return *listed;
  const Tensor tensor = site.constant(site.opset < 11 ? 1 : 2);
  // The standard scales only the region that is cropped, and ONNX Runtime scales the whole.
  if (!tensor || site.text("coordinate_transformation_mode", "") == "tf_crop_and_resize") return std::nullopt;
  std::vector<float> scales(tensor.size());
  for (std::size_t i = 0; i < scales.size(); ++i) scales[i] = static_cast<float>(tensor.real_at(i));
  return scales;
}

void resize(Site& site) {
  Dims shape = site.shape(0);
  Shape axes = *site.numbers("axes", site.inputs.size());
  if (axes.empty()) {
    axes.resize(shape.size());
    std::iota(axes.begin(), axes.end(), 0);
  }
  const bool by_sizes = site.has(3) && small_size(*site.inputs[3]) != 0;
  const bool stretches = site.text("keep_aspect_ratio_policy", "stretch") == "stretch";
  const std::optional<Dims> sizes = by_sizes && stretches ? site.integers(3) : std::nullopt;
  const std::optional<std::vector<float>> scales = by_sizes ? std::nullopt : scales_of(site);
  require((!sizes || sizes->size() == axes.size()) && (!scales || scales->size() == axes.size()));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    Dim& dim = shape[normalise_axis(axes[i], shape.size())];
    dim = sizes ? site.size((*sizes)[i]) : scales ? scaled_size(site, dim, (*scales)[i]) : site.dims.fresh_size();
  }
  site.set_shape(std::move(shape));
}

void grid_sample(Site& site) {
  const Dims &input = site.shape(0), &grid = site.shape(1);
  require(input.size() >= 3 && grid.size() == input.size());
  Dims shape{site.unify(input[0], grid[0]), input[1]};
  shape.insert(shape.end(), grid.begin() + 1, grid.end() - 1);
  site.set_shape(std::move(shape));
}

void short_time_transform(Site& site) {
  const Dims& signal = site.shape(0);
  require(signal.size() >= 2);
  const Dim step = site.scalar(1);
  const Dim length = site.has(3)         ? site.scalar(3)
                     : site.is_ranked(2) ? site.dims.product(site.shape(2))
                                         : site.dims.fresh_size();
  const Dim frames = site.dims.add(site.dims.floor_divide(site.dims.subtract(signal[1], length), step), 1);
  const Dim bins = site.integer("onesided", 1) != 0 ? site.dims.add(site.dims.floor_divide(length, 2), 1) : length;
  site.set_shape({signal[0], site.size(frames), site.size(bins), 2});
}

constexpr std::size_t kNoBias = SIZE_MAX;

constexpr ShapeRule kRules[] = {
    {"Conv", convolution<1, 2>},          {"ConvInteger", convolution<1, kNoBias>},
    {"QLinearConv", convolution<3, 8>},   {"ConvTranspose", transposed_convolution, 2},
    {"AveragePool LpPool MaxPool", pool}, {"GlobalAveragePool GlobalLpPool GlobalMaxPool", global_pool, 1},
    {"Resize Upsample", resize, 1},       {"GridSample", grid_sample, 2},
    {"STFT", short_time_transform, 1},
};

}  // namespace

std::span<const ShapeRule> window_rules() { return kRules; }

}  // namespace regraft::analysis
