#include "graph/copier.hpp"

#include <algorithm>
#include <utility>

#include "regraft/isomorphism.hpp"
#include "regraft/traverse.hpp"
#include "support/overloaded.hpp"

namespace regraft {
namespace {

const Op kIdentity("Identity");

}  // namespace

Copier::Copier(Model& target, const Model& source, const CloneOptions& options, Names names)
    : target_(target), source_(source), options_(options), names_(names) {}

ValueId Copier::mapped(ValueId value) const {
  const auto found = map.values.find(value);
  return found == map.values.end() ? value : found->second;
}

std::string_view Copier::copy_name(std::string_view name) {
  return names_ == Names::Kept || name.empty() ? name : target_.fresh_name(name);
}

Tensor Copier::copy_tensor(const Tensor& tensor) const {
  if (!options_.copy_constants) return tensor;
  Tensor::Storage storage = tensor.storage();
  using Memory = std::pair<std::vector<std::byte>, std::string>;
  const auto memory =
      std::make_shared<Memory>(std::vector(storage.bytes.begin(), storage.bytes.end()), std::string(storage.source));
  storage.bytes = memory->first;
  storage.source = memory->second;
  storage.owner = memory;
  return Tensor(std::move(storage));
}

ValueId Copier::copy_value(ValueId value, GraphId graph) {
  // A sparse initializer stays in the source of its graph, which knows it by name.
  const bool is_sparse = !source_.producer(value) && !source_.is_input(value) && source_.initializer(value) == nullptr;
  const ValueId copy = target_.draft_value(graph, is_sparse ? source_.name(value) : copy_name(source_.name(value)));
  if (const TensorType* type = source_.declared_type(value); type != nullptr && keeps_types) {
    if (source_.is_type_redeclared(value)) {
      target_.declare_type(copy, *type);
    } else {
      target_.note_declared_type(copy, *type);
    }
  }
  return map.values[value] = copy;
}

void Copier::add_constant(ValueId original, const Tensor& tensor, GraphId graph) {
  const ValueId copy = copy_value(original, graph);
  target_.set_initializer(copy, copy_tensor(tensor));
  target_.attach_initializer(copy);
}

void Copier::copy_constant(ValueId value, Position position) {
  if (const NodeId maker = source_.producer(value)) {
    copy_node(maker, position);
  } else {
    add_constant(value, *source_.initializer(value), position.graph);
  }
}

GraphId Copier::copy_nested(GraphId graph) {
  const GraphId copy = target_.add_graph(source_.graph(graph).name);
  const bool kept_types = std::exchange(keeps_types, true);
  copy_graph(graph, copy);
  keeps_types = kept_types;
  return copy;
}

Attribute Copier::copy_attribute(Attribute attribute) {
  std::visit(Overloaded{[&](Tensor& tensor) { tensor = copy_tensor(tensor); },
                        [&](std::vector<Tensor>& tensors) {
                          for (Tensor& tensor : tensors) tensor = copy_tensor(tensor);
                        },
                        [&](GraphId& graph) { graph = copy_nested(graph); },
                        [&](std::vector<GraphId>& graphs) {
                          for (GraphId& graph : graphs) graph = copy_nested(graph);
                        },
                        [](auto& /*plain*/) {}},
             attribute.value);
  return attribute;
}

/// A graph that is given as an attribute has a scope of its own, so it gets a copier of its own.
std::optional<Attribute> Copier::resolve(const Attribute& attribute, Symbol reference) {
  const auto take = [&](const Model& owner, const Attribute& given) {
    Attribute copy = Copier(target_, owner, options_, Names::Fresh).copy_attribute(given);
    // A reference keeps a source, since nothing else says of what kind it is.
    copy.source = std::holds_alternative<AttributeReference>(copy.value) ? attribute.source : Source();
    copy.name = attribute.name;
    return copy;
  };
  if (const auto given = std::ranges::find(*bindings, reference, &Attribute::name); given != bindings->end()) {
    return take(target_, *given);
  }
  const auto fallback = std::ranges::find(defaults, reference, &Attribute::name);
  return fallback == defaults.end() ? std::nullopt : std::optional(take(source_, *fallback));
}

void Copier::copy_node(NodeId node, Position position) {
  // What the source lends is copied first, since the source may be the model that grows.
  std::vector<ValueId> inputs(source_.inputs(node).begin(), source_.inputs(node).end());
  std::vector<ValueId> outputs(source_.outputs(node).begin(), source_.outputs(node).end());
  std::vector<Attribute> originals(source_.attributes(node).begin(), source_.attributes(node).end());
  NodeLabel label = source_.label(node);
  Op op = source_.op(node);

  const bool copies_callee = options_.total || &source_ != &target_;
  if (const Function* callee = copies_callee ? source_.callee(node) : nullptr) op = copy_function(*callee).op;
  std::vector<Attribute> attributes;
  for (Attribute& attribute : originals) {
    const auto* reference = std::get_if<AttributeReference>(&attribute.value);
    if (reference == nullptr || !bindings) {
      attributes.push_back(copy_attribute(std::move(attribute)));
    } else if (std::optional<Attribute> resolved = resolve(attribute, reference->name)) {
      attributes.push_back(std::move(*resolved));
    }
  }
  for (ValueId& input : inputs) input = mapped(input);
  for (ValueId& output : outputs) output = output ? copy_value(output, position.graph) : output;
  const NodeId copy = target_.draft_node(position.graph, op, inputs, outputs, attributes);
  label.name = copy_name(label.name);
  target_.set_label(copy, label);
  target_.attach(copy, position.before);
  map.nodes[node] = copy;
}

void Copier::copy_graph(GraphId graph, GraphId into) {
  map.graphs[graph] = into;
  const Graph original = source_.graph(graph);
  target_.graph(into).source = original.source;
  target_.graph(into).opsets = original.opsets;
  for (const Port& port : original.inputs) target_.attach_input(copy_value(port.value, into), port.source);
  for (const ValueId value : original.initializers) {
    if (!source_.is_live(value)) continue;
    const bool is_listed_input = source_.is_input(value) && map.values.contains(value);
    const ValueId copy = is_listed_input ? mapped(value) : copy_value(value, into);
    if (const Tensor* tensor = source_.initializer(value)) target_.set_initializer(copy, copy_tensor(*tensor));
    target_.attach_initializer(copy);
  }
  for (const NodeId node : source_.nodes(graph)) copy_node(node, {into});
  std::vector<Port> outputs = original.outputs;
  for (Port& port : outputs) port.value = mapped(port.value);
  target_.set_ports(into, target_.graph(into).inputs, std::move(outputs));
  copy_value_infos(graph, into);
}

void Copier::copy_value_infos(GraphId graph, GraphId into) {
  for (const Port& port : std::vector(source_.graph(graph).value_infos)) {
    const auto found = map.values.find(port.value);
    if (found == map.values.end() || !found->second) continue;
    const bool is_argument = source_.is_input(port.value) || source_.graph_of(port.value) != graph;
    if (!is_argument) target_.graph(into).value_infos.push_back({found->second, port.source});
  }
}

Function Copier::copy_function(Function function) {
  if (const auto done = map.graphs.find(function.body); done != map.graphs.end()) {
    return *target_.function_with_body(done->second);
  }
  const auto namesake = [&] { return target_.function_named(function.op, function.overload); };
  if (const Function* other = namesake(); other != nullptr && !options_.total) {
    if (find_isomorphism(source_, function.body, target_, other->body, {.tolerance = 0})) return *other;
  }
  while (namesake() != nullptr) {
    function.op = Op(function.op.domain().text(), target_.fresh_name(function.op.name()));
  }

  const GraphId original = std::exchange(function.body, target_.add_graph(source_.graph(function.body).name));
  Copier inner(target_, source_, options_, Names::Kept);
  for (Attribute& attribute : function.defaults) attribute = inner.copy_attribute(attribute);
  target_.attach_function(function);
  std::swap(inner.map, map);
  inner.copy_graph(original, function.body);
  std::swap(inner.map, map);
  for (const OpsetImport& entry : std::vector(target_.graph(function.body).opsets)) {
    const bool is_missing = target_.opset(Model::main_graph(), entry.domain) == 0;
    if (is_missing && names_ == Names::Fresh) target_.import_opset(Model::main_graph(), entry.domain, entry.version);
  }
  return function;
}

std::vector<OpsetImport> imports_used(const Model& model, std::span<const NodeId> nodes) {
  std::vector<OpsetImport> imports;
  for (const NodeId node : with_nested_nodes(model, nodes)) {
    const Symbol domain = model.op(node).domain();
    if (std::ranges::find(imports, domain, &OpsetImport::domain) != imports.end()) continue;
    if (const std::int64_t version = model.opset(model.graph_of(node), domain)) imports.push_back({domain, version});
  }
  return imports;
}

// Adding a node that reads them all makes just these checks and moves.
void make_available(Model& model, Position position, std::span<const ValueId> values) {
  model.erase(model.add_node(position.graph, position.before, kIdentity, values, {}, 0));
}

}  // namespace regraft
