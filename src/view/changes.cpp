// Where two models differ, from the names of their values.

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "regraft/traverse.hpp"
#include "regraft/view.hpp"
#include "support/overloaded.hpp"
#include "view/sketch.hpp"

namespace regraft {
namespace {

/// Disjoint sets that stay small enough to draw.
class Regions {
 public:
  explicit Regions(std::size_t count) : parent_(count), size_(count, 1) {
    std::iota(parent_.begin(), parent_.end(), 0);
  }

  std::size_t find(std::size_t member) {
    while (parent_[member] != member) member = parent_[member] = parent_[parent_[member]];
    return member;
  }

  /// Joins all of them, or none.
  void join(std::span<const std::size_t> members) {
    std::set<std::size_t> roots;
    for (const std::size_t member : members) roots.insert(find(member));
    std::size_t total = 0;
    for (const std::size_t root : roots) total += size_[root];
    if (roots.empty() || total > view::kMostOperators) return;
    for (const std::size_t root : roots) parent_[root] = *roots.begin();
    size_[*roots.begin()] = total;
  }

 private:
  std::vector<std::size_t> parent_, size_;
};

/// One of the two models.
struct Side {
  Side(const Model& of, std::size_t first)
      : model(of), offset(first), twin(of.value_limit()), changed(of.node_limit()) {}

  bool is_changed(NodeId node) const { return node && changed[node.index]; }
  std::size_t member(NodeId node) const { return offset + node.index; }

  const Model& model;
  std::size_t offset;           // Of its nodes among the members of the regions.
  std::vector<ValueId> twin;    // The value of the same name in the other model.
  std::vector<bool> changed;    // Nodes that the other model lacks.
  std::vector<NodeId> ordered;  // Those, in execution order.
};

template <class Visitor>
void for_each_value(const Model& model, GraphId graph, Visitor visit) {
  for (const Port& input : model.graph(graph).inputs) visit(input.value);
  for (const ValueId value : model.graph(graph).initializers) {
    if (model.is_live(value)) visit(value);
  }
  for (const NodeId node : model.nodes(graph)) {
    for (const ValueId output : model.outputs(node)) {
      if (output) visit(output);
    }
  }
}

ValueId first_output(const Model& model, NodeId node) {
  const auto outputs = model.outputs(node);
  const auto found = std::ranges::find_if(outputs, [](ValueId output) { return static_cast<bool>(output); });
  return found != outputs.end() ? *found : ValueId();
}

class Differ {
 public:
  Differ(const Model& before, const Model& after)
      : a_(before, 0), b_(after, before.node_limit()), regions_(before.node_limit() + after.node_limit()) {}

  std::vector<Change> run() {
    pair_graphs();
    std::vector<std::pair<NodeId, NodeId>> kept;
    for (const auto& [first, second] : graphs_) pair_nodes(first, second, kept);
    for (const auto& [old_node, new_node] : kept) compare_inputs(old_node, new_node);
    for (const auto& [first, second] : graphs_) {
      list_changed(a_, first);
      list_changed(b_, second);
      for_each_value(a_.model, first, [&](ValueId value) { note_result(value, a_.twin[value.index]); });
      const auto &old_outputs = a_.model.graph(first).outputs, &new_outputs = b_.model.graph(second).outputs;
      for (std::size_t i = 0; i < std::min(old_outputs.size(), new_outputs.size()); ++i) {
        note_result(old_outputs[i].value, new_outputs[i].value);
      }
    }
    for (const auto& [old_value, new_value] : results_) regions_.join(members(old_value, new_value));
    // Values with one reader first, so that what many layers share does not decide where a large region is cut.
    for (const bool shared : {false, true}) {
      join_neighbours(a_, shared);
      join_neighbours(b_, shared);
    }
    return collect();
  }

