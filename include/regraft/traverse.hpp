#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "regraft/model.hpp"

namespace regraft {

/// The tensor of an initializer that no caller can override, or of a Constant node. Otherwise no tensor.
Tensor stored_constant(const Model& model, ValueId value);

/// Every value that a node needs: the inputs that are not left out, then what its nested graphs capture.
std::vector<ValueId> values_read(const Model& model, NodeId node);
/// The values that the nodes need and do not make, each once, in order of first use.
std::vector<ValueId> free_values(const Model& model, std::span<const NodeId> nodes);
/// The nodes, which are all of one graph, in execution order and each once. Throws Error if they are not.
std::vector<NodeId> in_execution_order(const Model& model, std::span<const NodeId> nodes);
/// The nodes, followed by all that are nested in them.
std::vector<NodeId> with_nested_nodes(const Model& model, std::span<const NodeId> nodes);

using NodePredicate = std::function<bool(const Model&, NodeId)>;

/// True for a node whose operator is one of these.
NodePredicate is_one_of(std::vector<Op> ops);

enum class Direction : std::uint8_t { Backward, Forward };

struct Search {
  Direction direction = Direction::Backward;
  NodePredicate target;
  NodePredicate allowed;       ///< The nodes that a path may cross. If empty, all.
  bool follow_shared = false;  ///< Follow a value that several nodes read, or that is a graph output as well.
};

/// The targets that a breadth-first search from `start` reaches, nearest first and each once. A path ends at a target,
/// at a stored constant, and at the inputs and outputs of the graph. If one meets a node that is neither a target nor
/// allowed, nothing is found. The search stays in the graph of `start`, where a node reads what its nested graphs do.
std::vector<NodeId> search(const Model& model, NodeId start, const Search& options);

/// Whether carried value number `carried` of a Loop, its input `carried + 2`, is the same in every iteration: the body
/// gives back its parameter or the initial value itself, directly or through Identity alone, or gives nothing back.
/// Throws Error if the node is not a Loop with such a value.
bool is_loop_invariant(const Model& model, NodeId loop, std::size_t carried);

}  // namespace regraft
