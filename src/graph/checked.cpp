// Model's checked edits: each proves that it can be done before it changes anything.

#include <algorithm>
#include <utility>

#include "regraft/model.hpp"
#include "support/fail.hpp"

namespace regraft {

GraphId Model::add_graph(std::string_view name) {
  graphs_.push_back({.graph = {.name = keep(name)}});
  ++edits_;
  return GraphId(graphs_.size() - 1);
}

ValueId Model::add_input(GraphId graph, std::string_view name, TensorType type) {
  const ValueId value = draft_value(graph, name.empty() ? fresh_name("input") : keep(name));
  declare_type(value, std::move(type));
  attach_input(value);
  return value;
}

void Model::add_output(GraphId id, ValueId value, Source source) {
  require_available(value, id, {});
  graph(id).outputs.push_back({value, source});
  ++values_[value.index].output_count;
  ++edits_;
}

ValueId Model::add_constant(GraphId graph, Tensor tensor, std::string_view name_hint) {
  if (!tensor) fail("a constant needs a tensor");
  const ValueId value = draft_constant(graph, std::move(tensor));
  set_name(value, fresh_name(name_hint));
  attach_initializer(value);
  return value;
}

/// Throws unless `reader`, or a new node of `graph`, may read `value`.
void Model::require_available(ValueId value, GraphId graph, NodeId reader) const {
  if (!value || value.index >= value_limit() || !is_live(value)) fail("that value is not in the graph");
  NodeId position = reader;
  for (; graph != graph_of(value); graph = parent(graph)) {
    position = this->graph(graph).owner;
    const bool is_root =
        graph == main_graph() || std::ranges::find(functions, graph, &Function::body) != functions.end();
    if (!position && !is_root) return;  // A graph under construction, which is checked when it gets its owner.
    if (!position) fail("'{}' belongs to a graph that cannot be seen from there", name(value));
  }
  if (!position) return;
  const std::vector<NodeId> late = late_ancestors(position, {&value, 1});
  if (std::ranges::find(late, position) != late.end()) {
    fail("'{}' depends on {}, so reading it there would make a cycle", name(value), describe(*this, position));
  }
}

NodeId Model::add_node(GraphId graph, NodeId before, Op op, std::span<const ValueId> inputs,
                       std::vector<Attribute> attributes, std::size_t output_count) {
  if (before && (!is_live(before) || graph_of(before) != graph)) {
    fail("cannot insert before {}: it is not in that graph", describe(*this, before));
  }
  const Mark start = mark();
  std::vector<ValueId> outputs(output_count);
  std::ranges::generate(outputs, [&] { return draft_value(graph); });
  const NodeId node = draft_node(graph, op, inputs, outputs, attributes);
  try {
    for (const ValueId input : this->inputs(node)) {
      if (input) require_available(input, graph, before);
    }
    for (const ValueId captured : captures(node)) require_available(captured, graph, before);
  } catch (const Error&) {
    discard_drafts(start);
    throw;
  }
  attach(node, before);
  restore_order(node);
  return node;
}

void Model::set_input(NodeId node, std::size_t slot, ValueId value) {
  if (!is_live(node)) fail("cannot change {}: it is not in the graph", describe(*this, node));
  if (slot >= inputs(node).size()) fail("{} has no input {}", describe(*this, node), slot);
  if (value) require_available(value, graph_of(node), node);
  connect(node, slot, value);
  restore_order(node);
}

void Model::replace_uses(ValueId from, ValueId to) {
  require_available(from, graph_of(from), {});
  require_available(to, graph_of(from), {});
  if (from == to) return;
  if (is_output(from) && is_input(from)) fail("'{}' is both an input and an output of its graph", name(from));
  const NodeId maker = producer(to);
  std::vector<Use> moved;
  std::vector<Use> kept;
  for (const Use use : readers(from)) (use.node == maker ? kept : moved).push_back(use);
  for (const Use use : moved) require_available(to, graph_of(use.node), use.node);

  ValueId orphan;
  const ValueId survivor = redirect(from, to, orphan);
  for (const Use use : kept) connect(use.node, use.slot, orphan);
  if (producer(survivor)) restore_order(producer(survivor));
  for (const Use use : moved) restore_order(use.node);
}

void Model::set_attributes(NodeId node, std::vector<Attribute> attributes) {
  if (!is_live(node)) fail("cannot change {}: it is not in the graph", describe(*this, node));
  const Mark start = mark();
  const NodeId holder = draft_node(graph_of(node), op(node), {}, {}, attributes);
  try {
    for (const ValueId captured : captures(holder)) require_available(captured, graph_of(node), node);
  } catch (const Error&) {
    discard_drafts(start);
    throw;
  }
  // The draft leaves with the old attributes, and with those of the old nested graphs that the node does not keep.
  for (const GraphId body : nested_graphs(node)) graph(body).owner = holder;
  std::swap(nodes_[node.index].attributes, nodes_[holder.index].attributes);
  std::swap(nodes_[node.index].nests, nodes_[holder.index].nests);
  adopt_attributes(node);
  std::vector<ValueId> released;
  release_attributes(holder, released);
  restore_order(node);
  ++edits_;
}

void Model::declare_type(ValueId value, TensorType type) {
  note_declared_type(value, std::move(type));
  details_[value.index].redeclared = true;
}

void Model::import_opset(GraphId id, Symbol domain, std::int64_t version) {
  std::vector<OpsetImport>& imports = graph(outermost(id)).opsets;
  bool found = false;
  for (OpsetImport& entry : imports) {
    if (entry.domain != domain) continue;
    if (entry.version != version) entry = {domain, version};
    found = true;
  }
  if (!found) imports.push_back({domain, version});
  ++edits_;
}

void Model::freeze_input(ValueId value) {
  if (!is_overridable(value) || initializer(value) == nullptr) fail("'{}' is not an input with a default", name(value));
  values_[value.index].is_input = false;
  std::erase_if(graph(graph_of(value)).inputs, [&](const Port& port) { return port.value == value; });
  ++edits_;
}

}  // namespace regraft
