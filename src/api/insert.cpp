// The editing calls that add a node, and so need the schemas to give numbers their types.

#include <algorithm>
#include <optional>
#include <utility>

#include "analysis/analysis.hpp"
#include "graph/require.hpp"
#include "onnx/schema.hpp"
#include "regraft/edit.hpp"
#include "regraft/traverse.hpp"
#include "support/overloaded.hpp"

namespace regraft {
namespace {

ValueId value_of(const Model& model, const Operand& operand) {
  if (const auto* node = std::get_if<NodeId>(&operand.what)) return sole_output(model, *node);
  const auto* value = std::get_if<ValueId>(&operand.what);
  if (value != nullptr && *value) require_live(model, *value);
  return value != nullptr ? *value : ValueId();
}

DType dtype_of(const Model& model, const Operand& operand) {
  if (const auto* tensor = std::get_if<Tensor>(&operand.what)) return *tensor ? tensor->dtype() : DType::Unknown;
  const ValueId value = value_of(model, operand);
  if (!value) return DType::Unknown;
  if (const Tensor tensor = stored_constant(model, value)) return tensor.dtype();
  const TensorType* declared = model.declared_type(value);
  if (declared != nullptr && declared->dtype != DType::Unknown && model.is_input(value)) return declared->dtype;
  return analysis::Analysis(model).facts(value).dtype;
}

bool is_real(const Operand& operand) {
  return std::holds_alternative<double>(operand.what) || std::holds_alternative<std::vector<double>>(operand.what);
}

DType literal_type(const Model& model, GraphId graph, const NewNode& node, std::size_t slot) {
  std::int64_t opset = model.opset(graph, node.op.domain());
  if (opset == 0) opset = model.opset(Model::main_graph(), node.op.domain());
  const onnx::Schema* schema = onnx::find_schema(node.op, opset);
  const onnx::Formal* formal = schema != nullptr ? schema->input(slot) : nullptr;
  bool real = is_real(node.inputs[slot]);
  if (formal == nullptr) return real ? DType::Float : DType::Int64;

  ValueId untyped;
  for (std::size_t other = 0; formal->type_variable && other < node.inputs.size(); ++other) {
    if (schema->input(other) == nullptr || schema->input(other)->type_variable != formal->type_variable) continue;
    if (const DType dtype = dtype_of(model, node.inputs[other]); dtype != DType::Unknown) return dtype;
    if (const ValueId value = value_of(model, node.inputs[other])) untyped = value;
    real = real || is_real(node.inputs[other]);
  }
  if (untyped) {
    fail("input {} of {} must have the type of '{}', which is unknown; give a Tensor instead of a number", slot,
         to_string(node.op), model.name(untyped));
  }
  for (const DType dtype :
       {real ? DType::Float : DType::Int64, DType::Float, DType::Int64, DType::Int32, DType::Bool}) {
    if (formal->allows(dtype)) return dtype;
  }
  fail("input {} of {} cannot be a plain number; give a Tensor", slot, to_string(node.op));
}

/// No tensor for a value or a node.
Tensor literal(const Model& model, GraphId graph, const NewNode& node, std::size_t slot) {
  const auto convert = [&](Shape shape, auto numbers) {
    const DType dtype = literal_type(model, graph, node, slot);
    const std::optional<Tensor> tensor = Tensor::from_numbers(dtype, std::move(shape), numbers);
    if (!tensor) fail("input {} of {} does not fit the type {}", slot, to_string(node.op), to_string(dtype));
    return *tensor;
  };
  return std::visit(Overloaded{[](ValueId /*value*/) { return Tensor(); }, [](NodeId /*node*/) { return Tensor(); },
                               [&](const Tensor& tensor) {
                                 if (!tensor) fail("input {} of {} is an empty Tensor", slot, to_string(node.op));
                                 return tensor;
                               },
                               [&]<class Number>(const std::vector<Number>& list) {
                                 return convert({std::ssize(list)}, std::span(list));
                               },
                               [&](const auto& number) { return convert({}, std::span(&number, 1)); }},
                    node.inputs[slot].what);
}

NodeId insert(Model& model, GraphId graph, NodeId before, NewNode node) {
  require_graph(model, graph);
  std::vector<ValueId> inputs;
  std::vector<Tensor> literals;
  for (std::size_t slot = 0; slot < node.inputs.size(); ++slot) {
    inputs.push_back(value_of(model, node.inputs[slot]));
    literals.push_back(literal(model, graph, node, slot));
  }
  const NodeId added = model.add_node(graph, before, node.op, inputs, std::move(node.attributes), node.output_count);
  for (std::size_t slot = 0; slot < literals.size(); ++slot) {
    if (literals[slot]) model.set_input(added, slot, model.add_constant(graph, literals[slot]));
  }
  return added;
}

}  // namespace

NodeId insert_before(Model& model, NodeId anchor, NewNode node) {
  require_live(model, anchor, "insert before");
  return insert(model, model.graph_of(anchor), anchor, std::move(node));
}

NodeId insert_after(Model& model, NodeId anchor, NewNode node) {
  require_live(model, anchor, "insert after");
  return insert(model, model.graph_of(anchor), model.next(anchor), std::move(node));
}

NodeId append(Model& model, GraphId graph, NewNode node) { return insert(model, graph, {}, std::move(node)); }

NodeId replace_node(Model& model, NodeId node, NewNode replacement) {
  require_live(model, node, "replace");
  for (std::size_t slot = replacement.output_count; slot < model.outputs(node).size(); ++slot) {
    const ValueId output = model.output(node, slot);
    if (output && model.is_read(output)) {
      fail("cannot replace {}: nothing stands for '{}'", describe(model, node), model.name(output));
    }
  }
  const NodeId added = insert_before(model, node, std::move(replacement));
  model.set_label(added, {.name = model.name(node), .source = model.label(node).source, .inherited = true});
  for (std::size_t slot = 0; slot < model.outputs(added).size(); ++slot) {
    if (model.output(node, slot)) model.swap_definitions(model.output(node, slot), model.output(added, slot));
  }
  model.erase(node);
  return added;
}

}  // namespace regraft
