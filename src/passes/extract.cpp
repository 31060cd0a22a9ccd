// Cutting a model of its own out of another.

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "analysis/analysis.hpp"
#include "graph/copier.hpp"
#include "graph/held.hpp"
#include "graph/ir_version.hpp"
#include "graph/require.hpp"
#include "regraft/edit.hpp"
#include "regraft/partition.hpp"

namespace regraft {
namespace {

constexpr GraphId kMain(0);

class Extractor {
 public:
  explicit Extractor(const Model& model)
      : model_(model), analysis_(model), has_held_values_(!held_values(model).empty()) {
    for (const GraphId id : model.graphs()) {
      const Graph& graph = model.graph(id);
      if (model.outermost(id) != kMain) continue;
      for (const Port& port : graph.value_infos) value_infos_[port.value] = port.source;
      if (id != kMain) continue;
      for (const auto* ports : {&graph.outputs, &graph.inputs}) {
        for (const Port& port : *ports) interface_[port.value] = port.source;
      }
    }
  }

  /// All that `nodes` need from outside is among `inputs`, or is a stored constant.
  Model extract(std::span<const NodeId> nodes, std::span<const ValueId> inputs, std::span<const ValueId> outputs) {
    Model part;
    part.keep_alive(model_);
    part.ir_version = std::max(model_.ir_version, kIrWithConstantInitializers);
    if (!has_held_values_) part.source = model_.source;  // Its training graphs would name values that are gone.
    part.came_with_data_file = model_.came_with_data_file;
    part.graph(kMain).name = model_.graph(kMain).name;
    part.graph(kMain).opsets = model_.graph(kMain).opsets;
    const CloneOptions options;
    Copier copier(part, model_, options, Copier::Names::Kept);
    for (const ValueId input : inputs) add_input(part, copier, input);
    const std::unordered_map<ValueId, ValueId> parameters = copier.map.values;

    std::vector<ValueId> constants = free_values(model_, nodes);
    std::ranges::copy_if(outputs, std::back_inserter(constants),
                         [&](ValueId value) { return !model_.producer(value); });
    for (const ValueId value : constants) {
      if (copier.map.values.contains(value)) continue;
      if (!stored_constant(model_, value))
        fail("cannot extract nodes that read '{}': it is a sparse or a trained initializer", model_.name(value));
      copier.copy_constant(value, {kMain});
    }
    for (const NodeId node : nodes) copier.copy_node(node, {kMain});
    // A node may be needed for one output while another of its outputs is given.
    for (const ValueId input : inputs) {
      const ValueId twin = std::exchange(copier.map.values[input], parameters.at(input));
      if (twin == parameters.at(input)) continue;
      part.replace_uses(twin, parameters.at(input));
      part.set_name(twin, part.fresh_name(part.name(twin)));
    }
    for (const ValueId output : outputs) {
      part.add_output(kMain, copier.mapped(output), describe_port(part, output, copier.mapped(output)));
    }
    copy_value_infos(part, copier, nodes);
    return part;
  }

 private:
  void add_input(Model& part, Copier& copier, ValueId input) {
    const ValueId copy = copier.copy_value(input, kMain);
    part.attach_input(copy, describe_port(part, input, copy));
    if (model_.initializer(input) == nullptr || !model_.is_overridable(input)) return;
    part.set_initializer(copy, *model_.initializer(input));
    part.attach_initializer(copy);
  }

  /// Gives a new input or output its type, and returns its source.
  Source describe_port(Model& part, ValueId value, ValueId copy) {
    if (const auto port = interface_.find(value); port != interface_.end()) return port->second;
    const analysis::Facts& facts = analysis_.facts(value);
    const TensorType* declared = model_.declared_type(value);
    if (facts.dtype != DType::Unknown) {
      TensorType type = analysis_.tensor_type(facts);
      if (!type.shape && declared != nullptr && declared->shape) type.shape.emplace(declared->shape->size());
      part.declare_type(copy, type);
      return {};
    }
    // Only the file can say that a value is a sequence, a map or an optional.
    if (const auto info = value_infos_.find(value); info != value_infos_.end()) return info->second;
    fail("cannot cut at '{}': its type cannot be inferred, and the model has no value_info for it", model_.name(value));
  }

  void copy_value_infos(Model& part, const Copier& copier, std::span<const NodeId> nodes) const {
    for (const NodeId node : nodes) {
      for (const ValueId value : model_.outputs(node)) {
        const auto info = value ? value_infos_.find(value) : value_infos_.end();
        if (info == value_infos_.end()) continue;
        const ValueId copy = copier.mapped(value);
        if (!part.is_input(copy) && !part.is_output(copy))
          part.graph(kMain).value_infos.push_back({copy, info->second});
      }
    }
  }

  const Model& model_;
  analysis::Analysis analysis_;
  bool has_held_values_;
  std::unordered_map<ValueId, Source> interface_;
  std::unordered_map<ValueId, Source> value_infos_;
};

void require_cut(const Model& model, std::span<const ValueId> values) {
  std::unordered_set<ValueId> seen;
  for (const ValueId value : values) {
    require_live(model, value);
    if (model.graph_of(value) != kMain) fail("cannot cut at '{}': it is not in the main graph", model.name(value));
    if (!seen.insert(value).second) fail("'{}' is listed twice", model.name(value));
  }
}

}  // namespace

std::vector<Model> extract_partitions(const Model& model, std::span<const Partition> partitions) {
  Extractor extractor(model);
  std::vector<Model> parts;
  for (const Partition& partition : partitions) {
    parts.push_back(extractor.extract(in_execution_order(model, partition.nodes), partition.inputs, partition.outputs));
  }
  return parts;
}

Model extract(const Model& model, std::span<const ValueId> inputs, std::span<const ValueId> outputs) {
  require_cut(model, inputs);
  require_cut(model, outputs);
  if (outputs.empty()) fail("the part to extract needs an output");
  const std::unordered_set<ValueId> given(inputs.begin(), inputs.end());
  std::unordered_set<ValueId> needed;
  std::vector<NodeId> nodes;
  for (std::vector<ValueId> pending(outputs.begin(), outputs.end()); !pending.empty();) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (given.contains(value) || !needed.insert(value).second || !model.producer(value)) continue;
    nodes.push_back(model.producer(value));
    std::ranges::copy(values_read(model, nodes.back()), std::back_inserter(pending));
  }
  std::vector<ValueId> all_inputs(inputs.begin(), inputs.end());
  for (const Port& port : true_inputs(model, kMain)) {
    if (!needed.contains(port.value)) continue;
    if (!inputs.empty() && model.initializer(port.value) == nullptr) {
      fail("the outputs also depend on the model's input '{}'; list it among the inputs", model.name(port.value));
    }
    all_inputs.push_back(port.value);
  }
  return Extractor(model).extract(in_execution_order(model, nodes), all_inputs, outputs);
}

Model extract(const Model& model, std::span<const std::string> inputs, std::span<const std::string> outputs) {
  const auto values = [&](std::span<const std::string> names) {
    std::vector<ValueId> found;
    for (const std::string& name : names) found.push_back(value_named(model, name));
    return found;
  };
  return extract(model, values(inputs), outputs.empty() ? port_values(model.graph(kMain).outputs) : values(outputs));
}

}  // namespace regraft
