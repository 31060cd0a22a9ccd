// Taking nodes, initializers and nested graphs out of a Model.

#include <algorithm>
#include <utility>

#include "graph/require.hpp"
#include "regraft/model.hpp"
#include "support/fail.hpp"

namespace regraft {

/// Appends to `released` each value that the node, or a graph nested in it, was reading.
void Model::remove(NodeId node, std::vector<ValueId>& released) {
  NodeRow& row = nodes_[node.index];
  row.state = State::Erased;
  unlink_node(node);
  for (std::uint32_t use = row.inputs.first; use < row.inputs.first + row.inputs.count; ++use) {
    unlink_use(use);
    if (input_values_[use]) released.push_back(input_values_[use]);
  }
  for (const ValueId output : outputs(node)) {
    if (output) values_[output.index].state = State::Erased;
  }
  if (row.attributes.count != 0) release_attributes(node, released);
  --live_nodes_;
  ++edits_;
}

void Model::remove_initializer(ValueId value) {
  ValueRow& row = values_[value.index];
  Tensor& tensor = tensors_[std::exchange(details_[value.index].tensor, kNoIndex)];
  constant_bytes_ -= std::ssize(tensor.bytes());
  tensor = {};
  row.state = State::Erased;
  if (std::exchange(row.is_input, false)) {
    std::erase_if(graph(row.graph).inputs, [&](const Port& port) { return port.value == value; });
  }
  ++edits_;
}

void Model::clear_graph(GraphId id, std::vector<ValueId>& released) {
  for (const Port& port : graph(id).outputs) released.push_back(port.value);
  set_ports(id, {}, {});
  for (const NodeId node : nodes(id)) remove(node, released);
  for (const ValueId value : graph(id).initializers) {
    if (is_live(value) && initializer(value) != nullptr) remove_initializer(value);
  }
}

void Model::erase(NodeId node) {
  require_live(*this, node, "erase");
  for (const ValueId output : outputs(node)) {
    if (!output || !is_read(output)) continue;
    fail("cannot erase {}: '{}' is {}", describe(*this, node), name(output),
         is_output(output) ? "a graph output" : "read by " + describe(*this, (*readers(output).begin()).node));
  }
  std::vector<ValueId> released;
  remove(node, released);
}

void Model::erase_unused(ValueId value, const std::function<void(ValueId)>& lost_reader) {
  const auto erase_if_unused = [&](ValueId candidate, std::vector<ValueId>& released) {
    if (is_read(candidate)) return false;
    if (const NodeId maker = producer(candidate)) {
      if (std::ranges::any_of(outputs(maker), [&](ValueId output) { return output && is_read(output); })) return false;
      remove(maker, released);
    } else {
      if (initializer(candidate) == nullptr || is_overridable(candidate)) return false;
      remove_initializer(candidate);
    }
    return true;
  };
  std::vector<ValueId> released = std::move(scratch_);
  if (value && is_live(value)) erase_if_unused(value, released);
  while (!released.empty()) {
    const ValueId input = released.back();
    released.pop_back();
    if (is_live(input) && !erase_if_unused(input, released) && lost_reader) lost_reader(input);
  }
  scratch_ = std::move(released);
}

}  // namespace regraft
