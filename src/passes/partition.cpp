// Proposing partitions: from a graph's nodes to a plain DAG, and from its groups back to nodes and values.

#include "regraft/partition.hpp"

#include <algorithm>
#include <utility>

#include "graph/require.hpp"
#include "graph/spelling.hpp"
#include "onnx/schema.hpp"
#include "passes/partition_groups.hpp"
#include "support/text.hpp"

namespace regraft {
namespace {

const Op kConstant("Constant");

/// Partitions are numbered from 1 in the tables, so that 0 is none.
class Proposer {
 public:
  Proposer(const Model& model, const NodePredicate& is_supported, const PartitionOptions& options)
      : model_(model),
        is_supported_(is_supported),
        options_(options),
        vertex_of_(model.node_limit()),
        last_reader_(model.value_limit()),
        escapes_(model.value_limit()) {}

  std::vector<Partition> propose() {
    std::vector<GraphId> pending{Model::main_graph()};
    for (std::size_t i = 0; i < pending.size(); ++i) {
      partition_graph(pending[i]);
      for (std::uint32_t vertex = 0; vertex < dag_.size(); ++vertex) {
        if (owner_[vertex] != 0 || !model_.has_nested_graphs(nodes_[vertex])) continue;
        std::ranges::copy(model_.nested_graphs(nodes_[vertex]), std::back_inserter(pending));
      }
    }
    return std::move(partitions_);
  }

 private:
  /// The node and what is nested in it, Constant nodes aside.
  std::vector<NodeId> contents(NodeId node) const {
    std::vector<NodeId> all = with_nested_nodes(model_, {&node, 1});
    std::erase_if(all, [&](NodeId inner) { return model_.op(inner) == kConstant; });
    return all;
  }

  bool is_wholly_supported(NodeId node) const {
    if (!model_.has_nested_graphs(node)) return is_supported_(model_, node);
    return std::ranges::all_of(contents(node), [&](NodeId inner) { return is_supported_(model_, inner); });
  }

  bool has_enough_work(std::span<const std::uint32_t> group) const {
    std::size_t work = 0;
    for (const std::uint32_t vertex : group) {
      const NodeId node = nodes_[vertex];
      if (std::ranges::count(options_.non_compute, model_.op(node)) != 0) continue;
      work += model_.has_nested_graphs(node) ? contents(node).size() : 1;
      if (work >= (options_.allow_single_node ? 1 : 2)) return true;
    }
    return false;
  }

  template <class Visit>
  void for_each_read(NodeId node, const Visit& visit) const {
    for (const ValueId input : model_.inputs(node)) {
      if (input) visit(input);
    }
    if (model_.has_nested_graphs(node)) std::ranges::for_each(model_.captures(node), visit);
  }

  /// Whether a vertex of `graph` makes the value.
  bool is_computed_in(ValueId value, GraphId graph) const {
    const NodeId maker = model_.producer(value);
    return maker && model_.graph_of(maker) == graph && model_.op(maker) != kConstant;
  }

  std::uint32_t maker_of(ValueId value) const { return vertex_of_[model_.producer(value).index]; }

  void build_dag(GraphId graph) {
    dag_ = {};
    nodes_.clear();
    for (const NodeId node : model_.nodes(graph)) {
      if (model_.op(node) == kConstant) continue;
      vertex_of_[node.index] = nodes_.size();
      nodes_.push_back(node);
      dag_.supported.push_back(is_wholly_supported(node));
      bool is_weight = true;
      for_each_read(node, [&](ValueId value) {
        const bool is_computed = is_computed_in(value, graph);
        if (is_computed) dag_.all_sources.push_back(maker_of(value));
        is_weight = is_weight && (is_computed ? dag_.is_weight[maker_of(value)] : !!stored_constant(model_, value));
      });
      dag_.is_weight.push_back(is_weight);
      dag_.first_source.push_back(dag_.all_sources.size());
    }
  }

