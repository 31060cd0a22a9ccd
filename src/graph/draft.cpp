// Model's unchecked steps: making drafts, attaching them, and keeping the reader lists.

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "regraft/model.hpp"

namespace regraft {
namespace {

const Op kIdentity("Identity");

std::int64_t tensor_bytes(std::span<const Attribute> attributes) {
  std::int64_t total = 0;
  for (const Attribute& attribute : attributes) {
    if (const auto* tensor = std::get_if<Tensor>(&attribute.value)) total += std::ssize(tensor->bytes());
  }
  return total;
}

template <class T>
void truncate(std::vector<T>& table, std::size_t size) {
  table.erase(table.begin() + size, table.end());
}

/// A node's neighbours in the graph are mostly its neighbours in each table.
template <class T>
void fetch_round(const std::vector<T>& table, std::size_t index) {
  constexpr std::size_t kCacheLine = 64, kNear = 64 / sizeof(T);
  const auto* line = reinterpret_cast<const char*>(table.data() + index - std::min(index, 2 + kNear));
  const auto* end = reinterpret_cast<const char*>(table.data() + std::min(index + 1 + kNear, table.size()));
  for (; line < end; line += kCacheLine) __builtin_prefetch(line);
  __builtin_prefetch(end);
  asm volatile("");  // GCC drops the calls of a function that only prefetches.
}

/// A large table gets huge pages where the system has them: rewriting jumps all over it.
template <class T>
void reserve_table(std::vector<T>& table, std::size_t size) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  table.reserve(size);
  void* start = table.data();
  std::size_t bytes = size * sizeof(T);
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    ::madvise(start, bytes - bytes % kHugePage, MADV_HUGEPAGE);
}

}  // namespace

Model::Model() { add_graph("main"); }

Model::Mark Model::mark() const {
  return {nodes_.size(),   values_.size(), input_values_.size(), output_values_.size(), attributes_.size(),
          tensors_.size(), edits_};
}

void Model::discard_drafts(const Mark& mark) {
  if (edits_ != mark.edits) {
    for (std::size_t index = mark.values; index < values_.size(); ++index) {
      std::uint32_t& tensor = details_[index].tensor;
      if (values_[index].state == State::Draft && tensor != kNoIndex) tensors_[std::exchange(tensor, kNoIndex)] = {};
    }
    return;
  }
  truncate(nodes_, mark.nodes);
  truncate(labels_, mark.nodes);
  truncate(values_, mark.values);
  truncate(details_, mark.values);
  truncate(input_values_, mark.inputs);
  truncate(uses_, mark.inputs);
  truncate(output_values_, mark.outputs);
  truncate(attributes_, mark.attributes);
  truncate(tensors_, mark.tensors);
}

void Model::reserve(std::size_t nodes) {
  reserve_table(nodes_, nodes);
  reserve_table(labels_, nodes);
  reserve_table(values_, nodes);
  reserve_table(details_, nodes);
  reserve_table(input_values_, 2 * nodes);
  reserve_table(uses_, 2 * nodes);
  reserve_table(output_values_, nodes);
  reserve_table(attributes_, nodes / 2);
}

void Model::prefetch(NodeId node, int stage) const {
  if (stage == 0) {
    fetch_round(nodes_, node.index);
    __builtin_prefetch(&labels_[node.index].name);
    __builtin_prefetch(&labels_[node.index].inherited);
  } else if (stage == 1) {
    fetch_round(input_values_, nodes_[node.index].inputs.first);
    fetch_round(uses_, nodes_[node.index].inputs.first);
    fetch_round(output_values_, nodes_[node.index].outputs.first);
  } else if (const ValueId value = output(node); value && stage == 2) {
    fetch_round(values_, value.index);
    __builtin_prefetch(&details_[value.index]);
  } else if (value) {
    __builtin_prefetch(name(value).data());
  }
}

ValueId Model::draft_value(GraphId graph, std::string_view name) {
  if (!name.empty()) note_name(name);
  values_.push_back({.graph = graph});
  details_.push_back({.name = name});
  return ValueId(values_.size() - 1);
}

