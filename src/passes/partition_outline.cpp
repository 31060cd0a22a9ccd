// Turning partitions into calls of local functions.

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "graph/require.hpp"
#include "regraft/clone.hpp"
#include "regraft/partition.hpp"

namespace regraft {
namespace {

/// Shapes, axes and scalars are part of what a body means, and cost little when several bodies have them.
constexpr std::size_t kLargestEnclosedBytes = 256;
constexpr std::int64_t kOpsetWithIntegerConstants = 9;

bool is_enclosed(const Model& model, ValueId value) {
  const Tensor tensor = stored_constant(model, value);
  return tensor && bit_width(tensor.dtype()) != 0 && tensor.bytes().size() <= kLargestEnclosedBytes &&
         model.opset(Model::main_graph()) >= kOpsetWithIntegerConstants;
}

Outline outline_of(const Model& model, const Partition& partition, Op op, std::span<const ValueId> needed) {
  Outline outline{op, in_execution_order(model, partition.nodes), partition.inputs, partition.outputs};
  if (outline.nodes.empty()) fail("a partition has no nodes");
  std::ranges::copy_if(needed, std::back_inserter(outline.inputs),
                       [&](ValueId value) { return stored_constant(model, value) && !is_enclosed(model, value); });
  if (outline.outputs.empty()) {  // Nothing reads these nodes, but a call must have an output.
    std::ranges::remove_copy(model.outputs(outline.nodes.back()), std::back_inserter(outline.outputs), ValueId());
  }
  return outline;
}

NodeId replace_by_call(Model& model, const Partition& partition, Op op) {
  const std::vector<ValueId> needed = free_values(model, in_execution_order(model, partition.nodes));
  const Outline outline = outline_of(model, partition, op, needed);
  add_function(model, outline);
  // Adding the call moves what it needs in front of it. Only a cycle brings a member along.
  const NodeId first = outline.nodes.front();
  const NodeId call = model.add_node(model.graph_of(first), first, op, outline.inputs, {}, outline.outputs.size());
  model.set_label(call, {.name = model.fresh_name(op.name())});
  for (const NodeId member : outline.nodes) {
    if (model.precedes(member, call))
      fail("a partition needs its own {}, so it would make a cycle", describe(model, member));
  }
  const std::unordered_set<NodeId> members(outline.nodes.begin(), outline.nodes.end());
  // Backwards, so that the call's first output, from which Model finds the others, is the last to change.
  for (std::size_t slot = outline.outputs.size(); slot-- > 0;) {
    const ValueId output = outline.outputs[slot];
    if (!members.contains(model.producer(output)))
      fail("a partition does not make its output '{}'", model.name(output));
    model.swap_definitions(output, model.output(call, slot));
  }
  for (std::size_t i = outline.nodes.size(); i-- > 0;) model.erase(outline.nodes[i]);
  for (const ValueId value : needed) {
    if (model.is_live(value) && is_enclosed(model, value)) model.erase_unused(value);
  }
  return call;
}

}  // namespace

std::vector<std::string> partition_names(const Model& model, std::size_t count, std::string_view stem) {
  std::unordered_set<std::string_view> taken;
  for (const Function& function : model.functions()) {
    if (!function.erased && function.op.domain().text() == kPartitionDomain) taken.insert(function.op.name());
  }
  std::vector<std::string> names;
  for (std::size_t number = 0; names.size() < count; ++number) {
    if (std::string name = fmt::format("{}_{}", stem, number); !taken.contains(name)) names.push_back(std::move(name));
  }
  return names;
}

std::vector<NodeId> outline_partitions(Model& model, std::span<const Partition> partitions, std::string_view stem) {
  Model result = model;
  std::vector<NodeId> calls;
  for (const std::string& name : partition_names(model, partitions.size(), stem)) {
    calls.push_back(replace_by_call(result, partitions[calls.size()], Op(kPartitionDomain, name)));
  }
  model = std::move(result);
  return calls;
}

}  // namespace regraft
