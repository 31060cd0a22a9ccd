#include "passes/pass.hpp"

#include <algorithm>

#include "graph/lists.hpp"

namespace regraft::passes {

void Context::replace(ValueId from, ValueId to) {
  std::vector<NodeId> readers;
  if (analysis.has_facts(from) && analysis.facts(from) != analysis.facts(to)) {
    for (const Use use : model.readers(from)) readers.push_back(use.node);
  }
  ValueId orphan;
  const ValueId survivor = model.redirect(from, to, orphan);
  std::vector<ValueId> changed;
  if (survivor == from) {
    if (const NodeId maker = model.producer(from)) {
      analysis.node_changed(maker, changed);
    } else {
      analysis.became_constant(from, changed);
    }
  }
  for (const NodeId reader : readers) analysis.node_changed(reader, changed);
}

bool Context::can_replace(ValueId from, ValueId to) {
  constexpr std::int64_t kIdentityTakesAll = 16;
  return !model.needs_identity(from, to) || model.opset(model.graph_of(from)) >= kIdentityTakesAll ||
         analysis.facts(to).dtype != DType::Unknown;
}

void Context::replace_node(NodeId node, std::vector<ValueId> values) {
  for (std::size_t slot = 0; slot < values.size(); ++slot) {
    const ValueId output = model.output(node, slot);
    if (!output || !model.is_read(output)) continue;
    const ValueId value = values[slot];
    const bool takes_over = model.is_output(output) && !model.needs_identity(output, value);
    replace(output, value);
    if (takes_over) std::ranges::replace(values, value, output);
  }
  model.erase(node);
}

void Context::replace_node(NodeId node, NodeId other) {
  replace_node(node, std::vector(model.outputs(other).begin(), model.outputs(other).end()));
}

void Context::set_input(NodeId node, std::size_t slot, ValueId value) {
  model.connect(node, slot, value);
  std::vector<ValueId> changed;
  analysis.node_changed(node, changed);
}

NodeId Context::rebuild(NodeId node, std::span<const ValueId> inputs, std::span<const ValueId> kept) {
  std::vector<ValueId> outputs;
  for (const ValueId output : kept) outputs.push_back(output ? model.draft_value(model.graph_of(node)) : ValueId());
  std::vector<Attribute> attributes(model.attributes(node).begin(), model.attributes(node).end());
  const NodeId successor = model.draft_node(model.graph_of(node), model.op(node), inputs, outputs, attributes);
  model.set_label(successor, model.label(node));
  model.attach(successor, node);
  for (std::size_t slot = 0; slot < kept.size(); ++slot) {
    if (kept[slot]) model.swap_definitions(kept[slot], outputs[slot]);
  }
  model.erase(node);
  std::vector<ValueId> changed;
  analysis.node_changed(successor, changed);
  return successor;
}

bool is_any_output_read(const Model& model, NodeId node) {
  return std::ranges::any_of(model.outputs(node), [&](ValueId output) { return output && model.is_read(output); });
}

std::vector<NodeId> reversed_nodes(const Model& model, GraphId graph) {
  std::vector<NodeId> nodes = node_list(model, graph);
  std::ranges::reverse(nodes);
  return nodes;
}

}  // namespace regraft::passes
