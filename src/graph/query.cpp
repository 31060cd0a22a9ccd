// Model's queries that are more than a look-up.

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "regraft/model.hpp"

namespace regraft {

std::vector<GraphId> Model::graphs() const {
  std::vector<GraphId> found{main_graph()};
  for (const Function& function : functions_) {
    if (!function.erased) found.push_back(function.body);
  }
  if (graphs_.size() == found.size()) return found;
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const NodeId node : nodes(found[i])) {
      if (has_nested_graphs(node)) std::ranges::copy(nested_graphs(node), std::back_inserter(found));
    }
  }
  return found;
}

GraphId Model::parent(GraphId id) const { return graph(id).owner ? graph_of(graph(id).owner) : GraphId(); }

GraphId Model::outermost(GraphId id) const {
  while (graph(id).owner) id = parent(id);
  return id;
}

std::int64_t Model::opset(GraphId id, Symbol domain) const {
  const std::vector<OpsetImport>& imports = graph(outermost(id)).opsets;
  const auto found = std::ranges::find(imports, domain, &OpsetImport::domain);
  return found == imports.end() ? 0 : found->version;
}

const Function* Model::function_named(Op op, std::string_view overload) const {
  const auto found = function_by_name_.find({op.index(), overload});
  return found == function_by_name_.end() ? nullptr : &functions_[found->second];
}

const Function* Model::function_with_body(GraphId id) const {
  const std::uint32_t index = graphs_[id.index].function;
  return index == kNoIndex ? nullptr : &functions_[index];
}

const Attribute* Model::attribute(NodeId node, Symbol name) const {
  const std::span<const Attribute> all = attributes(node);
  const auto found = std::ranges::find(all, name, &Attribute::name);
  return found == all.end() ? nullptr : &*found;
}

std::vector<GraphId> Model::nested_graphs(NodeId node) const {
  std::vector<GraphId> found;
  for (const Attribute& attribute : attributes(node)) {
    if (const auto* one = std::get_if<GraphId>(&attribute.value)) found.push_back(*one);
    if (const auto* many = std::get_if<std::vector<GraphId>>(&attribute.value)) {
      found.insert(found.end(), many->begin(), many->end());
    }
  }
  return found;
}

std::vector<ValueId> Model::captures(NodeId node) const {
  std::vector<ValueId> found;
  if (!has_nested_graphs(node)) return found;
  std::vector<GraphId> pending = nested_graphs(node);
  std::unordered_set<GraphId> inside;
  std::unordered_set<ValueId> seen;
  const auto read = [&](ValueId value) {
    if (value && !inside.contains(graph_of(value)) && seen.insert(value).second) found.push_back(value);
  };
  for (std::size_t i = 0; i < pending.size(); ++i) {
    const GraphId body = pending[i];
    inside.insert(body);
    for (const NodeId inner : nodes(body)) {
      std::ranges::for_each(inputs(inner), read);
      if (has_nested_graphs(inner)) std::ranges::copy(nested_graphs(inner), std::back_inserter(pending));
    }
    for (const Port& port : graph(body).outputs) read(port.value);
  }
  return found;
}

NodeId Model::ancestor_in(NodeId node, GraphId graph) const {
  while (node && graph_of(node) != graph) node = this->graph(graph_of(node)).owner;
  return node;
}

std::size_t Model::output_slot(ValueId value) const {
  const std::span<const ValueId> siblings = outputs(producer(value));
  // A node's outputs are usually numbered in a row, which spares the search among very many.
  const std::size_t likely = siblings.empty() ? 0 : value.index - siblings.front().index;
  if (at(siblings, likely) == value) return likely;
  return std::ranges::find(siblings, value) - siblings.begin();
}

const Tensor* Model::initializer(ValueId value) const {
  const std::uint32_t index = details_[value.index].tensor;
  return index == kNoIndex ? nullptr : &tensors_[index];
}

const TensorType* Model::declared_type(ValueId value) const {
  const std::uint32_t index = details_[value.index].type;
  return index == kNoIndex ? nullptr : &types_[index];
}

std::string describe(const Model& model, NodeId node) {
  const std::string op = to_string(model.op(node));
  if (!model.name(node).empty()) return fmt::format("{} '{}'", op, model.name(node));
  for (const ValueId output : model.outputs(node)) {
    if (output) return fmt::format("the {} that makes '{}'", op, model.name(output));
  }
  return fmt::format("a nameless {}", op);
}

}  // namespace regraft
