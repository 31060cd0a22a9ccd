#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "regraft/model.hpp"

// Quantization annotations and training graphs pass through as bytes, and refer to values by name. Such a value is
// held: as an output of a graph that belongs to nothing and is never written, it keeps its name and counts as read.
namespace regraft {

inline constexpr std::string_view kHoldingGraph("\0held", 5);

inline void hold_values(Model& model, std::span<const ValueId> values) {
  std::vector<Port> ports;
  for (const ValueId value : values) ports.push_back({value});
  if (!ports.empty()) model.set_ports(model.add_graph(kHoldingGraph), {}, std::move(ports));
}

inline std::vector<ValueId> held_values(const Model& model) {
  std::vector<ValueId> values;
  for (std::size_t index = 1; index < model.graph_limit(); ++index) {
    const Graph& graph = model.graph(GraphId(index));
    if (graph.name != kHoldingGraph) continue;
    for (const Port& port : graph.outputs) values.push_back(port.value);
  }
  return values;
}

/// Makes an initializer that training assigns to overridable, and so no constant, without listing it as an input.
inline void make_variable(Model& model, ValueId value) {
  if (model.initializer(value) == nullptr || model.is_input(value)) return;
  model.attach_input(value);
  model.graph(model.graph_of(value)).inputs.pop_back();
}

}  // namespace regraft
