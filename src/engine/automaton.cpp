#include "engine/automaton.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "onnx/schema.hpp"

namespace regraft::engine {
namespace {

namespace pattern = program::pattern;
using program::PatternId;
using program::Program;
using Step = Automaton::Step;

/// Looks through what adds a name or a condition but no node.
PatternId unwrap(const Program& program, PatternId id) {
  for (;;) {
    const PatternId inner = std::visit(
        []<class Form>(const Form& form) -> PatternId {
          if constexpr (std::is_same_v<Form, pattern::Output>) return form.call;
          if constexpr (requires { form.inner; } && !std::is_same_v<Form, pattern::Optional>) return form.inner;
          return {};
        },
        program[id].form);
    if (!inner) return id;
    id = inner;
  }
}

/// The calls of which one must match a pattern's subject. Empty if something else can.
std::vector<const pattern::Call*> leading_calls(const Program& program, PatternId id) {
  if (const auto* call = std::get_if<pattern::Call>(&program[unwrap(program, id)].form)) {
    if (call->repeat == pattern::Repeat::Once) return {call};
  }
  std::vector<const pattern::Call*> calls;
  std::set<PatternId> seen;
  for (std::vector<PatternId> pending{id}; !pending.empty();) {
    const PatternId next = unwrap(program, pending.back());
    pending.pop_back();
    if (!seen.insert(next).second) continue;
    if (const auto* choice = std::get_if<pattern::Alternatives>(&program[next].form)) {
      pending.insert(pending.end(), choice->options.begin(), choice->options.end());
      continue;
    }
    const auto* call = std::get_if<pattern::Call>(&program[next].form);
    if (call == nullptr || (call->repeat != pattern::Repeat::Once && call->inputs.empty())) return {};
    calls.push_back(call);
    if (call->repeat != pattern::Repeat::Once) pending.push_back(call->inputs.front());
  }
  return calls;
}

std::vector<Op> operators_of(std::span<const pattern::Call* const> calls) {
  std::vector<Op> ops;
  for (const pattern::Call* call : calls) ops.insert(ops.end(), call->ops.begin(), call->ops.end());
  std::ranges::sort(ops, {}, &Op::index);
  ops.erase(std::unique(ops.begin(), ops.end()), ops.end());
  return ops;
}

/// The inputs whose position is known: those before the first list.
std::span<const PatternId> fixed_inputs(const Program& program, const pattern::Call& call) {
  const auto first_list = std::ranges::find_if(call.inputs, [&](PatternId id) { return is_list_item(program, id); });
  const auto count = std::min<std::size_t>(first_list - call.inputs.begin(), Automaton::kEitherOperand);
  const bool commutes = std::ranges::any_of(call.ops, onnx::is_commutative);
  return std::span(call.inputs).first(commutes && (count != 2 || call.inputs.size() != 2) ? 0 : count);
}

/// Breadth first, so that the steps near the root, which rule out most nodes, come first.
std::vector<Step> flatten(const Program& program, const pattern::Call& root) {
  std::vector<const pattern::Call*> found{&root};
  std::vector<Step> steps{{.ops = operators_of(found)}};
  for (std::size_t parent = 0; parent < found.size(); ++parent) {
    const pattern::Call* call = found[parent];
    if (call == nullptr || call->repeat != pattern::Repeat::Once) continue;
    const bool commutes = std::ranges::any_of(call->ops, onnx::is_commutative);
    const std::span<const PatternId> inputs = fixed_inputs(program, *call);
    std::uint8_t operand = Automaton::kEitherOperand;
    for (std::size_t slot = 0; slot < inputs.size() && steps.size() < Automaton::kMostSteps; ++slot) {
      const std::vector<const pattern::Call*> calls = leading_calls(program, inputs[slot]);
      if (calls.empty()) continue;
      const auto input = commutes ? std::exchange(operand, Automaton::kOtherOperand) : static_cast<std::uint8_t>(slot);
      steps.push_back({static_cast<std::uint8_t>(parent + 1), input, operators_of(calls)});
      found.push_back(calls.size() == 1 ? calls.front() : nullptr);
    }
  }
  return steps;
}

}  // namespace

bool is_list_item(const Program& program, PatternId id) {
  const auto& form = program[id].form;
  if (const auto* output = std::get_if<pattern::Output>(&form)) {
    return output->index == std::get<pattern::Call>(program[output->call].form).outputs.size();
  }
  return std::holds_alternative<pattern::Rest>(form) || std::holds_alternative<pattern::Each>(form);
}

std::vector<Op> leading_operators(const Program& program, PatternId pattern) {
  return operators_of(leading_calls(program, pattern));
}

Automaton::Automaton() : states_(1) { states_.front().questions.emplace_back(); }

void Automaton::add(const Program& program, PatternId root, RootRef answer) {
  for (const pattern::Call* call : leading_calls(program, root)) {
    std::uint32_t state = 0;
    for (const Step& step : flatten(program, *call)) state = follow(state, step);
    states_[state].accepted.push_back(answer);
  }
}

std::uint32_t Automaton::follow(std::uint32_t state, const Step& step) {
  std::vector<Question>& questions = states_[state].questions;
  auto question = std::ranges::find_if(
      questions, [&](const Question& asked) { return asked.from == step.from && asked.input == step.input; });
  if (question == questions.end()) question = questions.insert(question, {step.from, step.input});
  std::vector<std::uint32_t>& table = question->edge_by_op;
  table.resize(std::max<std::size_t>(table.size(), step.ops.back().index() + 1), kNone);
  for (std::uint32_t edge = table[step.ops.front().index()]; edge != kNone; edge = edges_[edge].next) {
    if (states_[edges_[edge].state].ops == step.ops) return edges_[edge].state;
  }
  const auto target = static_cast<std::uint32_t>(states_.size());
  for (const Op op : step.ops) edges_.push_back({target, std::exchange(table[op.index()], edges_.size())});
  states_.push_back({.ops = step.ops});
  return target;
}

/// The nodes that the steps so far have found, by step number.
struct Automaton::Walk {
  struct Found {
    std::uint32_t node;  // Not a NodeId, which would be cleared for every walk.
    std::uint8_t distance;
    std::uint8_t operand_taken;
  };
  Walk(const Model& model, Marks& marks, std::vector<RootRef>& accepted)
      : model(model), marks(marks), accepted(accepted) {}

