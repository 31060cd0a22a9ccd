// Cloning and inlining: the checks and the preparations round a Copier.

#include "regraft/clone.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "graph/copier.hpp"
#include "graph/held.hpp"
#include "graph/ir_version.hpp"
#include "graph/require.hpp"
#include "regraft/edit.hpp"
#include "regraft/traverse.hpp"
#include "support/fail.hpp"

namespace regraft {
namespace {

/// The main graph or function body whose opsets apply in `graph`. A graph without an owner counts as the main one's.
GraphId root_of(const Model& model, GraphId graph) {
  const GraphId root = model.outermost(graph);
  return model.function_with_body(root) != nullptr ? root : Model::main_graph();
}

bool can_see(const Model& model, GraphId graph, ValueId value) {
  const GraphId outermost = model.outermost(graph);
  if (outermost != root_of(model, graph)) return true;  // It is checked when the graph gets its owner.
  while (graph && graph != model.graph_of(value)) graph = model.parent(graph);
  return static_cast<bool>(graph);
}

void require_same_opsets(const Model& model, GraphId root, const Model& source, std::span<const NodeId> nodes,
                         const CloneOptions& options) {
  for (const NodeId node : with_nested_nodes(source, nodes)) {
    const Op op = source.op(node);
    const std::int64_t from = source.opset(source.graph_of(node), op.domain());
    std::int64_t to = model.opset(root, op.domain());
    if (to == 0) to = model.opset(Model::main_graph(), op.domain());
    if (from == 0 || to == 0 || from == to || (options.same_meaning && options.same_meaning(op, from, to))) continue;
    fail("cannot copy {} from opset {} to opset {}", describe(source, node), from, to);
  }
}

void import_opsets(Model& model, GraphId root, std::span<const OpsetImport> imports) {
  for (const OpsetImport& entry : imports) {
    for (const GraphId graph : {Model::main_graph(), root}) {
      const std::int64_t shared = model.opset(Model::main_graph(), entry.domain);
      if (model.opset(graph, entry.domain) == 0)
        model.import_opset(graph, entry.domain, shared ? shared : entry.version);
    }
  }
}

/// Copies `nodes`, having proved that it can. `needed` is what they, and whoever reads the copy, need from outside;
/// of that, the initializers of `body` always come along.
void copy_checked(Copier& copier, Model& model, Position position, const Model& source, std::span<const NodeId> nodes,
                  std::span<const ValueId> needed, GraphId body, const CloneOptions& options) {
  require_graph(model, position.graph);
  const GraphId root = root_of(model, position.graph);
  std::vector<ValueId> read;
  std::vector<ValueId> brought;
  for (const ValueId value : needed) {
    const bool is_own = source.graph_of(value) == body;
    if (copier.map.values.contains(value) || (!is_own && &source == &model && can_see(model, position.graph, value))) {
      read.push_back(copier.mapped(value));
    } else if (stored_constant(source, value) || (is_own && source.initializer(value) != nullptr)) {
      brought.push_back(value);
    } else {
      fail("cannot copy nodes that read '{}': nothing stands for it in the new place", source.name(value));
    }
  }
  require_same_opsets(model, root, source, nodes, options);
  make_available(model, position, read);

  model.keep_alive(source);
  import_opsets(model, root, imports_used(source, nodes));
  const std::size_t functions = model.functions().size();
  for (const ValueId value : brought) copier.copy_constant(value, position);
  for (const NodeId node : nodes) copier.copy_node(node, position);
  if (model.functions().size() != functions) require_ir_version(model, std::max(kIrWithFunctions, source.ir_version));
}

}  // namespace

CloneMap copy_nodes(Model& model, Position position, const Model& source, std::span<const NodeId> nodes, CloneMap map,
                    const CloneOptions& options) {
  const std::vector<NodeId> ordered = in_execution_order(source, nodes);
  Copier copier(model, source, options, Copier::Names::Fresh);
  copier.map = std::move(map);
  copier.keeps_types = false;  // Other inputs can give other types.
  copy_checked(copier, model, position, source, ordered, free_values(source, ordered), {}, options);
  return std::move(copier.map);
}

CloneMap clone_graph(Model& model, GraphId graph, const CloneOptions& options) {
  require_graph(model, graph);
  Copier copier(model, model, options, Copier::Names::Fresh);
  const GraphId clone = model.add_graph(model.graph(graph).name);
  copier.copy_graph(graph, clone);
  model.graph(clone).opsets.clear();
  if (model.function_with_body(graph) != nullptr) model.graph(clone).source = {};  // That is no GraphProto.
  return std::move(copier.map);
}

ClonedModel clone_model(const Model& model, const CloneOptions& options) {
  ClonedModel clone;
  clone.model.keep_alive(model);
  clone.model.ir_version = model.ir_version;
  clone.model.source = model.source;
  clone.model.came_with_data_file = model.came_with_data_file;
  clone.model.graph(Model::main_graph()).name = model.graph(Model::main_graph()).name;
  Copier copier(clone.model, model, options, Copier::Names::Kept);
  for (const Function& function : model.functions()) {
    if (!function.erased) copier.copy_function(function);
  }
  copier.copy_graph(Model::main_graph(), Model::main_graph());
  std::vector<ValueId> held;
  for (const ValueId value : held_values(model)) {
    if (!model.is_live(value)) continue;
    held.push_back(copier.mapped(value));
    if (model.is_input(value)) make_variable(clone.model, held.back());
  }
  hold_values(clone.model, held);
  clone.map = std::move(copier.map);
  return clone;
}

void discard_graph(Model& model, GraphId graph) {
  require_graph(model, graph);
  const NodeId owner = model.graph(graph).owner;
  const Function* function = model.function_with_body(graph);
  if (graph == Model::main_graph() || (owner && model.is_live(owner)) || (function != nullptr && !function->erased)) {
    fail("cannot discard the graph '{}': it is in use", model.graph(graph).name);
  }
  model.set_ports(graph, model.graph(graph).inputs, {});
  const std::vector<NodeId> nodes = node_list(model, graph);
  for (const NodeId node : nodes | std::views::reverse) model.erase(node);
  model.set_ports(graph, {}, {});
  for (const ValueId value : model.graph(graph).initializers) model.erase_unused(value);
}

void erase_function(Model& model, std::size_t index) {
  if (index >= model.functions().size()) fail("the model has no function number {}", index);
  model.detach_function(index);
  discard_graph(model, model.functions()[index].body);
}

Inlined inline_body(Model& model, Position position, const Model& source, GraphId body,
                    std::span<const ValueId> arguments, std::span<const Attribute> attributes,
                    const CloneOptions& options) {
  require_graph(source, body);
  const std::vector<ValueId> parameters = port_values(true_inputs(source, body));
  if (arguments.size() > parameters.size()) {
    fail("'{}' takes {} inputs, not {}", source.graph(body).name, parameters.size(), arguments.size());
  }
  Copier copier(model, source, options, Copier::Names::Fresh);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const ValueId argument = i < arguments.size() ? arguments[i] : ValueId();
    if (argument || source.initializer(parameters[i]) == nullptr) copier.map.values[parameters[i]] = argument;
  }
  // The types that a body declares hold for the arguments that it was written for.
  copier.keeps_types = parameters.empty() && &source == &model;
  if (const Function* function = source.function_with_body(body)) {
    copier.bindings.emplace(attributes.begin(), attributes.end());
    copier.defaults = function->defaults;
  }

