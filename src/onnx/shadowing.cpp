#include "onnx/shadowing.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <utility>

#include "graph/ir_version.hpp"
#include "onnx/scan.hpp"

namespace regraft::onnx {
namespace {

class ClashFinder {
 public:
  explicit ClashFinder(const Model& model) : model_(model), hidden_(model.value_limit()) {}

  void walk(GraphId id, int depth) {
    require_shallow(depth);
    const Graph& graph = model_.graph(id);
    std::vector<ValueId> defined;
    const auto define = [&](ValueId value, bool may_hide) {
      hidden_[value.index] = std::exchange(visible_[model_.name(value)], value);
      if (hidden_[value.index] && !may_hide && depth > 0) clashes_.push_back(value);
      defined.push_back(value);
    };
    // An initializer that is written as a Constant node is held to the rule for nodes.
    const bool initializers_may_hide = model_.ir_version >= kIrWithConstantInitializers;
    for (const Port& input : graph.inputs) define(input.value, true);
    for (const ValueId value : graph.initializers) {
      if (model_.is_live(value) && !model_.is_input(value)) define(value, initializers_may_hide);
    }
    for (const NodeId node : model_.nodes(id)) {
      for (const ValueId input : model_.inputs(node)) read(id, input);
      if (model_.has_nested_graphs(node)) {
        for (const GraphId body : model_.nested_graphs(node)) walk(body, depth + 1);
      }
      for (const ValueId output : model_.outputs(node)) {
        if (output) define(output, false);
      }
    }
    for (const Port& output : graph.outputs) read(id, output.value);
    for (; !defined.empty(); defined.pop_back()) visible_[model_.name(defined.back())] = hidden_[defined.back().index];
  }

  std::vector<ValueId> clashes() && {
    std::ranges::sort(clashes_);
    clashes_.erase(std::ranges::unique(clashes_).begin(), clashes_.end());
    return std::move(clashes_);
  }

 private:
  void read(GraphId graph, ValueId value) {
    if (!value || model_.graph_of(value) == graph) return;
    for (ValueId nearer = visible_[model_.name(value)]; nearer && nearer != value; nearer = hidden_[nearer.index]) {
      if (model_.parent(model_.graph_of(nearer))) clashes_.push_back(nearer);
    }
  }

  const Model& model_;
  boost::unordered_flat_map<std::string_view, ValueId> visible_;
  std::vector<ValueId> hidden_;  // For each value, the one of the same name that it hides.
  std::vector<ValueId> clashes_;
};

}  // namespace

std::vector<ValueId> clashing_values(const Model& model) {
  const std::vector<GraphId> graphs = model.graphs();
  if (!model.parent(graphs.back())) return {};
  ClashFinder finder(model);
  for (const GraphId graph : graphs) {
    if (!model.parent(graph)) finder.walk(graph, 0);
  }
  return std::move(finder).clashes();
}

}  // namespace regraft::onnx
