#include "analysis/site.hpp"

#include <algorithm>
#include <utility>

#include "support/overloaded.hpp"

namespace regraft::analysis {
namespace {

std::optional<Dims> elements_of(const Tensor& tensor) {
  if (!tensor || !is_countable(tensor.dtype())) return std::nullopt;
  Dims elements(tensor.size());
  for (std::size_t i = 0; i < elements.size(); ++i) {
    elements[i] = tensor.integer_at(i);
    if (tensor.dtype() == DType::UInt64 && elements[i].number() < 0) return std::nullopt;
  }
  return elements;
}

bool holds(DType dtype, std::int64_t number) {
  if (!is_signed(dtype) && number < 0) return false;
  const int digits = dtype == DType::Bool ? 1 : bit_width(dtype) - (is_signed(dtype) ? 1 : 0);
  return digits >= 63 || number >> digits == (number < 0 ? -1 : 0);
}

}  // namespace

const Attribute* Site::find(std::string_view name) const {
  const auto found = std::ranges::find(attributes, name, [](const Attribute& each) { return each.name.text(); });
  return found == attributes.end() ? nullptr : &*found;
}

std::int64_t Site::integer(std::string_view name, std::int64_t fallback) const {
  const auto* found = attribute<std::int64_t>(name);
  return found != nullptr ? *found : fallback;
}

std::string_view Site::text(std::string_view name, std::string_view fallback) const {
  const auto* found = attribute<std::string>(name);
  return found != nullptr ? std::string_view(*found) : fallback;
}

Shape Site::list(std::string_view name, std::size_t count, std::int64_t fallback) const {
  const auto* found = attribute<Shape>(name);
  if (found == nullptr || found->empty()) return Shape(count, fallback);
  require(found->size() == count);
  return *found;
}

std::size_t Site::axis(std::int64_t fallback, std::size_t rank) const {
  return normalise_axis(integer("axis", fallback), rank);
}

const Dims& Site::shape(std::size_t slot) const {
  require(is_ranked(slot));
  return *inputs[slot]->shape;
}

Tensor Site::constant(std::size_t slot) const { return has(slot) && inputs[slot]->constant ? fetch(slot) : Tensor(); }

std::optional<Dims> Site::integers(std::size_t slot) const {
  if (!has(slot)) return std::nullopt;
  if (inputs[slot]->elements) return inputs[slot]->elements;
  if (is_countable(dtype(slot))) {
    if (std::optional<Dims> elements = elements_of(constant(slot))) return elements;
  }
  const std::optional<std::int64_t> count = small_size(*inputs[slot]);
  if (!count) return std::nullopt;
  Dims elements(*count);
  std::ranges::generate(elements, [&] { return dims.fresh_integer(); });
  return elements;
}

std::optional<Shape> Site::numbers(std::size_t slot) const {
  if (!has(slot)) return std::nullopt;
  if (small_size(*inputs[slot]) == 0) return Shape();
  return inputs[slot]->constant ? as_numbers(integers(slot)) : std::nullopt;
}

Dim Site::scalar(std::size_t slot) const {
  const std::optional<Dims> elements = integers(slot);
  require(!elements || elements->size() == 1);
  return elements ? elements->front() : dims.fresh_integer();
}

std::optional<Dims> Site::integers(std::string_view name, std::size_t slot) const {
  if (has(slot)) return integers(slot);
  const auto* found = attribute<Shape>(name);
  return found != nullptr ? Dims(found->begin(), found->end()) : Dims();
}

std::optional<Shape> Site::numbers(std::string_view name, std::size_t slot) const {
  return has(slot) ? numbers(slot) : as_numbers(integers(name, slot));
}

void Site::set_shape(Dims shape, std::size_t slot) {
  if (slot < outputs.size()) outputs[slot].shape = std::move(shape);
}

void Site::set_dtype(DType dtype, std::size_t slot) {
  if (slot < outputs.size()) outputs[slot].dtype = dtype;
}

void Site::set_elements(Dims elements) {
  const DType type = outputs[0].dtype;
  if (!is_countable(type)) return;
  const auto is_known = [&](Dim element) { return !dims.is_arbitrary(element); };
  const auto fits = [&](Dim element) {
    if (element.is_number()) return holds(type, element.number());
    return type == DType::Int64 || type == DType::Int32 || !is_known(element);
  };
  if (std::ranges::all_of(elements, fits) && (elements.empty() || std::ranges::any_of(elements, is_known))) {
    outputs[0].elements = std::move(elements);
  }
}

Shape Site::fixed_shape(std::size_t slot) const { return as_numbers(outputs[slot].shape).value(); }

Dims Site::unknown_sizes(std::size_t rank) const {
  Dims sizes(rank);
  std::ranges::generate(sizes, [&] { return dims.fresh_size(); });
  return sizes;
}

Dim Site::size(Dim dim) const {
  const std::optional<bool> negative = dims.less(dim, 0);
  require(negative != true);
  return negative && !dims.is_arbitrary(dim) ? dim : dims.as_size(dim);
}

Dim Site::unify(Dim a, Dim b) const {
  require(dims.equal(a, b) != false);
  return dims.simpler(a, b);
}

Dims Site::broadcast(std::span<const Dim> a, std::span<const Dim> b) const {
  const std::size_t rank = std::max(a.size(), b.size());
  const auto at = [&](std::span<const Dim> side, std::size_t axis) {
    return axis + side.size() < rank ? Dim(1) : side[axis + side.size() - rank];
  };
  Dims result(rank);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::optional<Dim> both = dims.broadcast(at(a, axis), at(b, axis));
    require(both.has_value());
    result[axis] = *both;
  }
  return result;
}