 private:
  /// Finds the graphs that both models have, outer ones first, and the twins of their values.
  void pair_graphs() {
    graphs_.emplace_back(Model::main_graph(), Model::main_graph());
    for (const Function& function : a_.model.functions()) {
      const Function* other = b_.model.function_named(function.op, function.overload);
      if (!function.erased && other != nullptr) graphs_.emplace_back(function.body, other->body);
    }
    for (std::size_t next = 0; next < graphs_.size();) {  // The list grows meanwhile.
      const auto [first, second] = graphs_[next++];
      std::unordered_map<std::string_view, ValueId> named;
      for_each_value(b_.model, second, [&](ValueId value) { named.emplace(b_.model.name(value), value); });
      for_each_value(a_.model, first, [&](ValueId value) {
        const auto found = named.find(a_.model.name(value));
        if (found == named.end()) return;
        a_.twin[value.index] = found->second;
        b_.twin[found->second.index] = value;
      });
      for (const NodeId node : a_.model.nodes(first)) {
        if (a_.model.has_nested_graphs(node)) pair_nested_graphs(node);
      }
    }
  }

  void pair_nested_graphs(NodeId node) {
    const NodeId other = counterpart(node);
    if (!other) return;
    for (const Attribute& attribute : a_.model.attributes(node)) {
      const AttributeValue& value = b_.model.attribute(other, attribute.name)->value;
      if (const auto* graph = std::get_if<GraphId>(&value)) {
        graphs_.emplace_back(std::get<GraphId>(attribute.value), *graph);
      } else if (const auto* several = std::get_if<std::vector<GraphId>>(&value)) {
        const auto& own = std::get<std::vector<GraphId>>(attribute.value);
        for (std::size_t i = 0; i < own.size(); ++i) graphs_.emplace_back(own[i], (*several)[i]);
      }
    }
  }

  /// Nested graphs are compared on their own.
  static bool same_setting(const AttributeValue& a, const AttributeValue& b) {
    if (a.index() != b.index()) return false;
    return std::visit(Overloaded{[](GraphId /*graph*/) { return true; },
                                 [&](const std::vector<GraphId>& graphs) {
                                   return graphs.size() == std::get<std::vector<GraphId>>(b).size();
                                 },
                                 [&](float number) { return same_bits({&number, 1}, {&std::get<float>(b), 1}); },
                                 [&](const std::vector<float>& numbers) {
                                   return same_bits(numbers, std::get<std::vector<float>>(b));
                                 },
                                 [&](const auto& /*other*/) { return a == b; }},
                      a);
  }

  static bool same_bits(std::span<const float> a, std::span<const float> b) {
    return std::ranges::equal(std::as_bytes(a), std::as_bytes(b));
  }

  /// The node of the second model that is the same, except perhaps for what it reads.
  NodeId counterpart(NodeId node) const {
    const Model &a = a_.model, &b = b_.model;
    const ValueId output = first_output(a, node);
    const NodeId other = output && a_.twin[output.index] ? b.producer(a_.twin[output.index]) : NodeId();
    const auto is_twin = [&](ValueId own, ValueId its) { return own ? its && a_.twin[own.index] == its : !its; };
    const auto is_there = [&](const Attribute& attribute) {
      const Attribute* its = b.attribute(other, attribute.name);
      return its != nullptr && same_setting(attribute.value, its->value);
    };
    const bool same = other && a.op(node) == b.op(other) && a.label(node).overload == b.label(other).overload &&
                      a.inputs(node).size() == b.inputs(other).size() &&
                      std::ranges::equal(a.outputs(node), b.outputs(other), is_twin) &&
                      a.attributes(node).size() == b.attributes(other).size() &&
                      std::ranges::all_of(a.attributes(node), is_there);
    return same ? other : NodeId();
  }

  void pair_nodes(GraphId first, GraphId second, std::vector<std::pair<NodeId, NodeId>>& kept) {
    for (const NodeId node : b_.model.nodes(second)) b_.changed[node.index] = !view::holds_constant(b_.model, node);
    for (const NodeId node : a_.model.nodes(first)) {
      if (view::holds_constant(a_.model, node)) continue;
      const NodeId other = counterpart(node);
      a_.changed[node.index] = !other;
      if (!other) continue;
      b_.changed[other.index] = false;
      kept.emplace_back(node, other);
    }
  }

