// Shape rules for operators that read or make shapes, and for those that lay the same elements out anew.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "analysis/operators.hpp"

namespace regraft::analysis {
namespace {

/// For a result with the elements of the first input in the same order.
void set_view(Site& site, Dims shape) {
  site.set_shape(std::move(shape));
  const std::optional<Dims>& elements = site.inputs[0]->elements;
  if (elements && small_size(site.outputs[0]) == std::ssize(*elements)) site.outputs[0].elements = elements;
}

/// The entries of an input that says a shape, which is a vector.
std::optional<Dims> target_shape(const Site& site, std::size_t slot) {
  require(!site.is_ranked(slot) || site.shape(slot).size() == 1);
  return site.integers(slot);
}

void constant(Site& site) {
  if (const Tensor tensor = constant_attribute(site.attributes)) site.outputs[0] = facts_of(tensor);
}

void shape_of(Site& site) {
  if (!site.is_ranked(0)) return site.set_shape(site.unknown_sizes(1));
  const Dims& shape = site.shape(0);
  const std::int64_t rank = std::ssize(shape);
  const auto clamped = [&](std::int64_t at) { return std::clamp<std::int64_t>(at < 0 ? at + rank : at, 0, rank); };
  const std::int64_t start = clamped(site.integer("start", 0));
  const std::int64_t end = std::max(start, clamped(site.integer("end", rank)));
  site.set_shape({end - start});
  site.set_elements(Dims(shape.begin() + start, shape.begin() + end));
}

void size_of(Site& site) {
  site.set_shape({});
  if (site.is_ranked(0)) site.set_elements({site.dims.product(site.shape(0))});
}

void constant_of_shape(Site& site) {
  const auto* value = site.attribute<Tensor>("value");
  require(value == nullptr || value->size() == 1);
  site.set_dtype(value != nullptr ? value->dtype() : DType::Float);
  std::optional<Dims> shape = target_shape(site, 0);
  if (!shape) return;
  for (Dim& dim : *shape) dim = site.size(dim);
  site.set_shape(std::move(*shape));
  const std::optional<std::int64_t> count = small_size(site.outputs[0]);
  if (!count || value == nullptr) return;
  if (const std::optional<Dims> one = facts_of(*value).elements) site.set_elements(Dims(*count, one->front()));
}

/// The length of a Range of floating numbers, where it does not hang on how they are rounded.
Dim real_range_length(const Site& site) {
  const Tensor start = site.constant(0), limit = site.constant(1), delta = site.constant(2);
  if (!start || !limit || !delta || start.size() != 1 || limit.size() != 1 || delta.size() != 1) {
    return site.dims.fresh_size();
  }
  require(delta.real_at(0) != 0);
  const double distance = limit.real_at(0) - start.real_at(0);
  const double exact = std::ceil(distance / delta.real_at(0));
  const bool agreed =
      site.dtype(0) == DType::Double || exact == std::ceil(static_cast<float>(distance) / delta.real_at(0));
  return agreed && std::abs(exact) < 0x1p53 ? static_cast<std::int64_t>(std::max(exact, 0.0)) : site.dims.fresh_size();
}

void range(Site& site) {
  if (std::ranges::all_of(site.inputs, &Facts::constant) && !is_integer(site.dtype(0))) {
    return site.set_shape({real_range_length(site)});
  }
  DimAlgebra& dims = site.dims;
  const auto whole = [&](std::size_t slot) {
    const std::optional<Fraction> real = is_floating(site.dtype(slot)) ? fraction_of(site, slot) : std::nullopt;
    return real && real->denominator == 1 ? real->numerator : site.scalar(slot);
  };
  const Dim start = whole(0), limit = whole(1), delta = whole(2);
  require(delta != 0);
  const std::optional<bool> falls = dims.less(delta, 0);
  if (!falls || dims.is_arbitrary(start) || dims.is_arbitrary(limit)) return site.set_shape(site.unknown_sizes(1));
  const Dim length = dims.as_size(*falls ? dims.ceil_divide(dims.subtract(start, limit), dims.subtract(0, delta))
                                         : dims.ceil_divide(dims.subtract(limit, start), delta));
  site.set_shape({length});
  if (!small_size(site.outputs[0])) return;
  Dims elements;
  for (std::int64_t i = 0; i < length.number(); ++i) elements.push_back(dims.add(start, dims.multiply(delta, i)));
  site.set_elements(std::move(elements));
}

/// Whether a size is above 0 on every run that succeeds although `cause` is 0.
bool outlasts(const Site& site, Dim size, Dim cause) {
  return std::ranges::all_of(site.dims.zero_causes(size),
                             [&](Dim other) { return site.fails_if_both_zero(cause, other); });
}

/// Whether the model fails when `cause` is 0, with the 0s that this puts in a Reshape's target copying dimensions.
bool fails_when_zero(const Site& site, const Dims& target, Dim cause) {
  DimAlgebra& dims = site.dims;
  const Dims& input = site.shape(0);
  const auto vanishes = [&](Dim dim) { return dims.vanishes_with(dim, cause); };
  bool has_empty_axis = false, has_rest = false;
  Dims may_be_empty;
  for (std::size_t axis = 0; axis < target.size(); ++axis) {
    if (target[axis] == -1) {
      has_rest = true;
    } else if (!dims.is_nonnegative(target[axis])) {
      return false;
    } else if (axis >= input.size()) {
      if (vanishes(target[axis])) return true;
    } else if (vanishes(target[axis])) {
      has_empty_axis |= vanishes(input[axis]);
      may_be_empty.push_back(input[axis]);
    } else if (dims.equal(input[axis], 0) != false) {
      may_be_empty.push_back(target[axis]);
    }
  }
  if (has_rest) return has_empty_axis;
  // An empty input fits only a result that is empty too: `[b*s, 8]` as `[b, s, 8]` is `[0, 8, 8]` if both are 0.
  return !has_empty_axis && std::ranges::any_of(input, vanishes) &&
         std::ranges::all_of(may_be_empty, [&](Dim size) { return outlasts(site, size, cause); });
}

/// The dimension that an entry of a Reshape's target gives, where a 0 copies that of the input.
Dim copied_if_zero(const Site& site, const Dims& target, std::size_t axis) {
  DimAlgebra& dims = site.dims;
  const Dim entry = target[axis];
  if (!site.is_ranked(0)) return dims.equal(entry, 0) == false ? entry : dims.fresh_size();
  const Dims& input = site.shape(0);
  require(entry != 0 || axis < input.size());
  if (axis >= input.size() || entry == input[axis]) return entry;
  if (entry == 0) return input[axis];
  const bool as_written = std::ranges::all_of(dims.zero_causes(entry), [&](Dim cause) {
    return dims.vanishes_with(input[axis], cause) || fails_when_zero(site, target, cause);
  });
  return as_written ? entry : dims.nonzero_or(entry, input[axis]);
}

/// What a -1 stands for. The other dimensions are not 0 on a run that succeeds, so they cancel.
Dim remaining_size(const Site& site, const Dims& others) {
  require(std::ranges::count(others, Dim(0)) == 0);
  if (!site.is_ranked(0)) return site.dims.fresh_size();
  Dims dividend = site.shape(0), divisor;
  for (const Dim dim : others) {
    const auto same = std::ranges::find(dividend, dim);
    if (same == dividend.end()) {
      divisor.push_back(dim);
    } else {
      dividend.erase(same);
    }
  }
  const Dim total = site.dims.product(dividend), part = site.dims.product(divisor);
  require(!total.is_number() || !part.is_number() || total.number() % part.number() == 0);
  return site.size(site.dims.floor_divide(total, part));
}

void reshape(Site& site) {
  const std::optional<Dims> target = target_shape(site, 1);
  if (!target) return;
  DimAlgebra& dims = site.dims;
  const bool zero_copies = site.integer("allowzero", 0) == 0;
  Dims shape;
  std::optional<std::size_t> rest;
  for (std::size_t axis = 0; axis < target->size(); ++axis) {
    const Dim entry = (*target)[axis];
    require(dims.less(entry, -1) != true && (entry != -1 || !rest));
    if (entry == -1) {
      rest = axis;
    } else if (!dims.is_nonnegative(entry) || dims.is_arbitrary(entry)) {
      shape.push_back(dims.fresh_size());
    } else {
      shape.push_back(zero_copies ? copied_if_zero(site, *target, axis) : entry);
    }
  }
  if (rest) {
    const Dim size = remaining_size(site, shape);
    shape.insert(shape.begin() + *rest, size);
  } else if (site.is_ranked(0)) {
    site.unify(dims.product(shape), dims.product(site.shape(0)));
  }
  set_view(site, std::move(shape));
}

void flatten(Site& site) {
  if (!site.is_ranked(0)) return site.set_shape(site.unknown_sizes(2));
  const std::span<const Dim> shape = site.shape(0);
  const std::size_t axis = site.integer("axis", 1) == std::ssize(shape) ? shape.size() : site.axis(1, shape.size());
  set_view(site, {site.size(site.dims.product(shape.first(axis))), site.size(site.dims.product(shape.subspan(axis)))});
}

void squeeze(Site& site) {
  const std::optional<Shape> axes = site.numbers("axes", 1);
  if (!axes) return;
  const Dims& input = site.shape(0);
  const std::vector<bool> named = axis_mask(*axes, input.size());
  // An empty list of axes means all of them to some runtimes, and none to others.
  const bool ambiguous = site.has(1) || site.find("axes") != nullptr;
  Dims shape;
  for (std::size_t axis = 0; axis < input.size(); ++axis) {
    const std::optional<bool> is_one = site.dims.equal(input[axis], 1);
    if (axes->empty() && (!is_one || (*is_one && ambiguous))) return;
    require(!named[axis] || is_one != false);
    if (axes->empty() ? !*is_one : !named[axis]) shape.push_back(input[axis]);
  }
  set_view(site, std::move(shape));
}

void unsqueeze(Site& site) {
  const std::optional<Shape> axes = site.numbers("axes", 1);
  if (!axes) return;
  const std::vector<bool> added = axis_mask(*axes, site.shape(0).size() + axes->size());
  require(std::count(added.begin(), added.end(), true) == std::ssize(*axes));
  Dims shape;
  auto next = site.shape(0).begin();
  for (const bool is_new : added) shape.push_back(is_new ? Dim(1) : *next++);
  set_view(site, std::move(shape));
}

void transpose(Site& site) {
  if (!site.is_ranked(0)) {
    if (const auto* order = site.attribute<Shape>("perm"); order != nullptr && !order->empty()) {
      site.set_shape(site.unknown_sizes(order->size()));
    }
    return;
  }
  Dims shape;
  for (const std::int64_t axis : permutation(site)) shape.push_back(site.shape(0)[axis]);
  site.set_shape(std::move(shape));
  move_elements(site);
}

void expand(Site& site) {
  std::optional<Dims> target = target_shape(site, 1);
  if (!target) return;
  for (Dim& dim : *target) dim = site.size(dim);
  site.set_shape(site.broadcast(site.shape(0), *target));
  move_elements(site);
}

void tile(Site& site) {
  const std::optional<Dims> repeats = target_shape(site, 1);
  Dims shape = site.shape(0);
  if (!repeats) return site.set_shape(site.unknown_sizes(shape.size()));
  require(repeats->size() == shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = site.size(site.dims.multiply(shape[axis], site.size((*repeats)[axis])));
  }
  site.set_shape(std::move(shape));
  move_elements(site);
}

template <bool to_space>
void move_blocks(Site& site) {
  const Dims& input = site.shape(0);
  const std::int64_t block = site.integer("blocksize", 0);
  require(input.size() == 4 && block > 0 && block <= INT32_MAX);
  const auto scaled = [&](Dim dim, std::int64_t factor, bool grows) {
    require(grows || !dim.is_number() || dim.number() % factor == 0);
    return site.size(grows ? site.dims.multiply(dim, factor) : site.dims.floor_divide(dim, factor));
  };
  site.set_shape({input[0], scaled(input[1], block * block, !to_space), scaled(input[2], block, to_space),
                  scaled(input[3], block, to_space)});
}

constexpr ShapeRule kRules[] = {
    {"Constant", constant},
    {"Shape", shape_of},
    {"Size", size_of},
    {"ConstantOfShape", constant_of_shape},
    {"Range", range},
    {"Reshape", reshape},
    {"Flatten", flatten},
    {"Squeeze", squeeze, 1},
    {"Unsqueeze", unsqueeze, 1},
    {"Transpose", transpose},
    {"Expand", expand, 1},
    {"Tile", tile, 1},
    {"DepthToSpace", move_blocks<true>, 1},
    {"SpaceToDepth", move_blocks<false>, 1},
};

}  // namespace

Shape permutation(const Site& site) {
  Shape reversed(site.shape(0).size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const auto* given = site.attribute<Shape>("perm");
  if (given == nullptr) return reversed;
  require(std::ranges::is_permutation(*given, reversed));
  return *given;
}

std::span<const ShapeRule> layout_rules() { return kRules; }

}  // namespace regraft::analysis