ValueId Model::draft_constant(GraphId graph, Tensor tensor) {
  const ValueId value = draft_value(graph);
  set_initializer(value, std::move(tensor));
  return value;
}

NodeId Model::draft_node(GraphId graph, Op op, std::span<const ValueId> inputs, std::span<const ValueId> outputs,
                         std::span<Attribute> attributes) {
  const NodeId node(nodes_.size());
  const auto run = [](const auto& pool, std::size_t count) {
    return Run{static_cast<std::uint32_t>(pool.size()), static_cast<std::uint32_t>(count)};
  };
  nodes_.push_back({.op = op,
                    .graph = graph,
                    .inputs = run(input_values_, inputs.size()),
                    .outputs = run(output_values_, outputs.size()),
                    .attributes = run(attributes_, attributes.size())});
  labels_.emplace_back();
  // `inputs` may be another node's, and so lie in the pool that is about to move.
  std::vector<ValueId> copy;
  if (input_values_.size() + inputs.size() > input_values_.capacity()) inputs = copy = {inputs.begin(), inputs.end()};
  for (const ValueId input : inputs) {
    input_values_.push_back(input);
    uses_.push_back({.node = node});
  }
  for (const ValueId output : outputs) {
    output_values_.push_back(output);
    if (output) values_[output.index].producer = node;
  }
  std::ranges::move(attributes, std::back_inserter(attributes_));
  nodes_.back().nests = !attributes.empty() && !nested_graphs(node).empty();
  return node;
}

void Model::set_initializer(ValueId value, Tensor tensor) {
  values_[value.index].producer = {};
  details_[value.index].tensor = tensors_.size();
  tensors_.push_back(std::move(tensor));
}

void Model::note_declared_type(ValueId value, const TensorType& type) {
  // Neighbours often have one type, and a shape is a heap allocation.
  if (types_.empty() || types_.back() != type) types_.push_back(type);
  details_[value.index].type = types_.size() - 1;
}

void Model::adopt_attributes(NodeId node) {
  constant_bytes_ += tensor_bytes(attributes(node));
  if (!has_nested_graphs(node)) return;
  for (const GraphId body : nested_graphs(node)) graph(body).owner = node;
}

void Model::release_attributes(NodeId node, std::vector<ValueId>& released) {
  constant_bytes_ -= tensor_bytes(attributes(node));
  if (!has_nested_graphs(node)) return;
  for (const GraphId body : nested_graphs(node)) {
    if (graph(body).owner == node) clear_graph(body, released);
  }
}

void Model::attach(NodeId node, NodeId before) {
  NodeRow& row = nodes_[node.index];
  row.state = State::Live;
  link_node(node, before);
  for (std::uint32_t slot = 0; slot < row.inputs.count; ++slot) link_use(row.inputs.first + slot);
  for (const ValueId output : outputs(node)) {
    if (!output) continue;
    values_[output.index].state = State::Live;
    if (name(output).empty()) details_[output.index].name = fresh_name(row.op.name());
  }
  adopt_attributes(node);
  ++live_nodes_;
  ++edits_;
}

void Model::attach_initializer(ValueId value) {
  values_[value.index].state = State::Live;
  if (name(value).empty()) details_[value.index].name = fresh_name("const");
  if (const Tensor* tensor = initializer(value)) constant_bytes_ += std::ssize(tensor->bytes());
  graph(graph_of(value)).initializers.push_back(value);
  ++edits_;
}

void Model::attach_input(ValueId value, Source source) {
  values_[value.index].state = State::Live;
  values_[value.index].is_input = true;
  graph(graph_of(value)).inputs.push_back({value, source});
  ++edits_;
}

void Model::attach_function(Function function) {
  function_by_name_[{function.op.index(), function.overload}] = graphs_[function.body.index].function =
      functions_.size();
  functions_.push_back(std::move(function));
}

void Model::detach_function(std::size_t index) {
  Function& function = functions_[index];
  if (!std::exchange(function.erased, true)) function_by_name_.erase({function.op.index(), function.overload});
}