  const Model& model;
  Marks& marks;
  std::vector<RootRef>& accepted;
  std::array<Found, kMostSteps + 1> found;
};

void Automaton::take(std::uint32_t edge, NodeId node, std::uint8_t distance, std::size_t step, Walk& walk) const {
  for (; edge != kNone; edge = edges_[edge].next) {
    const State& state = states_[edges_[edge].state];
    walk.found[step] = {node.index, distance, 0};
    for (const RootRef root : state.accepted) walk.accepted.push_back(root);
    for (const Question& question : state.questions) {
      Walk::Found& from = walk.found[question.from];
      const NodeId reader(from.node);
      if (from.distance != 0) walk.marks[reader].note_reach(from.distance);
      const bool either = question.input == kEitherOperand;
      std::size_t slot = either ? 0 : question.input == kOtherOperand ? 1 - from.operand_taken : question.input;
      do {
        const ValueId input = walk.model.input(reader, slot);
        const NodeId producer = input ? walk.model.producer(input) : NodeId();
        const std::uint32_t next = producer ? question.edge_for(walk.model.op(producer)) : kNone;
        if (either) from.operand_taken = slot;
        if (next != kNone) take(next, producer, from.distance + 1, step + 1, walk);
      } while (either && ++slot < 2);
    }
  }
}

void Automaton::walk_from(std::uint32_t edge, const Model& model, NodeId node, Marks& marks,
                          std::vector<RootRef>& found) const {
  Walk walk(model, marks, found);
  take(edge, node, 0, 1, walk);
}

}  // namespace regraft::engine
