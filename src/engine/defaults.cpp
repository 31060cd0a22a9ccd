#include "engine/defaults.hpp"

#include <algorithm>
#include <ranges>

#include "engine/compare.hpp"
#include "engine/convert.hpp"
#include "engine/settings.hpp"

namespace regraft::engine {
namespace {

const Symbol kKernelShape("kernel_shape"), kAutoPad("auto_pad"), kOutputShape("output_shape"), kStarts("starts"),
    kAxis("axis"), kNoop("noop_with_empty_axes");
const Op kQLinearConv("QLinearConv");

using Compute = Datum (*)(Context&, NodeId);

const analysis::Dims* input_shape(Context& context, NodeId node, std::size_t slot = 0) {
  const ValueId input = context.model.input(node, slot);
  return input && context.facts(input).shape ? &*context.facts(input).shape : nullptr;
}

Datum rank_unknown(Context& context, NodeId node) {
  return context.unknown("the default depends on the input of {}, whose rank is unknown", node);
}

Datum count_up(Context& context, std::size_t count) {
  return context.list(std::views::iota(std::size_t{0}, count), integer);
}

Datum repeated(Context& context, std::size_t count, const Datum& item) {
  const std::span<Datum> items = context.allocate(count);
  std::ranges::fill(items, item);
  return as_list(items);
}

Datum kernel_of_weight(Context& context, NodeId node) {
  const analysis::Dims* shape = input_shape(context, node, context.model.op(node) == kQLinearConv ? 3 : 1);
  if (shape == nullptr || shape->size() < 2) return rank_unknown(context, node);
  return dims_to_list(context, std::span(*shape).subspan(2));
}

template <int kNumber, int kPerAxis = 1>
Datum per_spatial_axis(Context& context, NodeId node) {
  const Datum kernel = read_setting(context, node, kKernelShape);
  if (!kernel.is<List>()) return kernel;
  return repeated(context, std::size_t{kernel.as<List>()->count} * kPerAxis, integer(kNumber));
}

Datum no_padding(Context& context, NodeId node) {
  const bool explicit_pads =
      equal(context, read_setting(context, node, kAutoPad), std::string_view("NOTSET")) == true &&
      context.model.attribute(node, kOutputShape) == nullptr;
  return explicit_pads ? per_spatial_axis<0, 2>(context, node) : Datum(None{});
}

Datum all_axes(Context& context, NodeId node) {
  const analysis::Dims* shape = input_shape(context, node);
  return shape != nullptr ? count_up(context, shape->size()) : rank_unknown(context, node);
}

Datum reversed_axes(Context& context, NodeId node) {
  const Datum axes = all_axes(context, node);
  return axes.is<List>() ? context.list(axes.as<List>()->items() | std::views::reverse, std::identity()) : axes;
}

Datum reduced_axes(Context& context, NodeId node) {
  const std::optional<bool> noop = truth(context, read_setting(context, node, kNoop));
  if (!noop) return Unknown{"noop_with_empty_axes is unknown"};
  return *noop ? List{} : all_axes(context, node);
}

Datum unit_axes(Context& context, NodeId node) {
  const analysis::Dims* shape = input_shape(context, node);
  if (shape == nullptr) return rank_unknown(context, node);
  std::vector<Datum> axes;
  for (std::size_t axis = 0; axis < shape->size(); ++axis) {
    const std::optional<bool> unit = context.analysis.dims().equal((*shape)[axis], 1);
    if (!unit) return context.unknown("axis {} may or may not be 1", axis);
    if (*unit) axes.push_back(integer(axis));
  }
  return context.list(axes);
}

Datum sliced_axes(Context& context, NodeId node) {
  const analysis::Dims* shape = input_shape(context, node, 1);
  if (shape != nullptr && shape->size() == 1 && shape->front().is_number()) {
    return count_up(context, shape->front().number());
  }
  const Datum starts = read_setting(context, node, kStarts);
  return starts.is<List>() ? count_up(context, starts.as<List>()->count) : starts;
}

Datum unit_steps(Context& context, NodeId node) {
  const Datum axes = sliced_axes(context, node);
  return axes.is<List>() ? repeated(context, axes.as<List>()->count, integer(1)) : axes;
}

Datum equal_parts(Context& context, NodeId node) {
  const analysis::Dims* shape = input_shape(context, node);
  const std::optional<std::int64_t> axis = to_integer(read_setting(context, node, kAxis));
  if (shape == nullptr || !axis || *axis < 0 || *axis >= std::ssize(*shape)) return rank_unknown(context, node);
  const std::int64_t parts = std::ssize(context.model.outputs(node));
  if (!(*shape)[*axis].is_number() || parts == 0)
    return Unknown{"the length of the axis is known only when the model runs"};
  const std::int64_t length = (*shape)[*axis].number();
  const std::int64_t part = length / parts + (length % parts != 0 ? 1 : 0);
  return context.list(std::views::iota(std::int64_t{0}, parts),
                      [&](std::int64_t i) { return integer(std::clamp<std::int64_t>(length - i * part, 0, part)); });
}

Datum output_count(Context& context, NodeId node) { return integer(std::ssize(context.model.outputs(node))); }

Datum input_rank(Context& context, NodeId node) {
  const analysis::Dims* shape = input_shape(context, node);
  return shape != nullptr ? integer(std::ssize(*shape)) : rank_unknown(context, node);
}

Datum zero(Context& /*context*/, NodeId /*node*/) { return integer(0); }

Datum unlimited(Context& /*context*/, NodeId /*node*/) { return None{}; }

bool is_convolution(std::string_view op) { return op.find("Conv") != std::string_view::npos; }
bool has_window(std::string_view op) { return is_convolution(op) || op.ends_with("Pool") || op == "MaxUnpool"; }

Compute find_default(Op op, Symbol setting) {
  if (op.domain()) return nullptr;
  const std::string_view name = setting.text();
  const std::string_view type = op.name();
  if (name == "axes") {
    if (is_reduction(op)) return reduced_axes;
    return type == "Squeeze" ? unit_axes : type == "Slice" ? sliced_axes : type == "Pad" ? all_axes : nullptr;
  }
  if (has_window(type)) {
    if (name == "strides" || name == "dilations") return per_spatial_axis<1>;
    if (name == "output_padding") return per_spatial_axis<0>;
    if (name == "pads") return no_padding;
    return name == "kernel_shape" && is_convolution(type) ? kernel_of_weight : nullptr;
  }
  if (type == "Split") return name == "split" ? equal_parts : name == "num_outputs" ? output_count : nullptr;
  if (type == "Transpose" && name == "perm") return reversed_axes;
  if (type == "Slice" && name == "steps") return unit_steps;
  if (type == "Pad" && (name == "constant_value" || name == "value")) return zero;
  if (type == "Shape" && name == "end") return input_rank;
  return type == "Clip" ? unlimited : nullptr;
}

}  // namespace

bool is_reduction(Op op) { return !op.domain() && op.name().starts_with("Reduce"); }

bool has_computed_default(Op op, Symbol name) { return find_default(op, name) != nullptr; }

Datum computed_default(Context& context, NodeId node, Symbol name) {
  return find_default(context.model.op(node), name)(context, node);
}

}  // namespace regraft::engine
