// Model's execution order: a linked list for each graph, with labels that answer "which runs first?" at once.

#include <ranges>
#include <unordered_set>

#include "regraft/model.hpp"

namespace regraft {
namespace {

constexpr std::uint64_t kGap = std::uint64_t{1} << 30;

}  // namespace

void Model::link_node(NodeId node, NodeId before) {
  NodeRow& row = nodes_[node.index];
  GraphRow& list = graphs_[row.graph.index];
  NodeId& backward = before ? nodes_[before.index].previous : list.last;
  row.previous = backward;
  row.next = before;
  (row.previous ? nodes_[row.previous.index].next : list.first) = node;
  backward = node;
  assign_order(node);
}

void Model::unlink_node(NodeId node) {
  const NodeRow& row = nodes_[node.index];
  GraphRow& list = graphs_[row.graph.index];
  (row.previous ? nodes_[row.previous.index].next : list.first) = row.next;
  (row.next ? nodes_[row.next.index].previous : list.last) = row.previous;
}

// Dietz and Sleator's relabelling: take the shortest run of j nodes whose labels span more than j squared, and spread
// it evenly. That is logarithmic amortised time, and almost always the one new node.
void Model::assign_order(NodeId node) {
  const std::uint64_t low = previous(node) ? nodes_[previous(node).index].order : 0;
  std::uint64_t count = 2;
  NodeId end = next(node);
  for (; end && nodes_[end.index].order - low <= count * count; end = next(end)) ++count;
  const std::uint64_t step = end ? (nodes_[end.index].order - low) / count : kGap;
  for (std::uint64_t order = low + step; node != end; node = next(node), order += step) {
    nodes_[node.index].order = order;
  }
}

/// The nodes of `position`'s graph, from `position` on, that the values depend on, each after those that it needs.
/// The list's own order cannot give that while several edits await repair.
std::vector<NodeId> Model::late_ancestors(NodeId position, std::span<const ValueId> values) const {
  struct Visit {
    NodeId node;
    bool finished = false;
  };
  std::vector<NodeId> late;
  std::vector<Visit> pending;
  std::unordered_set<NodeId> seen;
  const auto need = [&](std::span<const ValueId> needed) {
    for (const ValueId value : needed | std::views::reverse) {
      const NodeId maker = value ? producer(value) : NodeId();
      if (maker && graph_of(maker) == graph_of(position) && !precedes(maker, position)) pending.push_back({maker});
    }
  };
  for (need(values); !pending.empty();) {
    const Visit visit = pending.back();
    pending.pop_back();
    if (visit.finished) late.push_back(visit.node);
    if (visit.finished || !seen.insert(visit.node).second) continue;
    pending.push_back({visit.node, true});
    need(captures(visit.node));
    need(inputs(visit.node));
  }
  return late;
}

void Model::restore_order(NodeId node) {
  for (NodeId position = node; position; position = graph(graph_of(position)).owner) {
    const auto move_forward = [&](std::span<const ValueId> needed) {
      for (const NodeId moved : late_ancestors(position, needed)) {
        unlink_node(moved);
        link_node(moved, position);
        ++reorders_;
      }
    };
    move_forward(inputs(node));
    if (has_nested_graphs(node)) move_forward(captures(node));
  }
}

}  // namespace regraft
