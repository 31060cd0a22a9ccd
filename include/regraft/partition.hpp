#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "regraft/model.hpp"
#include "regraft/traverse.hpp"

namespace regraft {

struct PartitionOptions {
  bool allow_single_node = false;  ///< Keep a partition in which only one node does work.
  std::vector<Op> non_compute;     ///< Operators that do not count as work, such as Reshape.
  bool merge_independent = true;   ///< Put groups that do not touch into one partition, where that makes no cycle.
};

/// "Reshape" or "com.acme.Silu". Throws Error, with a suggestion, for a standard operator that does not exist.
Op operator_named(std::string_view name);

/// Nodes of one graph that can run as one.
struct Partition {
  GraphId graph;
  std::vector<NodeId> nodes;     ///< In execution order.
  std::vector<ValueId> inputs;   ///< What they read from outside, stored constants aside, in order of first use.
  std::vector<ValueId> outputs;  ///< What is read from outside, in execution order.
  /// The unsupported nodes that need an earlier partition and that this one needs, in execution order.
  std::vector<NodeId> forced_by;
};

/// Groups the supported nodes so that the graph stays acyclic with each group as one node, and no two groups could be
/// one. With `merge_independent` no grouping has fewer, and the time is linear. Partitions come graph by graph, outer
/// ones first, in an order in which they can run. The same model always gives the same answer.
///
/// An If, Loop or Scan is supported only if all that is nested in it is too; otherwise its graphs are partitioned in
/// turn. A call of a local function is one node. Constant nodes belong to no partition, and split none.
std::vector<Partition> propose_partitions(const Model& model, const NodePredicate& is_supported,
                                          const PartitionOptions& options = {});
/// The same for a list, such as `supported_nodes` gives for a `target` block.
std::vector<Partition> propose_partitions(const Model& model, std::span<const NodeId> supported,
                                          const PartitionOptions& options = {});

/// The domain of the functions that `outline_partitions` makes.
inline constexpr std::string_view kPartitionDomain = "regraft.partition";

/// `stem`_0, `stem`_1 and so on, without those that a function of that domain has already.
std::vector<std::string> partition_names(const Model& model, std::size_t count, std::string_view stem);

/// Replaces each partition by a call of a new local function, named as `partition_names` says,
/// and returns the calls. Small constants move into the bodies; weights stay where they are, as arguments after the
/// partition's inputs. Values keep their ids and names. Throws Error, and changes nothing, if the partitions overlap,
/// are stale, or would make a cycle.
std::vector<NodeId> outline_partitions(Model& model, std::span<const Partition> partitions, std::string_view stem);

/// Each partition as a model of its own, with its constants. Throws Error if the type of a cut value is unknown.
std::vector<Model> extract_partitions(const Model& model, std::span<const Partition> partitions);

/// The part of the main graph that computes `outputs` from `inputs`, with the constants and functions that it needs and
/// the same names. Without `inputs`, it has those of the model's that it needs. An input with a default is kept if it
/// is needed. Throws Error if it needs an input that is not listed, or if the type of a cut value is unknown.
Model extract(const Model& model, std::span<const ValueId> inputs, std::span<const ValueId> outputs);
Model extract(const Model& model, std::span<const std::string> inputs, std::span<const std::string> outputs);

// ---- Reporting ----

/// The nodes of the main graph, and of those nested in it, that are in no partition, Constant nodes aside.
std::vector<NodeId> nodes_outside(const Model& model, std::span<const Partition> partitions);
/// Their operators, most frequent first: "Softmax x2, Erf".
std::string count_operators(const Model& model, std::span<const NodeId> nodes);
/// The partitions of a model that has not been outlined, as `regraft partition --report` writes them.
std::string to_json(const Model& model, std::span<const Partition> partitions, std::span<const std::string> names,
                    const std::vector<std::pair<std::string, double>>& seconds = {});

}  // namespace regraft
