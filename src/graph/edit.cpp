// The editing calls that need no schema.

#include "regraft/edit.hpp"

#include <algorithm>
#include <unordered_set>

#include "graph/copier.hpp"
#include "graph/require.hpp"
#include "regraft/traverse.hpp"
#include "support/text.hpp"

namespace regraft {
namespace {

std::vector<NodeId> users_of(const Model& model, std::span<const ValueId> values) {
  std::vector<NodeId> found;
  for (const ValueId value : values) {
    if (!value) continue;
    for (const Use use : model.readers(value)) {
      if (const NodeId user = model.ancestor_in(use.node, model.graph_of(value))) found.push_back(user);
    }
  }
  return in_execution_order(model, found);
}

template <class Item>
Item find_named(const Model& model, const std::vector<Item>& items, std::string_view kind, std::string_view name) {
  std::vector<std::string_view> names;
  for (const Item item : items) {
    if (!item || model.name(item).empty()) continue;
    if (model.name(item) == name) return item;
    names.push_back(model.name(item));
  }
  const std::string hint = suggestion(name, names);
  fail("the model has no {} named '{}'{}{}", kind, name, hint.empty() ? "" : "; ", hint);
}

}  // namespace

void set_input(Model& model, NodeId node, std::size_t slot, NodeId producer) {
  model.set_input(node, slot, sole_output(model, producer));
}

std::vector<ValueId> replace_node(Model& model, NodeId node, std::span<const ValueId> values) {
  require_live(model, node, "replace");
  const std::vector<ValueId> outputs(model.outputs(node).begin(), model.outputs(node).end());
  std::vector<ValueId> standing(values.begin(), values.end());
  if (standing.size() > outputs.size()) {
    fail("cannot replace {}: it has {} outputs, not {}", describe(model, node), outputs.size(), standing.size());
  }
  for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
    if (outputs[slot] && model.is_read(outputs[slot]) && (slot >= standing.size() || !standing[slot])) {
      fail("cannot replace {}: nothing stands for '{}'", describe(model, node), model.name(outputs[slot]));
    }
  }
  make_available(model, {model.graph_of(node), node}, standing);
  for (std::size_t slot = 0; slot < standing.size(); ++slot) {
    const ValueId value = standing[slot];
    if (!value || !outputs[slot]) continue;
    model.replace_uses(outputs[slot], value);
    if (model.producer(value) == node) std::ranges::replace(standing, value, outputs[slot]);
    if (model.producer(outputs[slot]) != node) standing[slot] = outputs[slot];
  }
  model.erase(node);
  return standing;
}

std::vector<ValueId> replace_node(Model& model, NodeId node, NodeId replacement) {
  require_live(model, node, "replace");
  require_live(model, replacement, "read");
  const std::span<const ValueId> values = model.outputs(replacement);
  return replace_node(model, node, values.first(std::min(values.size(), model.outputs(node).size())));
}

std::vector<NodeId> input_nodes(const Model& model, NodeId node) {
  require_live(model, node, "ask about");
  std::vector<NodeId> found;
  std::unordered_set<NodeId> seen;
  for (const ValueId value : values_read(model, node)) {
    if (const NodeId maker = model.producer(value); maker && seen.insert(maker).second) found.push_back(maker);
  }
  return found;
}

std::vector<NodeId> users(const Model& model, ValueId value) {
  require_live(model, value);
  return users_of(model, {&value, 1});
}

std::vector<NodeId> users(const Model& model, NodeId node) {
  require_live(model, node, "ask about");
  return users_of(model, model.outputs(node));
}

NodeId node_named(const Model& model, std::string_view name) {
  std::vector<NodeId> nodes;
  for (const GraphId graph : model.graphs()) std::ranges::copy(node_list(model, graph), std::back_inserter(nodes));
  return find_named(model, nodes, "node", name);
}

ValueId value_named(const Model& model, std::string_view name) {
  std::vector<ValueId> values;
  for (const GraphId graph : model.graphs()) std::ranges::copy(value_list(model, graph), std::back_inserter(values));
  return find_named(model, values, "value", name);
}

}  // namespace regraft
