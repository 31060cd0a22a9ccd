// Shape rules for operators that cut, join, pick from or reduce along axes.

#include <algorithm>
#include <numeric>
#include <utility>

#include "analysis/operators.hpp"

namespace regraft::analysis {
namespace {

void concat(Site& site) {
  std::optional<Dims> shape;
  std::size_t axis = 0;
  bool complete = true;
  for (const Facts* input : site.inputs) {
    if (!input->shape) {
      complete = false;
    } else if (!shape) {
      shape = input->shape;
      axis = site.axis(0, shape->size());
    } else {
      require(input->shape->size() == shape->size());
      for (std::size_t i = 0; i < shape->size(); ++i) {
        Dim& dim = (*shape)[i];
        dim = i == axis ? site.dims.add(dim, (*input->shape)[i]) : site.unify(dim, (*input->shape)[i]);
      }
    }
  }
  if (!shape) return;
  (*shape)[axis] = complete ? site.size((*shape)[axis]) : site.dims.fresh_size();
  site.set_shape(std::move(*shape));
  move_elements(site, site.inputs.size());
}

Dims split_sizes(const Site& site, Dim total) {
  DimAlgebra& dims = site.dims;
  const std::int64_t count = std::ssize(site.outputs);
  std::optional<Dims> sizes = site.integers("split", 1);
  if (!sizes) return site.unknown_sizes(count);
  if (!sizes->empty()) {
    require(std::ssize(*sizes) == count && site.find("num_outputs") == nullptr);
    Dim sum = 0;
    for (Dim& size : *sizes) sum = dims.add(sum, size = site.size(size));
    site.unify(sum, total);
    return *sizes;
  }
  if (site.opset < 18) {
    require(!total.is_number() || total.number() % count == 0);
    return Dims(count, site.size(dims.floor_divide(total, count)));
  }
  require(site.integer("num_outputs", 0) == count);
  Dims parts(count, site.size(dims.ceil_divide(total, count)));
  parts.back() = site.size(dims.subtract(total, dims.multiply(parts[0], count - 1)));
  return parts;
}

void split(Site& site) {
  Dims shape = site.shape(0);
  const std::size_t axis = site.axis(0, shape.size());
  const Dims sizes = split_sizes(site, shape[axis]);
  for (std::size_t slot = 0; slot < sizes.size(); ++slot) {
    shape[axis] = sizes[slot];
    site.set_shape(shape, slot);
  }
  move_elements(site);
}

/// A Slice's index counted from the front, and not yet clamped. Nothing if its sign is unknown.
std::optional<Dim> from_front(DimAlgebra& dims, Dim index, Dim size) {
  // Exporters write "to the end" as the greatest int32 or int64, and "to the start" as the least or one above it.
  if (index.is_number() && index.number() >= INT32_MAX && !size.is_number()) return size;
  if (index.is_number() && index.number() <= -INT32_MAX && !size.is_number()) return -1;
  const std::optional<bool> negative = dims.less(index, 0);
  if (negative) return *negative ? dims.add(index, size) : index;
  return dims.add(index, size) == 0 ? std::optional<Dim>(0) : std::nullopt;  // x[-n:] of n elements, even of none.
}

Stretch stretch_of(DimAlgebra& dims, Dim size, Dim start, Dim end, Dim step) {
  require(step != 0);
  const std::optional<Dim> first = from_front(dims, start, size), last = from_front(dims, end, size);
  // Going backwards to the greatest integer takes nothing by the standard, and everything in ONNX Runtime.
  const bool disputed = step.number() < 0 && (end == INT32_MAX || end == INT64_MAX);
  if (!first || !last || !step.is_number() || step == INT64_MIN || disputed) {
    return {dims.fresh_integer(), dims.fresh_size()};
  }
  if (step.number() < 0) {
    const Dim from = dims.minimum(dims.maximum(*first, 0), dims.subtract(size, 1));
    const Dim distance = dims.subtract(from, dims.maximum(*last, -1));
    return {from, dims.as_size(dims.ceil_divide(distance, -step.number())), step.number()};
  }
  const Dim from = dims.maximum(*first, 0), to = dims.minimum(*last, size);
  const Dim distance = to == size ? dims.minimum(dims.subtract(size, *first), size) : dims.subtract(to, from);
  return {from, dims.as_size(dims.ceil_divide(distance, step)), step.number()};
}

void slice(Site& site) {
  const std::optional<std::vector<Stretch>> stretches = slice_stretches(site);
  if (!stretches) return site.set_shape(site.unknown_sizes(site.shape(0).size()));
  Dims shape;
  for (const Stretch& stretch : *stretches) shape.push_back(stretch.count);
  site.set_shape(std::move(shape));
  move_elements(site);
}

void pad(Site& site) {
  Dims shape = site.shape(0);
  const std::optional<Dims> pads = site.integers("pads", 1);
  Shape all(shape.size());
  std::iota(all.begin(), all.end(), 0);
  const std::optional<Shape> axes = site.has(3) ? site.numbers(3) : all;
  if (!pads || !axes) return site.set_shape(site.unknown_sizes(shape.size()));
  require(pads->size() == 2 * axes->size());
  for (std::size_t i = 0; i < axes->size(); ++i) {
    Dim& dim = shape[normalise_axis((*axes)[i], shape.size())];
    dim = site.size(site.dims.add(dim, site.dims.add((*pads)[i], (*pads)[i + axes->size()])));
  }
  site.set_shape(std::move(shape));
}

void gather(Site& site) {
  Dims shape = site.shape(0);
  const auto place = shape.erase(shape.begin() + site.axis(0, shape.size()));
  shape.insert(place, site.shape(1).begin(), site.shape(1).end());
  site.set_shape(std::move(shape));
  move_elements(site);
}

void gather_elements(Site& site) {
  site.outputs[0].shape = site.inputs[1]->shape;
  if (!site.is_ranked(0) || !site.is_ranked(1)) return;
  require(site.shape(0).size() == site.shape(1).size());
  site.axis(0, site.shape(0).size());
}

void gather_nd(Site& site) {
  const Dims& data = site.shape(0);
  Dims shape = site.shape(1);
  require(!shape.empty());
  const Dim depth = shape.back();
  if (!depth.is_number()) return;
  const std::int64_t batch = site.integer("batch_dims", 0);
  require(batch >= 0 && batch < std::ssize(shape) && depth.number() <= std::ssize(data) - batch);
  shape.pop_back();
  shape.insert(shape.end(), data.begin() + batch + depth.number(), data.end());
  site.set_shape(std::move(shape));
}

void one_hot(Site& site) {
  Dims shape = site.shape(0);
  const Dim size = site.size(site.scalar(1));
  shape.insert(shape.begin() + site.axis(-1, shape.size() + 1), size);
  site.set_shape(std::move(shape));
}

void non_zero(Site& site) {
  Dims shape = site.unknown_sizes(2);
  if (site.is_ranked(0) && !site.shape(0).empty()) shape[0] = std::ssize(site.shape(0));  // Runtimes differ on scalars.
  site.set_shape(std::move(shape));
}

void top_k(Site& site) {
  Dims shape = site.shape(0);
  const Dim count = site.has(1) ? site.scalar(1) : site.integer("k", 0);
  Dim& dim = shape[site.axis(-1, shape.size())];
  require(site.dims.less(dim, count) != true);
  dim = site.size(count);
  site.set_shape(shape, 0);
  site.set_shape(shape, 1);
}

void set_reduced(Site& site, const std::vector<bool>& reduced) {
  const bool keeps = site.integer("keepdims", 1) != 0;
  Dims shape;
  for (std::size_t axis = 0; axis < reduced.size(); ++axis) {
    if (keeps || !reduced[axis]) shape.push_back(reduced[axis] ? Dim(1) : site.shape(0)[axis]);
  }
  site.set_shape(std::move(shape));
}

void reduce(Site& site) {
  const std::size_t rank = site.shape(0).size();
  const std::optional<Shape> axes = site.numbers("axes", 1);
  if (!axes) {
    if (site.integer("keepdims", 1) != 0) site.set_shape(site.unknown_sizes(rank));
  } else if (axes->empty()) {
    set_reduced(site, std::vector<bool>(rank, site.integer("noop_with_empty_axes", 0) == 0));
  } else {
    set_reduced(site, axis_mask(*axes, rank));
  }
}

template <Dim (DimAlgebra::*combine)(Dim, Dim)>
void reduce_sizes(Site& site) {
  reduce(site);
  const std::optional<Dims>& elements = site.inputs[0]->elements;
  if (!elements || elements->empty() || small_size(site.outputs[0]) != 1 ||
      std::ranges::any_of(*elements, [&](Dim element) { return site.dims.is_arbitrary(element); })) {
    return;
  }
  site.set_elements({std::accumulate(elements->begin() + 1, elements->end(), elements->front(),
                                     [&](Dim a, Dim b) { return (site.dims.*combine)(a, b); })});
}

void arg_reduce(Site& site) { set_reduced(site, axis_mask(Shape{site.integer("axis", 0)}, site.shape(0).size())); }

void shape_of_data(Site& site) { site.set_shape(site.shape(0)); }

void suppress_boxes(Site& site) { site.set_shape({site.dims.fresh_size(), 3}); }

constexpr ShapeRule kRules[] = {
    {"Concat", concat},
    {"Split", split, 1},
    {"Slice", slice, 1},
    {"Pad", pad, 1},
    {"Gather", gather, 2},
    {"GatherElements", gather_elements},
    {"GatherND", gather_nd, 2},
    {"OneHot", one_hot, 1},
    {"NonZero", non_zero},
    {"TopK", top_k, 1},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare", reduce, 1},
    {"ReduceSum", reduce_sizes<&DimAlgebra::add>, 1},
    {"ReduceProd", reduce_sizes<&DimAlgebra::multiply>, 1},
    {"ReduceMin", reduce_sizes<&DimAlgebra::minimum>, 1},
    {"ReduceMax", reduce_sizes<&DimAlgebra::maximum>, 1},
    {"ArgMax ArgMin", arg_reduce, 1},
    {"CumProd CumSum ReverseSequence Scatter ScatterElements ScatterND TensorScatter Trilu", shape_of_data, 1},
    {"NonMaxSuppression", suppress_boxes},
};

}  // namespace

std::optional<std::vector<Stretch>> slice_stretches(const Site& site) {
  const Dims& shape = site.shape(0);
  const std::optional<Dims> starts = site.integers("starts", 1), ends = site.integers("ends", 2);
  std::optional<Dims> steps = site.integers("steps", 4);
  std::optional<Shape> axes = site.numbers("axes", 3);
  if (!starts || !ends || !steps || !axes) return std::nullopt;
  const std::size_t count = starts->size();
  if (steps->empty()) steps->assign(count, 1);
  if (axes->empty()) {
    axes->resize(count);
    std::iota(axes->begin(), axes->end(), 0);
  }
  const std::vector<bool> cut = axis_mask(*axes, shape.size());
  require(ends->size() == count && steps->size() == count && axes->size() == count &&
          std::count(cut.begin(), cut.end(), true) == std::ssize(*axes));
  std::vector<Stretch> stretches;
  stretches.reserve(shape.size());
  for (const Dim size : shape) stretches.push_back({0, size});
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t axis = normalise_axis((*axes)[i], shape.size());
    stretches[axis] = stretch_of(site.dims, shape[axis], (*starts)[i], (*ends)[i], (*steps)[i]);
  }
  return stretches;
}

std::span<const ShapeRule> indexing_rules() { return kRules; }

}  // namespace regraft::analysis
