// Model's checked edits: each proves that it can be done before it changes anything.

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "graph/require.hpp"
#include "regraft/model.hpp"
#include "regraft/traverse.hpp"
#include "support/fail.hpp"

namespace regraft {
namespace {

bool is_root(const Model& model, GraphId graph) {
  return graph == Model::main_graph() || model.function_with_body(graph) != nullptr;
}

bool encloses(const Model& model, GraphId outer, GraphId inner) {
  while (inner && inner != outer) inner = model.parent(inner);
  return static_cast<bool>(inner);
}

/// Throws unless the graphs among the attributes of `draft` can become its own. Those of `predecessor` can.
void require_free_graphs(const Model& model, NodeId draft, NodeId predecessor) {
  if (!model.has_nested_graphs(draft)) return;
  std::unordered_set<GraphId> seen;
  for (const GraphId body : model.nested_graphs(draft)) {
    require_graph(model, body);
    const NodeId owner = model.graph(body).owner;
    const bool is_taken = owner ? owner != predecessor : is_root(model, body);
    if (is_taken || encloses(model, body, model.graph_of(draft)) || !seen.insert(body).second) {
      fail("the graph '{}' is in use already; clone it", model.graph(body).name);
    }
  }
}

/// The nodes with a nested graph that gives `value`, an outer one, as its output. Such a node is not a reader.
std::vector<NodeId> passers_of(const Model& model, ValueId value) {
  std::vector<NodeId> passers;
  for (std::size_t index = 0; index < model.graph_limit(); ++index) {
    const Graph& graph = model.graph(GraphId(index));
    if (!graph.owner || GraphId(index) == model.graph_of(value)) continue;
    if (std::ranges::find(graph.outputs, value, &Port::value) != graph.outputs.end()) passers.push_back(graph.owner);
  }
  return passers;
}

}  // namespace

GraphId Model::add_graph(std::string_view name) {
  graphs_.push_back({.graph = {.name = keep(name)}});
  ++edits_;
  return GraphId(graphs_.size() - 1);
}

ValueId Model::add_input(GraphId graph, std::string_view name, const TensorType& type) {
  require_graph(*this, graph);
  for (std::size_t index = 0; !name.empty() && index < value_limit(); ++index) {
    const ValueId other(index);
    if (this->name(other) != name || !is_live(other)) continue;
    if (encloses(*this, graph, graph_of(other)) || encloses(*this, graph_of(other), graph)) {
      fail("the name '{}' is in use already", name);
    }
  }
  const ValueId value = draft_value(graph, name.empty() ? fresh_name("input") : keep(name));
  declare_type(value, type);
  attach_input(value);
  return value;
}

void Model::add_output(GraphId id, ValueId value, Source source) {
  require_graph(*this, id);
  require_available(value, id, {});
  graph(id).outputs.push_back({value, source});
  ++values_[value.index].output_count;
  if (graph_of(value) != id && graph(id).owner) restore_order(graph(id).owner);
  ++edits_;
}

ValueId Model::add_constant(GraphId graph, Tensor tensor, std::string_view name_hint) {
  require_graph(*this, graph);
  if (!tensor) fail("a constant needs a tensor");
  const ValueId value = draft_constant(graph, std::move(tensor));
  set_name(value, fresh_name(name_hint));
  attach_initializer(value);
  return value;
}

/// Throws unless `reader`, or a new node of `graph`, may read `value`.
void Model::require_available(ValueId value, GraphId graph, NodeId reader) const {
  require_live(*this, value);
  NodeId position = reader;
  for (; graph != graph_of(value); graph = parent(graph)) {
    position = this->graph(graph).owner;
    // A graph under construction is checked when it gets its owner.
    if (!position && !is_root(*this, graph)) return;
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
  require_graph(*this, graph);
  if (!op) fail("a node needs an operator");
  if (before) require_live(*this, before, "insert before");
  if (before && graph_of(before) != graph)
    fail("cannot insert before {}: it is in another graph", describe(*this, before));
  const Mark start = mark();
  std::vector<ValueId> outputs(output_count);
  std::ranges::generate(outputs, [&] { return draft_value(graph); });
  const NodeId node = draft_node(graph, op, inputs, outputs, attributes);
  try {
    require_free_graphs(*this, node, {});
    const std::vector<ValueId> needed = values_read(*this, node);
    for (const ValueId value : needed) require_available(value, graph, {});
    // One search serves all the values. Only a refusal has to find out which of them is at fault.
    if (before && std::ranges::count(late_ancestors(before, needed), before) != 0) {
      for (const ValueId value : needed) require_available(value, graph, before);
    }
  } catch (const Error&) {
    discard_drafts(start);
    throw;
  }
  attach(node, before);
  restore_order(node);
  return node;
}

void Model::set_input(NodeId node, std::size_t slot, ValueId value) {
  require_live(*this, node, "change");
  if (slot >= inputs(node).size()) fail("{} has no input {}", describe(*this, node), slot);
  if (value) require_available(value, graph_of(node), node);
  connect(node, slot, value);
  restore_order(node);
}

void Model::replace_uses(ValueId from, ValueId to) {
  require_live(*this, from);
  require_available(to, graph_of(from), {});
  if (from == to) return;
  if (is_output(from) && is_input(from)) fail("'{}' is both an input and an output of its graph", name(from));
  std::vector<Use> kept;
  std::vector<NodeId> moved;
  if (is_output(from) &&
      std::ranges::count(graph(graph_of(from)).outputs, from, &Port::value) != values_[from.index].output_count) {
    moved = passers_of(*this, from);
  }
  for (const Use use : readers(from)) {
    if (producer(to) && ancestor_in(use.node, graph_of(to)) == producer(to)) {
      kept.push_back(use);
    } else {
      moved.push_back(use.node);
    }
  }
  // Whatever `to` needs of the readers is found by one search, back to the first of them.
  std::unordered_set<NodeId> positions;
  NodeId first;
  for (const NodeId reader : moved) {
    const NodeId position = ancestor_in(reader, graph_of(to));
    if (position && positions.insert(position).second && (!first || precedes(position, first))) first = position;
  }
  for (const NodeId needed : first ? late_ancestors(first, {&to, 1}) : std::vector<NodeId>()) {
    if (positions.contains(needed)) require_available(to, graph_of(to), needed);
  }

  ValueId orphan;
  const ValueId survivor = redirect(from, to, orphan);
  for (const Use use : kept) connect(use.node, use.slot, orphan);
  if (producer(survivor)) restore_order(producer(survivor));
  for (const NodeId reader : moved) restore_order(reader);
}

void Model::set_attributes(NodeId node, std::vector<Attribute> attributes) {
  require_live(*this, node, "change");
  const Mark start = mark();
  const NodeId holder = draft_node(graph_of(node), op(node), {}, {}, attributes);
  try {
    require_free_graphs(*this, holder, node);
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

void Model::declare_type(ValueId value, const TensorType& type) {
  note_declared_type(value, type);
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
  require_live(*this, value);
  if (!is_overridable(value) || initializer(value) == nullptr) fail("'{}' is not an input with a default", name(value));
  values_[value.index].is_input = false;
  std::erase_if(graph(graph_of(value)).inputs, [&](const Port& port) { return port.value == value; });
  ++edits_;
}

}  // namespace regraft