  /// A node that reads another value stays outside the change if the making of that value explains it.
  void compare_inputs(NodeId old_node, NodeId new_node) {
    std::vector<std::pair<ValueId, ValueId>> moved;
    for (std::size_t slot = 0; slot < a_.model.inputs(old_node).size(); ++slot) {
      const ValueId old_value = a_.model.input(old_node, slot), new_value = b_.model.input(new_node, slot);
      if (old_value && new_value && !members(old_value, new_value).empty()) {
        moved.emplace_back(old_value, new_value);
      } else if (!same_value(old_value, new_value)) {
        a_.changed[old_node.index] = b_.changed[new_node.index] = true;
        return;
      }
    }
    for (const auto& [old_value, new_value] : moved) note_result(old_value, new_value);
  }

  bool same_value(ValueId a, ValueId b) {
    if (!a || !b) return !a && !b;
    const bool twins = a_.twin[a.index] == b;
    const Tensor first = stored_constant(a_.model, a), second = stored_constant(b_.model, b);
    if (first && second) return same_tensor(first, second, {a, b});
    if (first || second || !twins) return false;
    const Tensor *old_default = a_.model.initializer(a), *new_default = b_.model.initializer(b);
    return old_default != nullptr && new_default != nullptr ? same_tensor(*old_default, *new_default, {a, b})
                                                            : old_default == new_default;
  }

  /// A weight that many nodes read is compared once.
  bool same_tensor(const Tensor& a, const Tensor& b, std::pair<ValueId, ValueId> values) {
    const auto [found, is_new] = compared_.emplace(values, false);
    if (is_new) found->second = a == b;
    return found->second;
  }

  /// The changed nodes that explain why one value stands for another. What makes a value that both models have
  /// explains only that value.
  std::vector<std::size_t> members(ValueId old_value, ValueId new_value) const {
    const bool twins = a_.twin[old_value.index] == new_value;
    std::vector<std::size_t> found;
    for (const auto& [side, value] : {std::pair(&a_, old_value), std::pair(&b_, new_value)}) {
      const NodeId producer = side->model.producer(value);
      if (side->is_changed(producer) && (twins || !side->twin[value.index])) found.push_back(side->member(producer));
    }
    return found;
  }

  void note_result(ValueId old_value, ValueId new_value) {
    if (new_value && !members(old_value, new_value).empty()) results_.emplace(old_value, new_value);
  }

  static void list_changed(Side& side, GraphId graph) {
    for (const NodeId node : side.model.nodes(graph)) {
      if (side.is_changed(node)) side.ordered.push_back(node);
    }
  }

  /// A value that both models have is a border. One that only this side has ties its producer to its readers.
  void join_neighbours(const Side& side, bool shared) {
    for (const NodeId node : side.ordered) {
      for (const ValueId output : side.model.outputs(node)) {
        if (!output || side.twin[output.index] || (side.model.reader_count(output) > 1) != shared) continue;
        std::vector<std::size_t> neighbours{side.member(node)};
        for (const Use use : side.model.readers(output)) {
          const NodeId reader = side.model.ancestor_in(use.node, side.model.graph_of(node));
          if (side.is_changed(reader)) neighbours.push_back(side.member(reader));
        }
        regions_.join(neighbours);
      }
    }
  }

  std::vector<Change> collect() {
    std::vector<Change> changes;
    std::unordered_map<std::size_t, std::size_t> positions;
    const auto change_of = [&](std::size_t member) -> Change& {
      const auto [found, is_new] = positions.emplace(regions_.find(member), changes.size());
      return is_new ? changes.emplace_back() : changes[found->second];
    };
    for (const NodeId node : a_.ordered) change_of(a_.member(node)).removed.push_back(node);
    for (const NodeId node : b_.ordered) change_of(b_.member(node)).added.push_back(node);
    for (const auto& [old_value, new_value] : results_) {
      change_of(members(old_value, new_value).front()).results.push_back({old_value, new_value});
    }
    return changes;
  }

  Side a_, b_;
  Regions regions_;
  std::vector<std::pair<GraphId, GraphId>> graphs_;
  std::set<std::pair<ValueId, ValueId>> results_;
  std::map<std::pair<ValueId, ValueId>, bool> compared_;
};

}  // namespace

std::vector<Change> find_changes(const Model& before, const Model& after) { return Differ(before, after).run(); }

}  // namespace regraft
