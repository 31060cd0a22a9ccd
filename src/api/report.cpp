// Results as JSON.

#include <nlohmann/json.hpp>

#include "regraft/rewrite.hpp"

namespace regraft {
namespace {

using Json = nlohmann::ordered_json;

/// A model's names need not be UTF-8.
std::string dump(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace); }

}  // namespace

std::string to_json(const Report& report) {
  const auto& [load, rewrite, save] = report.seconds;
  return dump({{"rewrites", report.rewrites},
               {"rules", Json::object_t(report.rules.begin(), report.rules.end())},
               {"nodes_before", report.nodes_before},
               {"nodes_after", report.nodes_after},
               {"seconds", {{"load", load}, {"rewrite", rewrite}, {"save", save}}}});
}

std::string to_json(const Model& model, std::span<const Match> matches) {
  Json all = Json::array();
  for (const Match& match : matches) {
    Json nodes = Json::array();
    for (const NodeId node : match.nodes) {
      Json outputs = Json::array();
      for (const ValueId output : model.outputs(node)) outputs.push_back(output ? model.name(output) : "");
      nodes.push_back({{"op", to_string(model.op(node))}, {"name", model.name(node)}, {"outputs", std::move(outputs)}});
    }
    all.push_back({{"rule", match.rule},
                   {"nodes", std::move(nodes)},
                   {"bindings", Json::object_t(match.bindings.begin(), match.bindings.end())}});
  }
  return dump(all);
}

}  // namespace regraft
