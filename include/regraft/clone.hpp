#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "regraft/model.hpp"

// Copying, inlining, outlining and lifting. A call that throws Error leaves the model's graphs as they were.
namespace regraft {

/// From the parts of an original to those of its copy.
struct CloneMap {
  std::unordered_map<NodeId, NodeId> nodes;
  std::unordered_map<ValueId, ValueId> values;
  std::unordered_map<GraphId, GraphId> graphs;  ///< Nested graphs, and the bodies of functions that were copied.
};

struct CloneOptions {
  bool copy_constants = false;  ///< Give tensors new memory. They are immutable, so sharing them is safe.
  bool total = false;           ///< Copy the functions that are called too, under new names.
  /// Whether an operator means the same in two versions of its domain. Without it, a node is never copied to where
  /// another version is in force.
  std::function<bool(Op, std::int64_t from, std::int64_t to)> same_meaning;
};

/// A place for new nodes: before a node, or at the end of the graph.
struct Position {
  GraphId graph;
  NodeId before;
};

// ---- Cloning ----

/// Copies `nodes` of one graph of `source`, which may be `model` itself, in execution order and with fresh names.
/// A value that they read from outside is replaced as `map` says. One that it does not list stays if it can be seen
/// from the new place; otherwise it must be a stored constant, which is brought along. So are opset imports and, from
/// another model, the functions that are called.
CloneMap copy_nodes(Model& model, Position position, const Model& source, std::span<const NodeId> nodes,
                    CloneMap map = {}, const CloneOptions& options = {});

/// Clones a graph and those nested in it, with fresh names. The clone, `graphs.at(graph)` of the result, reads the same
/// outer values as the original. It belongs to nothing yet: give it to a node as an attribute, or `discard_graph` it.
CloneMap clone_graph(Model& model, GraphId graph, const CloneOptions& options = {});

struct ClonedModel {
  Model model;
  CloneMap map;
};

/// A copy with the same names and new, dense ids. `Model`'s own copy is quicker, and keeps the ids.
ClonedModel clone_model(const Model& model, const CloneOptions& options = {});

/// Erases all that is in a graph that belongs to no node, so that it reads no outer value any more.
void discard_graph(Model& model, GraphId graph);

/// Erases one of `model.functions()` and its body. Nothing may call it any more.
void erase_function(Model& model, std::size_t index);

// ---- Inlining ----

struct Inlined {
  std::vector<ValueId> results;  ///< What stands for each output of the body.
  CloneMap map;
};

/// Copies the nodes and initializers of `body` as `copy_nodes` does, with `arguments` for its inputs, and leaves it as
/// it is. An input without an argument takes its default, or else is left out wherever it is read. In the body of a
/// function, attribute references become the `attributes` of that name, or else the function's defaults.
Inlined inline_body(Model& model, Position position, const Model& source, GraphId body,
                    std::span<const ValueId> arguments, std::span<const Attribute> attributes = {},
                    const CloneOptions& options = {});

/// Replaces a call of a local function by the function's body. Calls in that body stay calls.
Inlined inline_call(Model& model, NodeId call, const CloneOptions& options = {});

// ---- Outlining ----

/// The nodes, all of one graph, that are to be the body of a function.
struct Outline {
  Op op;
  std::vector<NodeId> nodes;
  std::vector<ValueId> inputs;  ///< May repeat a value or leave one out, as the inputs of a call may.
  std::vector<ValueId> outputs;
  std::vector<Attribute> defaults;  ///< The attributes that a call may set. The body does not read them.
  /// The tensor of a value that the nodes read and that is neither an input nor a stored constant, or no tensor.
  std::function<Tensor(ValueId)> constant;
};

/// Whether the node, or one nested in it, refers to an attribute of the function that it is in.
bool has_attribute_references(const Model& model, NodeId node);

/// Appends to `model.functions()` a copy of the nodes, which stay where they are. Constants that are not among the
/// inputs go into the body. Imports the function's domain, as version 1 unless it is there, and raises the IR version
/// to one that has functions. The caller sees to it that no function has this operator. Throws Error if the nodes read
/// anything else from outside, or have attribute references.
CloneMap add_function(Model& model, const Outline& outline);

/// As `add_function`, but reuses a function that has the same body, and returns the operator to call. A second body for
/// `Swish` is named `Swish_v2`: ONNX Runtime 1.24 would silently run the first body for every overload.
Op find_or_add_function(Model& model, Outline outline);
/// Whether `op` is `original`, or a name that `find_or_add_function` gives in its place.
bool is_variant_of(Op op, Op original);

// ---- Lifting ----

/// Makes a graph that belongs to no node self-contained: each outer value that it, or a graph nested in it, reads
/// becomes a new last input. Returns those values, which are the arguments for the new inputs.
std::vector<ValueId> lift_captures(Model& model, GraphId graph);

/// Makes each value that the body of a Loop or a Scan captures a carried value, innermost body first. A Scan carries
/// only tensors, and only from opset 9. ONNX gives the branches of an If no parameters, so they go on capturing, from
/// the nearest body that has them. Returns the node that now stands for `node`, with the same output values.
NodeId lift_captures(Model& model, NodeId node);

}  // namespace regraft
