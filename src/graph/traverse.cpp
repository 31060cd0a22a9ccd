// Questions about nodes and their neighbours that need no search.

#include "regraft/traverse.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "graph/lists.hpp"
#include "graph/require.hpp"
#include "support/overloaded.hpp"

namespace regraft {
namespace {

const Op kConstant("Constant");
const Op kIdentity("Identity");
const Op kLoop("Loop");

template <class Element>
Tensor tensor_of(DType dtype, Shape shape, std::span<const Element> elements) {
  return Tensor::from_bytes(dtype, std::move(shape), std::as_bytes(elements));
}

Tensor tensor_of(const AttributeValue& value) {
  using Strings = std::vector<std::string>;
  return std::visit(
      Overloaded{
          [](const Tensor& tensor) { return tensor; },
          [](const std::int64_t& number) { return tensor_of(DType::Int64, {}, std::span(&number, 1)); },
          [](const float& number) { return tensor_of(DType::Float, {}, std::span(&number, 1)); },
          [](const std::vector<std::int64_t>& list) { return Tensor::of_ints(list); },
          [](const std::vector<float>& list) { return tensor_of(DType::Float, {std::ssize(list)}, std::span(list)); },
          [](const std::string& text) { return Tensor({.dtype = DType::String, .strings = {text}}); },
          [](const Strings& list) {
            return Tensor({.dtype = DType::String, .shape = {std::ssize(list)}, .strings = list});
          },
          [](const auto& /*other*/) { return Tensor(); }},
      value);
}

ValueId behind_identities(const Model& model, ValueId value) {
  while (value && model.producer(value) && model.op(model.producer(value)) == kIdentity) {
    value = model.input(model.producer(value), 0);
  }
  return value;
}

}  // namespace

std::vector<NodeId> node_list(const Model& model, GraphId graph) {
  std::vector<NodeId> nodes;
  for (const NodeId node : model.nodes(graph)) nodes.push_back(node);
  return nodes;
}

std::vector<ValueId> port_values(std::span<const Port> ports) {
  std::vector<ValueId> values(ports.size());
  std::ranges::transform(ports, values.begin(), &Port::value);
  return values;
}

std::vector<ValueId> value_list(const Model& model, GraphId graph) {
  std::vector<ValueId> values = port_values(model.graph(graph).inputs);
  std::ranges::copy_if(model.graph(graph).initializers, std::back_inserter(values),
                       [&](ValueId value) { return model.is_live(value) && !model.is_input(value); });
  for (const NodeId node : model.nodes(graph)) {
    std::ranges::remove_copy(model.outputs(node), std::back_inserter(values), ValueId());
  }
  return values;
}

Tensor stored_constant(const Model& model, ValueId value) {
  if (const NodeId maker = model.producer(value)) {
    const bool is_constant = model.op(maker) == kConstant && model.attributes(maker).size() == 1;
    return is_constant ? tensor_of(model.attributes(maker).front().value) : Tensor();
  }
  const Tensor* tensor = model.initializer(value);
  return tensor != nullptr && !model.is_overridable(value) ? *tensor : Tensor();
}

std::vector<ValueId> values_read(const Model& model, NodeId node) {
  std::vector<ValueId> values(model.inputs(node).begin(), model.inputs(node).end());
  std::erase(values, ValueId());
  if (model.has_nested_graphs(node)) std::ranges::copy(model.captures(node), std::back_inserter(values));
  return values;
}

std::vector<ValueId> free_values(const Model& model, std::span<const NodeId> nodes) {
  const std::unordered_set<NodeId> inside(nodes.begin(), nodes.end());
  std::unordered_set<ValueId> seen;
  std::vector<ValueId> found;
  for (const NodeId node : nodes) {
    for (const ValueId value : values_read(model, node)) {
      if (!inside.contains(model.producer(value)) && seen.insert(value).second) found.push_back(value);
    }
  }
  return found;
}

std::vector<NodeId> in_execution_order(const Model& model, std::span<const NodeId> nodes) {
  for (const NodeId node : nodes) {
    require_live(model, node, "use");
    if (model.graph_of(node) == model.graph_of(nodes.front())) continue;
    fail("{} and {} are in different graphs", describe(model, nodes.front()), describe(model, node));
  }
  std::vector<NodeId> ordered(nodes.begin(), nodes.end());
  std::ranges::sort(ordered, [&](NodeId a, NodeId b) { return model.precedes(a, b); });
  ordered.erase(std::unique(ordered.begin(), ordered.end()), ordered.end());
  return ordered;
}

std::vector<NodeId> with_nested_nodes(const Model& model, std::span<const NodeId> nodes) {
  std::vector<NodeId> all(nodes.begin(), nodes.end());
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!model.has_nested_graphs(all[i])) continue;
    for (const GraphId body : model.nested_graphs(all[i])) {
      for (const NodeId inner : model.nodes(body)) all.push_back(inner);
    }
  }
  return all;
}

NodePredicate is_one_of(std::vector<Op> ops) {
  return
      [ops = std::move(ops)](const Model& model, NodeId node) { return std::ranges::count(ops, model.op(node)) != 0; };
}

bool is_loop_invariant(const Model& model, NodeId loop, std::size_t carried) {
  require_live(model, loop, "ask about");
  const std::vector<GraphId> bodies = model.nested_graphs(loop);
  if (model.op(loop) != kLoop || bodies.size() != 1) fail("{} is not a Loop with a body", describe(model, loop));
  const Graph& body = model.graph(bodies.front());
  if (carried >= body.inputs.size() || carried + 2 >= body.inputs.size()) {
    fail("{} has no carried value number {}", describe(model, loop), carried);
  }
  if (carried + 1 >= body.outputs.size()) return true;
  const ValueId returned = behind_identities(model, body.outputs[carried + 1].value);
  return returned == body.inputs[carried + 2].value ||
         returned == behind_identities(model, model.input(loop, carried + 2));
}

}  // namespace regraft
