// Partitions as text.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "graph/lists.hpp"
#include "regraft/partition.hpp"

namespace regraft {

std::vector<NodeId> nodes_outside(const Model& model, std::span<const Partition> partitions) {
  std::vector<bool> inside(model.node_limit());
  for (const Partition& partition : partitions) {
    for (const NodeId node : with_nested_nodes(model, partition.nodes)) inside[node.index] = true;
  }
  const Op constant("Constant");
  std::vector<NodeId> nodes = with_nested_nodes(model, node_list(model, Model::main_graph()));
  std::erase_if(nodes, [&](NodeId node) { return inside[node.index] || model.op(node) == constant; });
  return nodes;
}

std::string count_operators(const Model& model, std::span<const NodeId> nodes) {
  std::map<std::string, std::size_t> counts;
  for (const NodeId node : nodes) ++counts[to_string(model.op(node))];
  std::vector<std::pair<std::string, std::size_t>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  std::vector<std::string> parts;
  parts.reserve(ranked.size());
  for (const auto& [op, count] : ranked) parts.push_back(count == 1 ? op : fmt::format("{} x{}", op, count));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string to_json(const Model& model, std::span<const Partition> partitions, std::span<const std::string> names,
                    const std::vector<std::pair<std::string, double>>& seconds) {
  using Json = nlohmann::ordered_json;
  const auto value_names = [&](std::span<const ValueId> values) {
    Json list = Json::array();
    for (const ValueId value : values) list.push_back(model.name(value));
    return list;
  };
  const auto node_rows = [&](std::span<const NodeId> nodes) {
    Json list = Json::array();
    for (const NodeId node : nodes) {
      const std::string_view output = model.output(node) ? model.name(model.output(node)) : "";
      list.push_back({{"op", to_string(model.op(node))}, {"name", model.name(node)}, {"output", output}});
    }
    return list;
  };
  Json json = {{"partitions", Json::array()}, {"outside", node_rows(nodes_outside(model, partitions))}};
  for (std::size_t i = 0; i < std::min(partitions.size(), names.size()); ++i) {
    json["partitions"].push_back({{"name", names[i]},
                                  {"graph", model.graph(partitions[i].graph).name},
                                  {"inputs", value_names(partitions[i].inputs)},
                                  {"outputs", value_names(partitions[i].outputs)},
                                  {"nodes", node_rows(partitions[i].nodes)},
                                  {"forced_by", node_rows(partitions[i].forced_by)}});
  }
  for (const auto& [stage, time] : seconds) json["seconds"][stage] = time;
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace regraft
