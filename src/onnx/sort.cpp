#include "onnx/sort.hpp"

#include <algorithm>
#include <functional>

#include "onnx/decode.hpp"
#include "support/fail.hpp"

namespace regraft::onnx {
namespace {

/// The items 0 to `count` - 1 in their own order, except that each comes after those that it `needs`. If they need
/// each other in a ring, calls `refuse`, which throws, with an item of that ring.
std::vector<std::uint32_t> sort_stably(std::size_t count,
                                       const std::function<std::vector<std::uint32_t>(std::uint32_t)>& needs,
                                       const std::function<void(std::uint32_t)>& refuse) {
  enum class State : std::uint8_t { Unseen, Open, Placed };
  struct Step {
    std::uint32_t item;
    bool closes = false;
  };
  std::vector<State> states(count);
  std::vector<std::uint32_t> order;
  std::vector<Step> pending;
  for (std::uint32_t root = 0; root < count; ++root) {
    for (pending.push_back({root}); !pending.empty();) {
      const Step step = pending.back();
      pending.pop_back();
      State& state = states[step.item];
      if (step.closes) {
        state = State::Placed;
        order.push_back(step.item);
      } else if (state == State::Open) {
        refuse(step.item);
      } else if (state == State::Unseen) {
        state = State::Open;
        pending.push_back({step.item, true});
        std::vector<std::uint32_t> needed = needs(step.item);
        std::ranges::sort(needed, std::greater());
        for (const std::uint32_t item : needed) pending.push_back({item});
      }
    }
  }
  return order;
}

}  // namespace

std::vector<NodeId> sort_drafts(const Model& model, GraphId graph, const std::vector<NodeId>& nodes) {
  const auto needs = [&](std::uint32_t item) {
    std::vector<ValueId> read = model.captures(nodes[item]);
    std::ranges::copy(model.inputs(nodes[item]), std::back_inserter(read));
    std::vector<std::uint32_t> items;
    for (const ValueId value : read) {
      if (!value || model.graph_of(value) != graph || !model.producer(value)) continue;
      items.push_back(std::ranges::lower_bound(nodes, model.producer(value)) - nodes.begin());
    }
    return items;
  };
  const auto refuse = [&](std::uint32_t item) {
    const ValueId result = *std::ranges::min_element(model.outputs(nodes[item]));
    throw NameError(fmt::format("the graph has a cycle: {} depends on its own result", describe(model, nodes[item])),
                    model.name(result), NameError::Place::Definition);
  };
  std::vector<NodeId> ordered;
  ordered.reserve(nodes.size());
  for (const std::uint32_t item : sort_stably(nodes.size(), needs, refuse)) ordered.push_back(nodes[item]);
  return ordered;
}

void check_functions(const Model& model) {
  const std::span<const Function> functions = model.functions();
  for (const Function& function : functions) {
    if (model.function_named(function.op, function.overload) == &function) continue;
    fail("the function {} is defined twice", to_string(function.op));
  }
  std::vector<std::vector<std::uint32_t>> calls(functions.size());
  for (const GraphId graph : model.graphs()) {
    const Function* caller = model.function_with_body(model.outermost(graph));
    if (caller == nullptr) continue;
    for (const NodeId node : model.nodes(graph)) {
      if (const Function* callee = model.callee(node))
        calls[caller - functions.data()].push_back(callee - functions.data());
    }
  }
  sort_stably(
      functions.size(), [&](std::uint32_t item) { return calls[item]; },
      [&](std::uint32_t item) { fail("the function {} calls itself, in a cycle", to_string(functions[item].op)); });
}

}  // namespace regraft::onnx