void Site::require_broadcasts_to(std::size_t slot, std::span<const Dim> target) const {
  if (!is_ranked(slot)) return;
  const Dims& given = shape(slot);
  require(given.size() <= target.size());
  target = target.last(given.size());
  for (std::size_t axis = 0; axis < given.size(); ++axis) {
    require(dims.equal(given[axis], target[axis]) != false || dims.equal(given[axis], 1) != false);
  }
}

void Site::require_shape(std::size_t slot, const Dims& expected) const {
  require(!is_ranked(slot) ||
          std::ranges::equal(shape(slot), expected, [&](Dim a, Dim b) { return dims.equal(a, b) != false; }));
}

std::size_t normalise_axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  require(axis >= -count && axis < count);
  return axis < 0 ? axis + count : axis;
}

std::vector<bool> axis_mask(std::span<const std::int64_t> axes, std::size_t rank) {
  std::vector<bool> mask(rank);
  for (const std::int64_t axis : axes) mask[normalise_axis(axis, rank)] = true;
  return mask;
}

std::optional<Shape> as_numbers(const std::optional<Dims>& dims) {
  if (!dims || !std::ranges::all_of(*dims, &Dim::is_number)) return std::nullopt;
  Shape numbers(dims->size());
  std::ranges::transform(*dims, numbers.begin(), &Dim::number);
  return numbers;
}

std::optional<std::int64_t> small_size(const Facts& facts) {
  if (!facts.shape) return std::nullopt;
  std::int64_t count = 1;
  for (const Dim dim : *facts.shape) {
    if (!dim.is_number() || __builtin_mul_overflow(count, dim.number(), &count)) return std::nullopt;
  }
  return count >= 0 && count <= kMostElements ? std::optional(count) : std::nullopt;
}

bool is_countable(DType dtype) { return is_arithmetic(dtype) && !is_floating(dtype); }

Facts outline_of(const Tensor& tensor) {
  return {.dtype = tensor.dtype(), .shape = Dims(tensor.shape().begin(), tensor.shape().end()), .constant = true};
}

Facts facts_of(const Tensor& tensor) {
  Facts facts = outline_of(tensor);
  if (tensor.size() <= kMostElements) facts.elements = elements_of(tensor);
  return facts;
}

Tensor constant_attribute(std::span<const Attribute> attributes) {
  if (attributes.size() != 1) return {};
  const auto strings = [](Shape shape, std::vector<std::string> texts) {
    return Tensor({.dtype = DType::String, .shape = std::move(shape), .strings = std::move(texts)});
  };
  return std::visit(
      Overloaded{
          [](const Tensor& tensor) { return tensor; },
          [](std::int64_t one) { return Tensor::from_bytes(DType::Int64, {}, std::as_bytes(std::span(&one, 1))); },
          [](float one) { return Tensor::from_bytes(DType::Float, {}, std::as_bytes(std::span(&one, 1))); },
          [&](const std::string& one) { return strings({}, {one}); },
          [](const Shape& many) { return Tensor::of_ints(many); },
          [](const std::vector<float>& many) {
            return Tensor::from_bytes(DType::Float, {std::ssize(many)}, std::as_bytes(std::span(many)));
          },
          [&](const std::vector<std::string>& many) { return strings({std::ssize(many)}, many); },
          [](const auto& /*other*/) { return Tensor(); },
      },
      attributes[0].value);
}

}  // namespace regraft::analysis
