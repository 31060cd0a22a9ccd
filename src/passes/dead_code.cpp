// Removes what nothing needs: nodes, initializers, optional outputs, functions and opset imports.

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_set>

#include "passes/pass.hpp"
#include "regraft/clone.hpp"

namespace regraft::passes {
namespace {

const Op kIf("If");
const Op kLoop("Loop");
// Their first outputs mean the same without the later ones. That is not so for BatchNormalization or Split.
const std::array kHaveOptionalOutputs{Op("Dropout"), Op("MaxPool"), Op("LayerNormalization"),     Op("LSTM"), Op("GRU"),
                                      Op("RNN"),     Op("Unique"),  Op("SoftmaxCrossEntropyLoss")};

bool is_needed(const Model& model, ValueId output) { return output && model.is_read(output); }

bool trim_optional_outputs(Context& context, NodeId node) {
  const Model& model = context.model;
  if (std::ranges::find(kHaveOptionalOutputs, model.op(node)) == kHaveOptionalOutputs.end()) return false;
  std::vector<ValueId> kept(model.outputs(node).begin(), model.outputs(node).end());
  while (!is_needed(model, kept.back())) kept.pop_back();
  if (kept.size() == model.outputs(node).size()) return false;
  context.rebuild(node, model.inputs(node), kept);
  return true;
}

/// Drops the unread results of an If, and the unread scan outputs of a Loop, from the node and from its bodies.
bool trim_results(Context& context, NodeId node) {
  Model& model = context.model;
  const bool is_loop = model.op(node) == kLoop && model.inputs(node).size() >= 2;
  if (!is_loop && model.op(node) != kIf) return false;
  const std::size_t carried = is_loop ? model.inputs(node).size() - 2 : 0;
  const std::size_t first_port = is_loop ? 1 : 0;
  const std::vector<ValueId> results(model.outputs(node).begin(), model.outputs(node).end());
  const auto stays = [&](std::size_t slot) { return slot < carried || is_needed(model, results[slot]); };
  std::vector<ValueId> kept;
  for (std::size_t slot = 0; slot < results.size(); ++slot) {
    if (stays(slot)) kept.push_back(results[slot]);
  }
  const std::vector<GraphId> bodies = model.nested_graphs(node);
  const auto fits = [&](GraphId body) { return model.graph(body).outputs.size() == first_port + results.size(); };
  if (kept.size() == results.size() || !std::ranges::all_of(bodies, fits)) return false;

  for (const GraphId body : bodies) {
    std::vector<Port> ports;
    for (std::size_t port = 0; port < model.graph(body).outputs.size(); ++port) {
      if (port < first_port || stays(port - first_port)) ports.push_back(model.graph(body).outputs[port]);
    }
    model.set_ports(body, model.graph(body).inputs, std::move(ports));
  }
  context.rebuild(node, model.inputs(node), kept);
  return true;
}

std::size_t sweep(Context& context, GraphId graph) {
  Model& model = context.model;
  std::size_t changes = 0;
  for (const NodeId node : reversed_nodes(model, graph)) {
    if (model.outputs(node).empty()) continue;  // It can only be there for its side effects.
    if (!is_any_output_read(model, node)) {
      model.erase(node);
      ++changes;
    } else if (model.outputs(node).size() > 1) {
      changes += trim_optional_outputs(context, node) || trim_results(context, node);
    }
  }
  for (std::size_t i = 0; i < model.graph(graph).initializers.size(); ++i) {
    const ValueId value = model.graph(graph).initializers[i];
    if (!model.is_live(value) || model.is_read(value)) continue;
    model.erase_unused(value);
    changes += !model.is_live(value);
  }
  return changes;
}

/// Erases the functions that the main graph never reaches, and the imports of domains that nothing uses.
std::size_t remove_declarations(Model& model) {
  if (model.functions().empty() && model.graph(Model::main_graph()).opsets.size() <= 1) return 0;
  std::unordered_set<Symbol> domains{Symbol()};
  std::unordered_set<GraphId> called;
  for (std::vector<GraphId> pending{Model::main_graph()}; !pending.empty();) {
    const GraphId graph = pending.back();
    pending.pop_back();
    for (const NodeId node : model.nodes(graph)) {
      domains.insert(model.op(node).domain());
      if (model.has_nested_graphs(node)) std::ranges::copy(model.nested_graphs(node), std::back_inserter(pending));
      const Function* callee = model.callee(node);
      if (callee != nullptr && called.insert(callee->body).second) pending.push_back(callee->body);
    }
  }
  std::size_t changes = 0;
  for (std::size_t index = 0; index < model.functions().size(); ++index) {
    if (model.functions()[index].erased || called.contains(model.functions()[index].body)) continue;
    erase_function(model, index);
    ++changes;
  }
  std::vector<OpsetImport>& imports = model.graph(Model::main_graph()).opsets;
  const auto is_unused = [&](const OpsetImport& entry) { return !domains.contains(entry.domain); };
  // A model must import something.
  return changes + (std::ranges::all_of(imports, is_unused) ? 0 : std::erase_if(imports, is_unused));
}

}  // namespace

std::size_t remove_dead_code(Context& context) {
  std::size_t changes = 0;
  const std::vector<GraphId> graphs = context.model.graphs();
  for (const GraphId graph : graphs | std::views::reverse) changes += sweep(context, graph);
  return changes + remove_declarations(context.model);
}

}  // namespace regraft::passes
