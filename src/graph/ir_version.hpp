#pragma once

#include <cstdint>
#include <vector>

#include "regraft/model.hpp"

namespace regraft {

constexpr std::int64_t kIrWithConstantInitializers = 4;
constexpr std::int64_t kIrWithFunctions = 8;
constexpr std::int64_t kIrWithAttributeDefaults = 9;

/// The inputs of a graph, without the weights that IR version 3 lists among them.
inline std::vector<Port> true_inputs(const Model& model, GraphId graph) {
  std::vector<Port> inputs = model.graph(graph).inputs;
  std::erase_if(inputs, [&](const Port& port) {
    return model.initializer(port.value) != nullptr && !model.is_overridable(port.value);
  });
  return inputs;
}

/// Raises the IR version to at least `version`. Weights that were constant stay so.
inline void require_ir_version(Model& model, std::int64_t version) {
  if (model.ir_version >= version) return;
  const GraphId main = Model::main_graph();
  model.set_ports(main, true_inputs(model, main), model.graph(main).outputs);
  model.ir_version = version;
}

}  // namespace regraft