  const std::vector<NodeId> nodes = node_list(source, body);
  std::vector<ValueId> results = port_values(source.graph(body).outputs);
  std::vector<ValueId> needed = free_values(source, nodes);
  for (const ValueId result : results) {
    const bool is_made_inside = source.producer(result) && source.graph_of(result) == body;
    if (!is_made_inside && std::ranges::find(needed, result) == needed.end()) needed.push_back(result);
  }
  copy_checked(copier, model, position, source, nodes, needed, body, options);
  if (copier.keeps_types) copier.copy_value_infos(body, position.graph);
  for (ValueId& result : results) result = copier.mapped(result);
  return {std::move(results), std::move(copier.map)};
}

Inlined inline_call(Model& model, NodeId call, const CloneOptions& options) {
  require_live(model, call, "inline");
  const Function* function = model.callee(call);
  if (function == nullptr) fail("cannot inline {}: it calls no local function", describe(model, call));
  const std::vector<ValueId> parameters = port_values(model.graph(function->body).inputs);
  const std::vector<ValueId> results = port_values(model.graph(function->body).outputs);
  for (std::size_t slot = 0; slot < model.outputs(call).size(); ++slot) {
    if (!model.output(call, slot) || !model.is_read(model.output(call, slot))) continue;
    const auto passed = slot < results.size() ? std::ranges::find(parameters, results[slot]) : parameters.end();
    if (slot >= results.size() || (passed != parameters.end() && !model.input(call, passed - parameters.begin()))) {
      fail("cannot inline {}: the function gives nothing for output {}", describe(model, call), slot);
    }
  }
  // The caller's caller may leave the attribute out. The default would then apply, and a reference cannot say that.
  for (const Attribute& attribute : model.attributes(call)) {
    if (!std::holds_alternative<AttributeReference>(attribute.value)) continue;
    if (std::ranges::find(function->defaults, attribute.name, &Attribute::name) == function->defaults.end()) continue;
    fail("cannot inline {}: '{}' has a default and is given by reference; inline the calls of the outer function first",
         describe(model, call), attribute.name.text());
  }

  Inlined inlined = inline_body(model, {model.graph_of(call), call}, model, function->body, model.inputs(call),
                                model.attributes(call), options);
  const std::size_t used = std::min(inlined.results.size(), model.outputs(call).size());
  const std::vector<ValueId> copies = inlined.results;
  const std::vector<ValueId> standing = replace_node(model, call, std::span(copies).first(used));
  // A copy is gone where a graph output has taken its place.
  for (std::size_t slot = 0; slot < used; ++slot) {
    if (!copies[slot] || model.is_live(copies[slot])) continue;
    std::ranges::replace(inlined.results, copies[slot], standing[slot]);
    for (auto& [original, copy] : inlined.map.values) copy = copy == copies[slot] ? standing[slot] : copy;
  }
  std::ranges::copy(standing, inlined.results.begin());
  return inlined;
}

}  // namespace regraft
