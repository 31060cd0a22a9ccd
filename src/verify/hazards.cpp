#include "verify/hazards.hpp"

#include <algorithm>
#include <array>

#include "analysis/analysis.hpp"
#include "verify/data.hpp"
#include "verify/instance.hpp"

namespace regraft::verify {
namespace {

const Symbol kOutputPadding("output_padding"), kStrides("strides"), kMode("mode"), kKernelShape("kernel_shape"),
    kPads("pads"), kRotaryDim("rotary_embedding_dim"), kAxes("axes"), kNoop("noop_with_empty_axes"),
    kNumOutputs("num_outputs");

/// A Conv without channels never ends, a Gemm without an inner axis forgets `beta`, a MatMul leaves its result
/// unwritten, and the others refuse or crash.
bool mishandles_empty(const Model& model, NodeId node) {
  constexpr std::string_view kOthers[] = {"Attention", "DFT", "Gemm", "MatMul", "RotaryEmbedding", "TopK"};
  const std::string_view op = model.op(node).name();
  return op.find("Conv") != std::string_view::npos || op.ends_with("Pool") || std::ranges::count(kOthers, op) != 0 ||
         model.attribute(node, kNumOutputs) != nullptr;
}

bool is_empty(const analysis::Facts& facts) {
  return facts.shape && std::ranges::count(*facts.shape, analysis::Dim(0)) != 0;
}

Shape list_attribute(const Model& model, NodeId node, Symbol name) {
  const Attribute* attribute = model.attribute(node, name);
  const Shape* list = attribute != nullptr ? std::get_if<Shape>(&attribute->value) : nullptr;
  return list != nullptr ? *list : Shape();
}

/// The standard forbids it, and neither its checker nor ONNX Runtime notices.
bool pads_beyond_stride(const Model& model, NodeId node) {
  const Shape padding = list_attribute(model, node, kOutputPadding);
  Shape strides = list_attribute(model, node, kStrides);
  strides.resize(padding.size(), 1);
  return !std::ranges::equal(padding, strides, std::less());
}

/// Each of these leaves a part of the result unwritten.
bool wraps_too_far(analysis::Analysis& analysis, NodeId node) {
  const Model& model = analysis.model();
  const Attribute* mode = model.attribute(node, kMode);
  const bool reflects = mode != nullptr && mode->value == AttributeValue(std::string("reflect"));
  if (!reflects && (mode == nullptr || mode->value != AttributeValue(std::string("wrap")))) return false;
  const Tensor widths = analysis.constant(model.input(node, 1));
  const auto &before = analysis.facts(model.input(node, 0)).shape, &after = analysis.facts(model.output(node)).shape;
  const auto at_most_doubles = [&](analysis::Dim from, analysis::Dim to) {
    return to.is_number() && to.number() <= 2 * from.number() - (reflects ? 1 : 0);
  };
  return !widths || !before || !after || !std::ranges::equal(*before, *after, at_most_doubles) ||
         std::ranges::any_of(numbers_of(widths), [](long double width) { return width < 0; });
}

bool rotates_odd_length(analysis::Analysis& analysis, NodeId node) {
  const Model& model = analysis.model();
  if (model.op(node).name() != "RotaryEmbedding") return false;
  const Attribute* part = model.attribute(node, kRotaryDim);
  const auto* length = part != nullptr ? std::get_if<std::int64_t>(&part->value) : nullptr;
  const auto& shape = analysis.facts(model.input(node, 0)).shape;
  return (length != nullptr && *length % 2 != 0) || (shape && !shape->empty() && shape->back().number() % 2 != 0);
}

bool looks_beyond_angles(analysis::Analysis& analysis, NodeId node) {
  const Model& model = analysis.model();
  const ValueId positions = model.op(node).name() == "RotaryEmbedding" ? model.input(node, 3) : ValueId();
  const Tensor* stored = positions ? model.initializer(positions) : nullptr;
  if (stored == nullptr || !is_arithmetic(stored->dtype())) return false;
  const auto& table = analysis.facts(model.input(node, 1)).shape;
  const std::int64_t rows = table && !table->empty() ? table->front().number() : 0;
  return std::ranges::any_of(numbers_of(*stored), [&](long double row) { return row < 0 || row >= rows; });
}

bool transforms_no_signal(analysis::Analysis& analysis, NodeId node) {
  if (analysis.model().op(node).name() != "DFT") return false;
  const auto& shape = analysis.facts(analysis.model().input(node, 0)).shape;
  return !shape || shape->size() < 3 || shape->back().number() > 2;
}

/// ONNX Runtime runs these, and makes up what is missing.
bool has_misfit_inputs(analysis::Analysis& analysis, NodeId node) {
  const Model& model = analysis.model();
  if (analysis.facts(model.output(node)).invalid) return true;
  const auto& first = analysis.facts(model.input(node, 0)).shape;
  if (!first || first->empty()) return false;
  if (model.op(node).name() == "Attention") {
    return std::ranges::any_of(std::array{1, 2}, [&](std::size_t slot) {
      const auto& other = analysis.facts(model.input(node, slot)).shape;
      return other && !other->empty() && analysis.dims().equal(other->front(), first->front()) == false;
    });
  }
  const Shape window = list_attribute(model, node, kKernelShape);
  if (!model.op(node).name().ends_with("Pool") || window.size() + 2 != first->size()) return false;
  Shape pads = list_attribute(model, node, kPads);
  pads.resize(2 * window.size());
  for (std::size_t axis = 0; axis < window.size(); ++axis) {
    const analysis::Dim size = (*first)[axis + 2];
    if (size.is_number() && size.number() + pads[axis] + pads[axis + window.size()] < window[axis]) return true;
  }
  return false;
}

/// ONNX Runtime then reduces other axes than it was told to.
bool reduces_empty_oddly(analysis::Analysis& analysis, NodeId node) {
  const Model& model = analysis.model();
  if (!model.op(node).name().starts_with("Reduce") || !is_empty(analysis.facts(model.input(node, 0)))) return false;
  const Tensor axes = analysis.constant(model.input(node, 1));
  const auto is_negative = [](auto axis) { return axis < 0; };
  return model.attribute(node, kNoop) != nullptr ||
         std::ranges::any_of(list_attribute(model, node, kAxes), is_negative) ||
         (axes && std::ranges::any_of(numbers_of(axes), is_negative));
}

bool divides_by_zero(analysis::Analysis& analysis, NodeId node) {
  const ValueId divisor = analysis.model().input(node, 1);
  if (!is_integer_division(analysis.model().op(node), analysis.facts(divisor).dtype)) return false;
  const Tensor* stored = analysis.model().initializer(divisor);
  const Tensor known = stored != nullptr ? *stored : analysis.constant(divisor);
  return known && is_arithmetic(known.dtype()) && std::ranges::count(numbers_of(known), 0) != 0;
}

}  // namespace

Model with_fixed_shapes(Model model, const std::map<ValueId, Shape>& shapes) {
  for (const auto& [input, shape] : shapes)
    model.declare_type(input, fixed_type(model.declared_type(input)->dtype, shape));
  return model;
}

bool has_empty_hazard(const Model& model) {
  analysis::Analysis analysis(model);
  return std::ranges::any_of(model.nodes(kMain), [&](NodeId node) {
    return mishandles_empty(model, node) &&
           std::ranges::any_of(model.inputs(node), [&](ValueId input) { return is_empty(analysis.facts(input)); });
  });
}

bool orders_int64(const Model& model) {
  constexpr std::string_view kOrdering[] = {"Clip", "Max", "Min", "ReduceMax", "ReduceMin", "Relu", "Sign"};
  analysis::Analysis analysis(model);
  return std::ranges::any_of(model.nodes(kMain), [&](NodeId node) {
    return std::ranges::count(kOrdering, model.op(node).name()) != 0 &&
           analysis.facts(model.output(node)).dtype == DType::Int64;
  });
}

std::optional<std::string> find_hazard(const Model& model) {
  if (has_empty_hazard(model)) return "ONNX Runtime cannot be trusted with this operator on an empty tensor";
  analysis::Analysis analysis(model);
  for (const NodeId node : model.nodes(kMain)) {
    if (pads_beyond_stride(model, node)) return "an output_padding is not less than its stride";
    if (wraps_too_far(analysis, node)) return "a Pad wraps or reflects more than once";
    if (rotates_odd_length(analysis, node)) return "a RotaryEmbedding turns an odd number of elements";
    if (transforms_no_signal(analysis, node)) return "the input of a DFT is neither real nor complex";
    if (has_misfit_inputs(analysis, node)) return "the inputs of a node do not fit it";
    if (looks_beyond_angles(analysis, node)) return "a position lies outside a RotaryEmbedding's tables";
    if (reduces_empty_oddly(analysis, node)) return "ONNX Runtime mistakes the axes of an empty reduction";
    if (divides_by_zero(analysis, node)) return "an integer is divided by zero";
  }
  return std::nullopt;
}

}  // namespace regraft::verify
