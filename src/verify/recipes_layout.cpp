// Valid inputs and settings for the operators that move elements or make tensors.

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

#include "verify/node_plan.hpp"

namespace regraft::verify {
namespace {

/// How long a list setting is to be.
std::size_t length_of(NodePlan& node, std::string_view name, std::size_t most) {
  const std::optional<Shape> demanded = node.demanded(name);
  return demanded ? demanded->size() : node.choices.chance(35) ? 1 + node.choices.below(most) : 1;
}

std::size_t set_axis(NodePlan& node, std::size_t rank, std::int64_t usual = 0) {
  return from_front(node.set("axis", choose_axis(node.choices, rank), usual), rank);
}

Tensor choose_indices(Choices& choices, const Shape& shape, std::int64_t size, bool distinct = false) {
  if (size == 0) throw Rejection{"there is nothing to index"};
  Shape indices(element_count(shape).value_or(0));
  const bool ascending = distinct || choices.chance(25);
  const bool from_back = choices.chance(25);
  Random random(choices.seed());
  for (std::size_t i = 0; i < indices.size(); ++i) {
    indices[i] =
        static_cast<std::int64_t>((ascending ? i : random()) % size) - (from_back && random() % 2 == 0 ? size : 0);
  }
  return Tensor::of_ints(indices).reshaped(shape);
}

void transpose(NodePlan& node) {
  const std::optional<Shape>& wanted = node.wanted.shape;
  const std::optional<Shape> demanded = node.demanded("perm");
  if (!demanded && (!wanted || node.pliancy(0) == 0)) {
    const std::size_t rank = node.data().size();
    node.set("perm", rank == 0 ? Tensor() : Tensor::of_ints(choose_permutation(node.choices, rank)));
    return;
  }
  const std::size_t rank = demanded ? demanded->size() : wanted->size();
  Shape reversed(rank);
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const Shape perm = node.set("perm", choose_permutation(node.choices, rank), reversed);
  Shape shape = choose_shape(node.choices, perm.size());
  for (std::size_t axis = 0; wanted && wanted->size() == perm.size() && axis < perm.size(); ++axis) {
    shape[from_front(perm[axis], perm.size())] = (*wanted)[axis];
  }
  node.input(0, {shape});
}

void reshape(NodePlan& node) {
  Choices& choices = node.choices;
  const std::optional<Shape>& wanted = node.wanted.shape;
  const std::optional<Shape> demanded = node.demanded("shape");
  const auto near = [&](std::int64_t rank) {
    return std::max<std::int64_t>(rank + choices.among({1, -1, 0, 2, -2}), 1);
  };
  std::optional<Shape> result = wanted;
  if (demanded && std::ranges::all_of(*demanded, [](std::int64_t size) { return size > 0; })) result = demanded;
  const Shape shape =
      node.input(0, {result ? std::optional(choose_regrouping(choices, *result, near(result->size()))) : std::nullopt});
  if (!result || element_count(*result) != element_count(shape)) {
    result = choose_regrouping(choices, shape,
                               demanded ? demanded->size()
                               : wanted ? wanted->size()
                                        : near(shape.size()));
  }
  Shape target = *result;
  const bool literal_zero = node.set("allowzero", choices.chance(30) ? 1 : 0, 0) != 0;
  for (std::size_t axis = 0; !literal_zero && axis < std::min(target.size(), shape.size()); ++axis) {
    if (target[axis] == shape[axis] && choices.chance(40)) target[axis] = 0;
  }
  if (!target.empty() && choices.chance(40)) target[choices.below(target.size())] = -1;
  node.set("shape", target, {});
}

void squeeze(NodePlan& node) {
  Shape shape =
      node.wanted.shape.value_or(choose_shape(node.choices, std::max<std::size_t>(node.builder.usual_rank(), 1) - 1));
  const std::size_t count = length_of(node, "axes", 2), rank = shape.size() + count;
  Shape places;
  for (const std::int64_t axis : node.demanded("axes").value_or(choose_axes(node.choices, rank, count)))
    places.push_back(from_front(axis, rank));
  std::ranges::sort(places);
  for (const std::size_t place : places) shape.insert(shape.begin() + std::min(place, shape.size()), 1);
  shape = node.input(0, {shape});
  Shape axes = choose_axes(node.choices, shape.size(), shape.size());
  std::erase_if(axes, [&](std::int64_t axis) { return shape[from_front(axis, shape.size())] != 1; });
  axes.resize(std::min(count, axes.size()));
  node.set("axes", axes.empty() ? Tensor() : Tensor::of_ints(axes));
}

void unsqueeze(NodePlan& node) {
  const std::size_t count = length_of(node, "axes", 2);
  std::optional<Shape> shape = node.wanted.shape;
  Shape axes;
  for (std::size_t axis = shape ? shape->size() : 0; axis-- > 0 && axes.size() < count;) {
    if ((*shape)[axis] != 1) continue;
    shape->erase(shape->begin() + axis);
    axes.push_back(axis);
  }
  const Shape found = node.input(0, {shape});
  node.set("axes",
           found == shape && axes.size() == count ? axes : choose_axes(node.choices, found.size() + count, count), {});
}

void concat(NodePlan& node) {
  std::optional<Shape> shape = node.wanted.shape;
  std::optional<std::size_t> axis;
  for (const std::size_t slot : node.slots_by_pliancy()) {
    if (axis && node.choices.chance(60)) (*shape)[*axis] = node.choices.chance(8) ? 0 : choose_size(node.choices);
    const Shape found = node.input(slot, {shape});
    if (axis) continue;
    shape = found;
    axis = set_axis(node, found.size());
  }
}

void split(NodePlan& node) {
  const auto parts = static_cast<std::int64_t>(node.output_count);
  Shape shape = choose_shape(node.choices, std::max<std::size_t>(node.builder.usual_rank(), 1));
  const std::int64_t proposal = choose_axis(node.choices, shape.size());
  shape[from_front(proposal, shape.size())] *= parts;
  const Shape found = node.input(0, {shape});
  const std::int64_t axis =
      node.set("axis", found.size() == shape.size() ? proposal : choose_axis(node.choices, found.size()), 0);
  const std::int64_t length = found[from_front(axis, found.size())];
  Shape sizes(parts, length / parts);
  sizes.back() += length % parts;
  const std::int64_t moved = node.choices.chance(40) ? node.choices.below(sizes.back() + 1) : 0;
  sizes.back() -= moved;
  sizes.front() += moved;
  node.leave_out("num_outputs");
  if (!node.set("split", Tensor::of_ints(sizes))) node.insist("num_outputs").set("num_outputs", parts, 0);
}

/// Where the newest Slice of the same value ended, so that several can cut it into pieces.
std::optional<std::int64_t> end_of_last_slice(NodePlan& node) {
  const Model& model = node.builder.model;
  std::optional<std::int64_t> end;
  for (const Use use : model.readers(node.built(0))) {
    const Tensor ends =
        model.op(use.node) == node.op ? node.builder.analysis.constant(model.input(use.node, 2)) : Tensor();
    if (ends && ends.size() == 1) end = ends.integer_at(0);
  }
  return end;
}

void slice(NodePlan& node) {
  constexpr std::int64_t kFar = std::numeric_limits<std::int64_t>::max();
  Choices& choices = node.choices;
  const Shape shape = node.data();
  const std::size_t count = std::min(
      node.demanded("axes") ? length_of(node, "axes", 1) : length_of(node, "starts", shape.size()), shape.size());
  Shape first_axes(count), steps(count), starts, ends;
  std::iota(first_axes.begin(), first_axes.end(), 0);
  const Shape axes = node.set("axes", choose_axes(choices, shape.size(), count), first_axes);
  std::ranges::generate(steps, [&] { return choices.chance(30) ? choices.among({-1, 2, -2, 3}) : 1; });
  steps = node.set("steps", steps, {});
  steps.resize(axes.size(), 1);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t size = shape[from_front(axes[i], shape.size())];
    std::int64_t start = choices.chance(50) ? choices.below(size) : 0;
    if (const auto end = end_of_last_slice(node); end && *end >= 0 && *end < size && !choices.chance(15)) start = *end;
    std::int64_t end = choices.chance(55) ? start + 1 + choices.below(std::max<std::int64_t>(size - start, 1)) : size;
    if (steps[i] < 0) end = std::exchange(start, end - 1) - 1;
    const auto spelled = [&](std::int64_t bound) {
      if (bound < 0) return choices.among({-kFar, -size - 1});
      if (bound >= size) return choices.among({size, kFar, size + 2});
      return choices.chance(25) ? bound - size - (bound == 0 ? choices.between(0, 1) : 0) : bound;
    };
    starts.push_back(spelled(start));
    ends.push_back(spelled(choices.chance(4) ? start : end));
  }
  node.set("starts", starts, {});
  node.set("ends", ends, {});
}

void pad(NodePlan& node) {
  Choices& choices = node.choices;
  const std::optional<Shape> demanded = node.demanded("pads");
  std::size_t count = node.data(demanded ? std::optional(demanded->size() / 2) : std::nullopt).size();
  if (node.mentions("axes") || choices.chance(20))
    count = node.set("axes", choose_axes(choices, count, 1 + choices.below(count)), Shape(count)).size();
  const std::size_t first = choices.chance(25) || count < 3 ? 0 : 2;  // Mostly the batch and the channels stay.
  const std::size_t kind = choices.weighted({80, 10, 10});            // Growing, cropping too, or nothing.
  Shape pads(2 * count);
  for (std::size_t i = 0; i < pads.size() && kind != 2; ++i) {
    if (i % count >= first) pads[i] = choices.among({0, 1, 1, kind == 1 ? -1 : 2});
  }
  node.set("pads", pads, {});
  const Style style = choices.chance(50) ? Style::Whole : Style::Bits;
  node.set("constant_value", choose_constant(choices, node.dtype(), {}, node.builder.hints.numbers, style));
}

void expand(NodePlan& node) {
  Choices& choices = node.choices;
  const Shape result = node.wanted.shape.value_or(choose_shape(choices, node.builder.usual_rank()));
  const Shape shape = node.input(0, {choose_narrower(choices, result)});
  Shape target = result;
  if (target.size() < shape.size()) target.insert(target.begin(), shape.begin(), shape.end() - target.size());
  for (std::size_t i = 1; i <= shape.size(); ++i) {
    if (shape[shape.size() - i] != 1) target[target.size() - i] = shape[shape.size() - i];
  }
  node.set("shape", choices.chance(30) ? choose_narrower(choices, target) : target, {});
}

void tile(NodePlan& node) {
  Shape repeats(node.data().size());
  std::ranges::generate(repeats, [&] { return node.choices.among({1, 1, 2, 3}); });
  node.set("repeats", repeats, {});
}

void gather(NodePlan& node) {
  const Shape shape = node.data();
  const std::int64_t size = shape[set_axis(node, shape.size())];
  const Shape places = node.choices.chance(20) ? Shape{size} : choose_shape(node.choices, node.choices.below(3));
  node.set("indices", choose_indices(node.choices, places, size));
}

/// Scattering twice to one place has no defined result.
void by_elements(NodePlan& node) {
  const Shape shape = node.data();
  const std::size_t axis = set_axis(node, shape.size());
  Shape places = shape;
  const bool scatters = node.op.name().starts_with("Scatter");
  places[axis] = scatters ? 1 : choose_size(node.choices);
  node.set("indices", choose_indices(node.choices, places, shape[axis]));
  node.input(2, {places});
}

void by_rows(NodePlan& node) {
  Shape shape = node.data();
  const std::int64_t rows = shape[from_front(0, shape.size())];
  shape[0] = rows - node.choices.below(rows);
  node.set("indices", choose_indices(node.choices, {shape[0], 1}, rows, true));
  node.set("batch_dims", 0, 0);
  node.input(2, {shape});
}

void shape_of(NodePlan& node) {
  const Tensor& sizes = node.wanted.value;
  const bool is_shape = sizes && is_integer(sizes.dtype()) && std::ranges::min(padded_numbers(sizes)) >= 0 &&
                        std::ranges::max(padded_numbers(sizes)) < 100;
  node.input(0, {is_shape ? std::optional(to_shape(sizes)) : std::nullopt});
}

void constant_of_shape(NodePlan& node) {
  node.input(
      0, {.value = Tensor::of_ints(node.wanted.shape.value_or(choose_shape(node.choices, node.builder.usual_rank())))});
  node.set("value",
           choose_constant(node.choices, node.builder.dtype_for(node.wanted), {1}, node.builder.hints.numbers));
}

void constant(NodePlan& node) {
  const Shape shape = node.wanted.shape.value_or(choose_shape(node.choices, node.builder.usual_rank()));
  node.insist("value").set(
      "value", choose_constant(node.choices, node.builder.dtype_for(node.wanted), shape, node.builder.hints.numbers));
  for (const onnx::AttributeSchema& other : node.schema->attributes) node.leave_out(other.name.text());
}

void range(NodePlan& node) {
  const std::int64_t start = node.choices.between(0, 2), step = node.choices.among({1, 2, -1});
  const Shape numbers{start, start + step * choose_size(node.choices), step};
  for (std::size_t slot = 0; slot < numbers.size(); ++slot)
    node.input(slot, {.value = Tensor::of_ints({&numbers[slot], 1}).reshaped({})});
}

void trilu(NodePlan& node) {
  node.data(std::max<std::size_t>(node.builder.usual_rank(), 2));
  node.set("k", node.choices.among({0, 1, -1, 2}), 0);
}

void blocks(NodePlan& node) {
  const std::int64_t side = node.set("blocksize", node.choices.among({2, 1, 3}), 1);
  Shape shape = choose_shape(node.choices, 4);
  const bool to_space = node.op.name() == "DepthToSpace";
  for (const std::size_t axis : {to_space ? 1 : 2, to_space ? 1 : 3}) shape[axis] *= side;
  node.input(0, {shape});
}

void resize(NodePlan& node) {
  const Shape shape = node.data(4);
  std::vector<double> scales(shape.size(), 1);
  Shape sizes = shape;
  for (std::size_t axis = 2; axis < shape.size(); ++axis) {
    scales[axis] = node.choices.among({1.0, 2.0, 1.5, 3.0, 0.5, 1.125});
    sizes[axis] = static_cast<std::int64_t>(static_cast<double>(shape[axis]) * scales[axis]);
  }
  node.leave_out("axes");
  if (node.opset == 11 || node.opset == 12) node.set("roi", fit_tensor(DType::Float, {0}, {}));
  if (node.mentions("sizes") && node.set("sizes", Tensor::of_ints(sizes))) return;
  node.insist("scales").set("scales", *Tensor::from_numbers(DType::Float, {std::ssize(scales)}, scales));
}

}  // namespace

Recipe find_layout_recipe(std::string_view op) {
  static const std::map<std::string_view, Recipe> recipes{{"Concat", concat},
                                                          {"Constant", constant},
                                                          {"ConstantOfShape", constant_of_shape},
                                                          {"DepthToSpace", blocks},
                                                          {"Expand", expand},
                                                          {"Gather", gather},
                                                          {"GatherElements", by_elements},
                                                          {"GatherND", by_rows},
                                                          {"Pad", pad},
                                                          {"Range", range},
                                                          {"Reshape", reshape},
                                                          {"Resize", resize},
                                                          {"Scatter", by_elements},
                                                          {"ScatterElements", by_elements},
                                                          {"ScatterND", by_rows},
                                                          {"Shape", shape_of},
                                                          {"Slice", slice},
                                                          {"SpaceToDepth", blocks},
                                                          {"Split", split},
                                                          {"Squeeze", squeeze},
                                                          {"Tile", tile},
                                                          {"Transpose", transpose},
                                                          {"Trilu", trilu},
                                                          {"Unsqueeze", unsqueeze},
                                                          {"Upsample", resize}};
  const auto found = recipes.find(op);
  return found != recipes.end() ? found->second : nullptr;
}

}  // namespace regraft::verify