void Model::set_ports(GraphId id, std::vector<Port> inputs, std::vector<Port> outputs) {
  for (const Port& port : std::exchange(graph(id).inputs, {})) {
    values_[port.value.index].is_input = false;
    if (initializer(port.value) == nullptr) values_[port.value.index].state = State::Erased;
  }
  for (const Port& port : std::exchange(graph(id).outputs, std::move(outputs)))
    --values_[port.value.index].output_count;
  for (const Port& port : graph(id).outputs) ++values_[port.value.index].output_count;
  std::ranges::for_each(std::move(inputs), [&](const Port& port) { attach_input(port.value, port.source); });
  ++edits_;
}

void Model::link_use(std::uint32_t use) {
  if (!input_values_[use]) return;
  ValueRow& value = values_[input_values_[use].index];
  if (value.reader_count++ == 0) {
    value.first_use = uses_[use].previous = uses_[use].next = use;
    return;
  }
  uses_[use].next = value.first_use;
  uses_[use].previous = std::exchange(uses_[value.first_use].previous, use);
  uses_[uses_[use].previous].next = use;
}

void Model::unlink_use(std::uint32_t use) {
  if (!input_values_[use]) return;
  ValueRow& value = values_[input_values_[use].index];
  if (--value.reader_count == 0) return;
  const UseRow& row = uses_[use];
  uses_[row.previous].next = row.next;
  uses_[row.next].previous = row.previous;
  if (value.first_use == use) value.first_use = row.next;
}

void Model::connect(NodeId node, std::size_t slot, ValueId value) {
  const std::uint32_t use = nodes_[node.index].inputs.first + slot;
  if (is_live(node)) unlink_use(use);
  input_values_[use] = value;
  if (!is_live(node)) return;
  link_use(use);
  ++edits_;
}

void Model::swap_definitions(ValueId a, ValueId b) {
  const auto place = [&](ValueId value) {
    const NodeId maker = producer(value);
    return maker ? &output_values_[nodes_[maker.index].outputs.first + output_slot(value)] : nullptr;
  };
  ValueId* const place_of_a = place(a);
  ValueId* const place_of_b = place(b);
  std::swap(values_[a.index].producer, values_[b.index].producer);
  if (place_of_a != nullptr) *place_of_a = b;
  if (place_of_b != nullptr) *place_of_b = a;
  if (place_of_a == nullptr || place_of_b == nullptr) {
    std::swap(details_[a.index].tensor, details_[b.index].tensor);
    // A new constant is near the end of the list, and it is new constants that take over from nodes.
    std::vector<ValueId>& listed = graph(graph_of(a)).initializers;
    const bool a_was_listed = place_of_a == nullptr;
    if (place_of_a != place_of_b)
      *std::find(listed.rbegin(), listed.rend(), a_was_listed ? a : b) = a_was_listed ? b : a;
  }
  ++edits_;
}

bool Model::needs_identity(ValueId from, ValueId to) const {
  return is_output(from) && (is_output(to) || is_input(to) || is_input(from) || graph_of(to) != graph_of(from) ||
                             (!producer(to) && initializer(to) == nullptr));
}

void Model::move_readers(ValueId from, ValueId to, NodeId except) {
  const std::vector<Use> uses(readers(from).begin(), readers(from).end());
  for (const Use use : uses) {
    if (use.node != except) connect(use.node, use.slot, to);
  }
}

ValueId Model::redirect(ValueId from, ValueId to, ValueId& orphan) {
  if (!is_output(from)) {
    move_readers(from, to, {});
    orphan = from;
    return to;
  }
  if (needs_identity(from, to)) {
    const ValueId copy = draft_value(graph_of(from));
    attach(draft_node(graph_of(from), kIdentity, {&to, 1}, {&copy, 1}, {}), producer(from));
    to = copy;
  }
  const std::vector<Use> readers_of_to(readers(to).begin(), readers(to).end());
  swap_definitions(from, to);
  for (const Use use : readers_of_to) connect(use.node, use.slot, from);
  orphan = to;
  return from;
}

}  // namespace regraft