  void partition_graph(GraphId graph) {
    build_dag(graph);
    passes::Groups groups = options_.merge_independent ? passes::fewest_groups(dag_) : passes::connected_groups(dag_);
    std::erase_if(groups, [&](const auto& group) { return !has_enough_work(group); });
    owner_.assign(dag_.size(), 0);
    for (std::uint32_t number = partitions_.size(); const auto& group : groups) {
      ++number;
      for (const std::uint32_t vertex : group) owner_[vertex] = number;
    }
    latest_ = owner_;
    for (std::uint32_t vertex = 0; vertex < dag_.size(); ++vertex) {
      for (const std::uint32_t source : dag_.sources(vertex))
        latest_[vertex] = std::max(latest_[vertex], latest_[source]);
      for_each_read(nodes_[vertex], [&](ValueId value) {
        if (is_computed_in(value, graph) && owner_[maker_of(value)] != owner_[vertex]) escapes_[value.index] = true;
      });
    }
    blamed_by_.assign(dag_.size(), 0);
    for (const auto& group : groups) partitions_.push_back(describe_group(graph, group));
  }

  Partition describe_group(GraphId graph, std::span<const std::uint32_t> group) {
    const std::uint32_t number = owner_[group.front()];
    Partition partition{.graph = graph, .forced_by = blockers(group)};
    partition.nodes.reserve(group.size());
    for (const std::uint32_t vertex : group) {
      const NodeId node = nodes_[vertex];
      partition.nodes.push_back(node);
      for_each_read(node, [&](ValueId value) {
        if (is_computed_in(value, graph) && owner_[maker_of(value)] == number) return;
        if (std::exchange(last_reader_[value.index], number) == number || stored_constant(model_, value)) return;
        partition.inputs.push_back(value);
      });
      for (const ValueId output : model_.outputs(node)) {
        if (output && (escapes_[output.index] || model_.is_output(output))) partition.outputs.push_back(output);
      }
    }
    return partition;
  }

  /// Walks back from a group through the nodes that are in no partition but need one. Where independent groups are
  /// merged, only the partition just before can be what holds this one back. No node is walked past twice.
  std::vector<NodeId> blockers(std::span<const std::uint32_t> group) {
    const std::uint32_t number = owner_[group.front()];
    const std::uint32_t earliest = options_.merge_independent ? std::max(number - 1, 1U) : 1;
    std::vector<std::uint32_t> pending(group.begin(), group.end());
    std::vector<NodeId> found;
    while (!pending.empty()) {
      const std::uint32_t vertex = pending.back();
      pending.pop_back();
      for (const std::uint32_t source : dag_.sources(vertex)) {
        if (owner_[source] != 0 || latest_[source] < earliest || blamed_by_[source] == number) continue;
        if (!dag_.supported[source]) found.push_back(nodes_[source]);
        if (std::exchange(blamed_by_[source], number) == 0) pending.push_back(source);
      }
    }
    return in_execution_order(model_, found);
  }

  const Model& model_;
  const NodePredicate& is_supported_;
  const PartitionOptions& options_;
  std::vector<Partition> partitions_;
  std::vector<std::uint32_t> vertex_of_;    // By node.
  std::vector<std::uint32_t> last_reader_;  // By value: the last partition that read it from outside.
  std::vector<bool> escapes_;               // By value: it is read outside the partition that makes it.

  // Of the graph in hand, by vertex.
  passes::Dag dag_;
  std::vector<NodeId> nodes_;
  std::vector<std::uint32_t> owner_;
  std::vector<std::uint32_t> latest_;  // The last partition that it needs or is in.
  std::vector<std::uint32_t> blamed_by_;
};

}  // namespace

std::vector<Partition> propose_partitions(const Model& model, const NodePredicate& is_supported,
                                          const PartitionOptions& options) {
  return Proposer(model, is_supported, options).propose();
}

std::vector<Partition> propose_partitions(const Model& model, std::span<const NodeId> supported,
                                          const PartitionOptions& options) {
  std::vector<bool> listed(model.node_limit());
  for (const NodeId node : supported) {
    require_live(model, node, "partition");
    listed[node.index] = true;
  }
  return propose_partitions(
      model, [&](const Model& /*model*/, NodeId node) -> bool { return listed[node.index]; }, options);
}

Op operator_named(std::string_view name) {
  const Op op = parse_op(name);
  if (op.domain() || !onnx::schema_versions(op).empty()) return op;
  const std::string hint = suggestion(name, onnx::operator_names());
  fail("ONNX has no operator '{}'{}{}", name, hint.empty() ? "" : "; ", hint);
}

}  // namespace regraft
