#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "regraft/model.hpp"

// Editing by hand, on top of Model's checked edits. A call that throws Error leaves the graph as it was.
namespace regraft {

/// An argument of a new node: a value, a node that has one output, a tensor, a number or a list of numbers.
/// `ValueId()` leaves an optional input out.
struct Operand {
  using Kinds =
      std::variant<ValueId, NodeId, Tensor, std::int64_t, double, std::vector<std::int64_t>, std::vector<double>>;
  Kinds what;

  Operand(ValueId value) : what(value) {}
  Operand(NodeId node) : what(node) {}
  Operand(Tensor tensor) : what(std::move(tensor)) {}
  Operand(std::integral auto number) : what(static_cast<std::int64_t>(number)) {}
  Operand(std::floating_point auto number) : what(static_cast<double>(number)) {}
  Operand(std::vector<std::int64_t> numbers) : what(std::move(numbers)) {}
  Operand(std::vector<double> numbers) : what(std::move(numbers)) {}
};

/// A node to insert. Numbers become constants of the type that the operator's schema asks for: that of the input that
/// they must agree with, which is inferred if need be, or else int64 or float where the schema leaves a choice.
struct NewNode {
  Op op;
  std::vector<Operand> inputs;
  std::vector<Attribute> attributes;
  std::size_t output_count = 1;
};

/// Each is refused if a number does not fit its type, if an input cannot be seen from there, or if it depends on the
/// node that would follow the new one. Nothing reads the new node yet.
NodeId insert_before(Model& model, NodeId anchor, NewNode node);
NodeId insert_after(Model& model, NodeId anchor, NewNode node);
NodeId append(Model& model, GraphId graph, NewNode node);

/// Points an input at the one output of `producer`.
void set_input(Model& model, NodeId node, std::size_t slot, NodeId producer);

/// Makes whatever reads the outputs of `node` read `values`, one for each, and erases it. An output that nothing reads
/// needs no value. Refused if one of them depends on `node`. A graph output keeps its name, by taking the place of its
/// replacement, so the result says which value now stands for each output.
std::vector<ValueId> replace_node(Model& model, NodeId node, std::span<const ValueId> values);
/// The same with the outputs of another node, which may be the last of several that were inserted.
std::vector<ValueId> replace_node(Model& model, NodeId node, NodeId replacement);
/// The same with a new node in its place, which gets its name and metadata and makes the very same values.
NodeId replace_node(Model& model, NodeId node, NewNode replacement);

/// The nodes whose outputs a node reads, itself or in its nested graphs: each once, in the order of its inputs.
std::vector<NodeId> input_nodes(const Model& model, NodeId node);
/// The nodes of the value's graph that read it, themselves or in their nested graphs: each once, in execution order.
std::vector<NodeId> users(const Model& model, ValueId value);
std::vector<NodeId> users(const Model& model, NodeId node);  ///< Of any of its outputs.

/// The first of that name, outer graphs first. Linear in the model. Throws Error, with a suggestion, if there is none.
NodeId node_named(const Model& model, std::string_view name);
ValueId value_named(const Model& model, std::string_view name);

}  // namespace regraft
