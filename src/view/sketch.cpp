#include "view/sketch.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <unordered_map>

#include "graph/spelling.hpp"
#include "onnx/schema.hpp"
#include "regraft/traverse.hpp"
#include "support/overloaded.hpp"

namespace regraft::view {
namespace {

constexpr std::int64_t kMostElements = 6;
constexpr std::size_t kMostItems = 16;

std::string show(const Tensor& tensor) {
  if (tensor.size() > kMostElements || tensor.shape().size() > 1 || !is_arithmetic(tensor.dtype())) {
    return show_type(tensor);
  }
  std::vector<std::string> elements;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    elements.push_back(is_floating(tensor.dtype()) ? fmt::format("{:.6g}", tensor.real_at(i))
                                                   : fmt::to_string(tensor.integer_at(i)));
  }
  return tensor.shape().empty() ? elements.front() : fmt::format("[{}]", fmt::join(elements, ","));
}

template <class Item>
std::string show_list(const std::vector<Item>& items) {
  return items.size() > kMostItems ? fmt::format("{} items", items.size()) : fmt::format("[{}]", fmt::join(items, ","));
}

std::string show(const Model& model, const AttributeValue& value) {
  return std::visit(
      Overloaded{
          [](std::int64_t number) { return fmt::to_string(number); },
          [](float number) { return fmt::to_string(number); },
          [](const std::string& text) { return fmt::format("{:?}", text); },
          [](const Tensor& tensor) { return show(tensor); },
          [](const std::vector<Tensor>& tensors) { return fmt::format("{} tensors", tensors.size()); },
          [&](GraphId graph) { return fmt::format("graph of {} nodes", std::ranges::distance(model.nodes(graph))); },
          [](const std::vector<GraphId>& graphs) { return fmt::format("{} graphs", graphs.size()); },
          [](const AttributeReference& reference) { return fmt::format("@{}", reference.name.text()); },
          [](const OpaqueAttribute& /*opaque*/) { return std::string("..."); },
          [](const auto& items) { return show_list(items); }},
      value);
}

/// The schema's name for an input, or else its position.
std::string input_name(const Model& model, NodeId node, std::size_t slot) {
  const Op op = model.op(node);
  const onnx::Schema* schema = onnx::find_schema(op, model.opset(model.graph_of(node), op.domain()));
  const onnx::Formal* formal = schema != nullptr ? schema->input(slot) : nullptr;
  return formal != nullptr && formal->arity != onnx::Arity::Variadic ? std::string(formal->name.text())
                                                                     : fmt::format("#{}", slot);
}

}  // namespace

bool holds_constant(const Model& model, NodeId node) {
  return model.inputs(node).empty() && model.output(node) && stored_constant(model, model.output(node));
}

std::string_view display_name(const Model& model, NodeId node) {
  return model.name(node).empty() && model.output(node) ? model.name(model.output(node)) : model.name(node);
}

Box Sketcher::operator_box(NodeId node) const {
  Box box{.title = to_string(model_.op(node)), .name = std::string(display_name(model_, node))};
  for (std::size_t slot = 0; slot < model_.inputs(node).size(); ++slot) {
    const ValueId input = model_.input(node, slot);
    if (const Tensor constant = input ? stored_constant(model_, input) : Tensor()) {
      box.lines.push_back(fmt::format("{} = {}", input_name(model_, node, slot), show(constant)));
      box.keywords.emplace_back(model_.name(input));
    }
  }
  for (const Attribute& attribute : model_.attributes(node)) {
    const auto* number = std::get_if<std::int64_t>(&attribute.value);
    const bool is_type = number != nullptr && box.title == "Cast" && attribute.name.text() == "to";
    box.lines.push_back(fmt::format(
        "{} = {}", attribute.name.text(),
        is_type ? to_string(static_cast<DType>(*number)) : std::string_view(show(model_, attribute.value))));
  }
  for (const ValueId output : model_.outputs(node)) {
    if (output) box.keywords.emplace_back(model_.name(output));
  }
  return box;
}

Box Sketcher::value_box(Box::Kind kind, ValueId value) {
  const Tensor constant = stored_constant(model_, value);
  return {.kind = kind,
          .title = std::string(model_.name(value)),
          .lines = {constant ? "= " + show(constant) : analysis_.to_string(analysis_.facts(value))}};
}

Sketch Sketcher::sketch(std::span<const NodeId> nodes, std::span<const ValueId> results) {
  Sketch sketch;
  std::unordered_map<ValueId, std::size_t> source;
  const auto source_of = [&](ValueId value) {
    const auto [found, is_new] = source.emplace(value, sketch.boxes.size());
    if (is_new) sketch.add(value_box(Box::Kind::Input, value));
    return found->second;
  };
  for (const NodeId node : nodes) {
    if (holds_constant(model_, node)) continue;
    const std::size_t box = sketch.add(operator_box(node));
    const std::span<const ValueId> inputs = model_.inputs(node);
    const auto varies = [&](ValueId value) { return value && !stored_constant(model_, value); };
    const bool order_matters = !onnx::is_commutative(model_.op(node)) && std::ranges::count_if(inputs, varies) > 1;
    for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
      if (!varies(inputs[slot])) continue;
      sketch.arrows.push_back({source_of(inputs[slot]), box, order_matters ? input_name(model_, node, slot) : ""});
    }
    for (const ValueId value : model_.captures(node)) {
      if (varies(value)) sketch.arrows.push_back({source_of(value), box, "inside"});
    }
    for (const ValueId output : model_.outputs(node)) source.emplace(output, box);
  }
  for (const ValueId result : results) {
    const std::size_t box = sketch.add(value_box(Box::Kind::Output, result));
    if (!stored_constant(model_, result)) sketch.arrows.push_back({source_of(result), box});
  }
  return sketch;
}

}  // namespace regraft::view
