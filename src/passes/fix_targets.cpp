// Replaces the computed target of a Reshape, an Expand or a Slice by a constant that means the same at every size.

#include <algorithm>
#include <limits>

#include "onnx/schema.hpp"
#include "passes/pass.hpp"

namespace regraft::passes {
namespace {

using analysis::Dim;
using analysis::Dims;
using analysis::Facts;
using Numbers = std::vector<std::int64_t>;

const Op kReshape("Reshape");
const Op kExpand("Expand");
const Op kSlice("Slice");
const Symbol kAllowZero("allowzero");

/// The elements of an input that is a list.
std::optional<Dims> list_at(Context& context, NodeId node, std::size_t slot) {
  const ValueId value = context.model.input(node, slot);
  if (!value) return std::nullopt;
  const Facts& facts = context.analysis.facts(value);
  return facts.shape && facts.shape->size() == 1 ? facts.elements : std::nullopt;
}

/// A target of sizes, of 0 for "as in the input", and of one -1 for "the rest". A Reshape cannot work out the rest
/// of an empty tensor, so a -1 is used only beside sizes that are not 0 whenever the original Reshape can run.
std::optional<Numbers> reshape_target(Context& context, NodeId node, const Dims& target, bool allows_zero) {
  analysis::DimAlgebra& algebra = context.analysis.dims();
  const std::optional<Dims>& from = context.analysis.facts(context.model.input(node, 0)).shape;
  const std::optional<Dims>& to = context.analysis.facts(context.model.output(node)).shape;
  const bool had_rest = std::ranges::count(target, Dim(-1)) != 0;
  Numbers numbers;
  bool may_copy_zero = false;
  for (std::size_t axis = 0; axis < target.size(); ++axis) {
    const bool is_rest = target[axis] == Dim(-1);
    const Dim size = is_rest && to && to->size() == target.size() ? (*to)[axis] : target[axis];
    if (size == Dim(0) && allows_zero) return std::nullopt;
    if (size.is_number() && size.number() > 0) {
      numbers.push_back(size.number());
    } else if (target[axis] == Dim(0) || (from && axis < from->size() && (*from)[axis] == size)) {
      numbers.push_back(0);
      may_copy_zero |= (!had_rest || is_rest) && algebra.less(0, size) != true;
    } else {
      numbers.push_back(-1);
    }
  }
  const auto rests = std::ranges::count(numbers, -1);
  return rests == 0 || (rests == 1 && !may_copy_zero) ? std::optional(numbers) : std::nullopt;
}

/// A size that the input has already may as well be 1.
std::optional<Numbers> expand_target(Context& context, NodeId node, const Dims& target) {
  const std::optional<Dims>& from = context.analysis.facts(context.model.input(node, 0)).shape;
  Numbers numbers;
  for (std::size_t axis = 0; axis < target.size(); ++axis) {
    const std::size_t from_back = target.size() - axis;
    const bool is_kept = from && from_back <= from->size() && (*from)[from->size() - from_back] == target[axis];
    if (!is_kept && !target[axis].is_number()) return std::nullopt;
    numbers.push_back(is_kept ? 1 : target[axis].number());
  }
  return numbers;
}

/// A bound that is a fixed distance from the end of its axis can be counted from there.
std::optional<Numbers> slice_bounds(Context& context, NodeId node, const Dims& bounds) {
  analysis::DimAlgebra& algebra = context.analysis.dims();
  const std::optional<Dims>& from = context.analysis.facts(context.model.input(node, 0)).shape;
  const std::optional<Dims> axes = list_at(context, node, 3);
  if (!from || (context.model.input(node, 3) && (!axes || axes->size() != bounds.size()))) return std::nullopt;
  Numbers numbers;
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    if (bounds[i].is_number()) {
      numbers.push_back(bounds[i].number());
      continue;
    }
    const Dim axis = axes ? (*axes)[i] : Dim(static_cast<std::int64_t>(i));
    const std::int64_t rank = std::ssize(*from);
    if (!axis.is_number() || axis.number() < -rank || axis.number() >= rank) return std::nullopt;
    const Dim offset = algebra.subtract(bounds[i], (*from)[(axis.number() + rank) % rank]);
    if (!offset.is_number()) return std::nullopt;
    // A negative bound would be counted from the end once more.
    if (offset.number() < 0 && algebra.less(bounds[i], 0) != false) return std::nullopt;
    numbers.push_back(offset.number() < 0 ? offset.number() : std::numeric_limits<std::int64_t>::max());
  }
  return numbers;
}

/// The elements of an int64 input that is computed when the model runs.
std::optional<Dims> computed_list(Context& context, NodeId node, std::size_t slot) {
  const ValueId value = context.model.input(node, slot);
  if (!value || !context.model.producer(value) || context.analysis.is_constant(value)) return std::nullopt;
  return context.analysis.facts(value).dtype == DType::Int64 ? list_at(context, node, slot) : std::nullopt;
}

bool fix(Context& context, NodeId node, std::size_t slot, const std::optional<Numbers>& numbers) {
  if (!numbers) return false;
  Model& model = context.model;
  context.set_input(node, slot, model.add_constant(model.graph_of(node), Tensor::of_ints(*numbers), "target"));
  return true;
}

bool fix_reshape(Context& context, NodeId node) {
  const std::optional<Dims> target = computed_list(context, node, 1);
  if (!target) return false;
  const Attribute* setting = context.model.attribute(node, kAllowZero);
  if (setting != nullptr && !std::holds_alternative<std::int64_t>(setting->value)) return false;
  const bool allows_zero = setting != nullptr && std::get<std::int64_t>(setting->value) != 0;
  const std::optional<Numbers> numbers = reshape_target(context, node, *target, allows_zero);
  if (numbers && allows_zero) context.model.set_attributes(node, {});
  return fix(context, node, 1, numbers);
}

bool fix_expand(Context& context, NodeId node) {
  const std::optional<Dims> target = computed_list(context, node, 1);
  return target && fix(context, node, 1, expand_target(context, node, *target));
}

/// Runtimes differ on the largest end with a negative step, so only forward slices are changed.
bool fix_slice(Context& context, NodeId node, std::size_t slot) {
  const std::optional<Dims> bounds = computed_list(context, node, slot);
  if (!bounds) return false;
  const std::optional<Dims> steps = context.model.input(node, 4) ? list_at(context, node, 4) : Dims();
  const auto is_forward = [](Dim step) { return step.is_number() && step.number() > 0; };
  return steps && std::ranges::all_of(*steps, is_forward) &&
         fix(context, node, slot, slice_bounds(context, node, *bounds));
}

}  // namespace

std::size_t fix_targets(Context& context) {
  const Model& model = context.model;
  std::size_t count = 0;
  for (const GraphId graph : model.graphs()) {
    for (const NodeId node : model.nodes(graph)) {
      const Op op = model.op(node);
      if (op != kReshape && op != kExpand && op != kSlice) continue;
      if (!model.input(node, 0) || !model.output(node) || !onnx::find_schema(op, model.opset(graph))) continue;
      if (op == kReshape) count += fix_reshape(context, node);
      if (op == kExpand) count += fix_expand(context, node);
      if (op == kSlice) count += fix_slice(context, node, 1);
      if (op == kSlice) count += fix_slice(context, node, 2);
    }
  }
  return count;
}

}  // namespace regraft::passes
