// Turning captured values into parameters.

#include <algorithm>
#include <unordered_map>

#include "graph/copier.hpp"
#include "graph/require.hpp"
#include "regraft/clone.hpp"
#include "regraft/traverse.hpp"

namespace regraft {
namespace {

const Op kIdentity("Identity");
const Op kLoop("Loop");
const Op kScan("Scan");
const Symbol kScanInputCount("num_scan_inputs");

/// Where a node and its body list the values that follow the carried ones.
struct CarriedEnd {
  std::size_t input, body_output, output;
};

std::optional<CarriedEnd> carried_end(const Model& model, NodeId node) {
  const std::vector<GraphId> bodies = model.nested_graphs(node);
  if (bodies.size() != 1) return std::nullopt;
  const Graph& body = model.graph(bodies.front());
  std::optional<CarriedEnd> end;
  if (const std::size_t inputs = body.inputs.size(); model.op(node) == kLoop && inputs >= 2) {
    end = {inputs, inputs - 1, inputs - 2};
  } else if (model.op(node) == kScan && model.opset(bodies.front()) >= 9) {
    const Attribute* attribute = model.attribute(node, kScanInputCount);
    const auto* scanned = attribute != nullptr ? std::get_if<std::int64_t>(&attribute->value) : nullptr;
    if (scanned != nullptr) end = {inputs - *scanned, inputs - *scanned, inputs - *scanned};
  }
  return end && end->input <= body.inputs.size() && end->body_output <= body.outputs.size() ? end : std::nullopt;
}

void lift_inside(Model& model, GraphId graph) {
  for (const NodeId node : node_list(model, graph)) {
    if (model.has_nested_graphs(node)) lift_captures(model, node);
  }
}

/// Gives `graph` an input, from `slot` on, for each outer value, and makes all that is inside read those.
std::vector<Port> add_parameters(Model& model, GraphId graph, std::span<const ValueId> captured, std::size_t slot) {
  std::unordered_map<ValueId, ValueId> parameter_of;
  std::vector<Port> added;
  for (const ValueId value : captured) {
    added.push_back({parameter_of[value] = model.draft_value(graph, model.fresh_name(model.name(value)))});
    const TensorType* type = model.declared_type(value);
    if (type != nullptr && type->dtype != DType::Unknown) model.declare_type(added.back().value, {type->dtype});
  }
  std::vector<Port> inputs = model.graph(graph).inputs;
  inputs.insert(inputs.begin() + slot, added.begin(), added.end());
  model.set_ports(graph, std::move(inputs), model.graph(graph).outputs);

  const auto inner = [&](ValueId value) { return parameter_of.contains(value) ? parameter_of[value] : value; };
  std::vector<GraphId> graphs{graph};
  for (const NodeId node : with_nested_nodes(model, node_list(model, graph))) {
    for (std::size_t i = 0; i < model.inputs(node).size(); ++i) {
      if (parameter_of.contains(model.input(node, i))) model.connect(node, i, inner(model.input(node, i)));
    }
    std::ranges::copy(model.nested_graphs(node), std::back_inserter(graphs));
  }
  for (const GraphId each : graphs) {
    std::vector<Port> outputs = model.graph(each).outputs;
    for (Port& port : outputs) port.value = inner(port.value);
    model.set_ports(each, model.graph(each).inputs, std::move(outputs));
  }
  return added;
}

/// Puts in the place of `node` one with more carried values.
NodeId widen(Model& model, NodeId node, CarriedEnd end, std::span<const ValueId> captured) {
  const GraphId graph = model.graph_of(node);
  std::vector<ValueId> inputs(model.inputs(node).begin(), model.inputs(node).end());
  inputs.resize(std::max(inputs.size(), end.input));
  inputs.insert(inputs.begin() + end.input, captured.begin(), captured.end());
  std::vector<ValueId> outputs(std::max(model.outputs(node).size(), end.output) + captured.size());
  std::ranges::generate(outputs, [&] { return model.draft_value(graph); });
  std::vector<Attribute> attributes(model.attributes(node).begin(), model.attributes(node).end());
  const NodeId wider = model.draft_node(graph, model.op(node), inputs, outputs, attributes);
  model.set_label(wider, model.label(node));
  model.attach(wider, node);
  for (std::size_t slot = 0; slot < model.outputs(node).size(); ++slot) {
    const ValueId successor = outputs[slot < end.output ? slot : slot + captured.size()];
    if (model.output(node, slot)) model.swap_definitions(model.output(node, slot), successor);
  }
  model.erase(node);
  return wider;
}

}  // namespace

std::vector<ValueId> lift_captures(Model& model, GraphId graph) {
  require_graph(model, graph);
  if (model.graph(graph).owner) fail("'{}' belongs to a node; lift the captures of that node", model.graph(graph).name);
  lift_inside(model, graph);
  std::vector<ValueId> captured = free_values(model, node_list(model, graph));
  for (const Port& port : model.graph(graph).outputs) {
    if (std::ranges::find(captured, port.value) == captured.end()) captured.push_back(port.value);
  }
  std::erase_if(captured, [&](ValueId value) { return model.graph_of(value) == graph; });
  add_parameters(model, graph, captured, model.graph(graph).inputs.size());
  return captured;
}

NodeId lift_captures(Model& model, NodeId node) {
  require_live(model, node, "lift the captures of");
  const std::vector<GraphId> bodies = model.nested_graphs(node);
  for (const GraphId body : bodies) lift_inside(model, body);
  const std::vector<ValueId> captured = model.captures(node);
  const std::optional<CarriedEnd> end = carried_end(model, node);
  if (captured.empty() || !end) return node;

  const GraphId body = bodies.front();
  std::vector<Port> passed = add_parameters(model, body, captured, end->input);
  for (Port& port : passed) port.value = model.output(model.add_node(body, {}, kIdentity, {&port.value, 1}));
  std::vector<Port> outputs = model.graph(body).outputs;
  outputs.insert(outputs.begin() + end->body_output, passed.begin(), passed.end());
  model.set_ports(body, model.graph(body).inputs, std::move(outputs));
  return widen(model, node, *end, captured);
}

}  // namespace regraft
