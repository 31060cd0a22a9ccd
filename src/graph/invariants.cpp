#include "regraft/invariants.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graph/held.hpp"
#include "graph/lists.hpp"
#include "support/fail.hpp"

namespace regraft {
namespace {

/// Walks the graphs as they would run, and throws Error at the first fault.
class Inspector {
 public:
  explicit Inspector(const Model& model)
      : model_(model),
        values_(model.value_limit()),
        seen_nodes_(model.node_limit()),
        seen_graphs_(model.graph_limit()) {}

  void inspect() {
    walk(Model::main_graph(), {});
    for (const Function& function : model_.functions()) {
      if (function.erased) continue;
      walk(function.body, {});
      for (const Attribute& attribute : function.defaults) {
        if (const auto* graph = std::get_if<GraphId>(&attribute.value)) walk(*graph, {});
      }
    }
    for (const ValueId value : held_values(model_)) values_[value.index].output = true;
    for (std::size_t index = 0; index < model_.node_limit(); ++index) {
      if (model_.is_live(NodeId(index)) && !seen_nodes_[index]) {
        fail("{} is live, but not in any graph of the model", describe(model_, NodeId(index)));
      }
    }
    for (std::size_t index = 0; index < model_.value_limit(); ++index) check_readers(ValueId(index));
    const auto nodes = static_cast<std::size_t>(std::ranges::count(seen_nodes_, true));
    if (nodes != model_.node_count()) fail("node_count is {}, but there are {} nodes", model_.node_count(), nodes);
    if (bytes_ != model_.constant_bytes())
      fail("constant_bytes is {}, but there are {}", model_.constant_bytes(), bytes_);
  }

 private:
  struct Seen {
    bool defined = false, in_scope = false, output = false;
    std::size_t reads = 0;
  };

  void walk(GraphId id, NodeId owner) {
    const Graph& graph = model_.graph(id);
    if (seen_graphs_[id.index]) fail("the graph '{}' is used twice", graph.name);
    seen_graphs_[id.index] = true;
    if (graph.owner != owner) fail("the graph '{}' does not know its owner", graph.name);
    scopes_.emplace_back();
    for (const Port& port : graph.inputs) {
      if (!model_.is_input(port.value)) fail("'{}' does not know that it is an input", model_.name(port.value));
      define(port.value, id, {});
    }
    for (const ValueId value : graph.initializers) {
      if (!model_.is_live(value)) continue;
      if (!values_[value.index].defined || !model_.is_input(value)) define(value, id, {});
      if (const Tensor* tensor = model_.initializer(value)) bytes_ += std::ssize(tensor->bytes());
    }
    NodeId previous;
    for (const NodeId node : model_.nodes(id)) check_node(node, id, std::exchange(previous, node));
    for (const Port& port : graph.outputs) read(port.value, "an output of the graph", {}).output = true;
    for (const ValueId value : value_list(model_, id)) values_[value.index].in_scope = false;
    scopes_.pop_back();
  }

  void check_node(NodeId node, GraphId graph, NodeId previous) {
    if (!model_.is_live(node) || seen_nodes_[node.index] || model_.graph_of(node) != graph) {
      fail("{} does not belong in the list of '{}'", describe(model_, node), model_.graph(graph).name);
    }
    seen_nodes_[node.index] = true;
    if (model_.previous(node) != previous || (previous && !model_.precedes(previous, node))) {
      fail("the order labels or links of {} disagree with the list", describe(model_, node));
    }
    for (const ValueId input : model_.inputs(node)) {
      if (input) ++read(input, "", node).reads;
    }
    const std::vector<GraphId> bodies = model_.nested_graphs(node);
    if (bodies.empty() == model_.has_nested_graphs(node)) fail("{} is wrong about nesting", describe(model_, node));
    for (const GraphId body : bodies) walk(body, node);
    for (const Attribute& attribute : model_.attributes(node)) {
      if (const auto* tensor = std::get_if<Tensor>(&attribute.value)) bytes_ += std::ssize(tensor->bytes());
    }
    for (const ValueId output : model_.outputs(node)) {
      if (output) define(output, graph, node);
    }
  }

  void define(ValueId value, GraphId graph, NodeId producer) {
    const std::string_view name = model_.name(value);
    Seen& seen = values_[value.index];
    if (seen.defined) fail("'{}' is defined twice", name);
    if (!model_.is_live(value)) fail("'{}' is defined, but not live", name);
    if (model_.graph_of(value) != graph || model_.producer(value) != producer) {
      fail("'{}' does not know its graph or its producer", name);
    }
    if (producer && (model_.is_input(value) || model_.initializer(value) != nullptr)) {
      fail("'{}' has a producer, and is an input or an initializer too", name);
    }
    if (name.empty() || !scopes_.back().emplace(name, value).second) fail("two values are named '{}'", name);
    seen.defined = seen.in_scope = true;
  }

  Seen& read(ValueId value, std::string_view role, NodeId reader) {
    const auto who = [&] { return reader ? describe(model_, reader) : std::string(role); };
    if (value.index >= values_.size()) fail("{} reads a value that is not in the model", who());
    const std::string_view name = model_.name(value);
    if (!values_[value.index].in_scope) fail("{} reads '{}', which is not defined before it", who(), name);
    const auto scope =
        std::find_if(scopes_.rbegin(), scopes_.rend(), [&](const auto& names) { return names.contains(name); });
    if (scope->at(name) != value) fail("{} reads '{}', which another value of that name hides", who(), name);
    return values_[value.index];
  }

  void check_readers(ValueId value) const {
    const Seen& seen = values_[value.index];
    const std::string_view name = model_.name(value);
    if (model_.is_output(value) != seen.output) fail("'{}' is wrong about being an output", name);
    if (model_.reader_count(value) != seen.reads) {
      fail("'{}' counts {} readers, but has {}", name, model_.reader_count(value), seen.reads);
    }
    std::set<std::pair<NodeId, std::uint32_t>> listed;
    for (const Use use : model_.readers(value)) {
      if (!model_.is_live(use.node) || model_.input(use.node, use.slot) != value ||
          !listed.emplace(use.node, use.slot).second) {
        fail("'{}' wrongly lists {} as a reader", name, describe(model_, use.node));
      }
    }
    const bool is_made = model_.producer(value) || model_.is_input(value) || model_.initializer(value) != nullptr;
    if (model_.is_live(value) && is_made && !seen.defined)
      fail("'{}' is live, but not in any graph of the model", name);
  }

  const Model& model_;
  std::vector<Seen> values_;
  std::vector<bool> seen_nodes_;
  std::vector<bool> seen_graphs_;
  std::vector<std::unordered_map<std::string_view, ValueId>> scopes_;
  std::int64_t bytes_ = 0;
};

}  // namespace

std::optional<std::string> find_fault(const Model& model) {
  try {
    Inspector(model).inspect();
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace regraft
