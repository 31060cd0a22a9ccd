#include "program/walk.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

#include "program/limits.hpp"
#include "support/overloaded.hpp"

namespace regraft::program {
namespace {

template <class Item>
Few<Item> few(const std::vector<Item>& items) {
  return {items.begin(), items.end()};
}

/// The expression that evaluating this one goes on to, besides its parts.
ExprId definition_of(const Program& program, const Expr& expression) {
  if (const auto* param = std::get_if<expr::Param>(&expression.form)) return program.params[param->index].value;
  if (const auto* call = std::get_if<expr::FunctionCall>(&expression.form)) {
    return program.functions[call->function].body;
  }
  return {};
}

}  // namespace

Few<ExprId> parts(const Expr& expression) {
  using Ids = Few<ExprId>;
  return std::visit(
      Overloaded{[](const expr::List& list) { return few(list.items); },
                 [](const expr::Spread& spread) { return Ids{spread.list}; },
                 [](const expr::Comprehension& loop) {
                   return loop.condition ? Ids{loop.item, loop.list, loop.condition} : Ids{loop.item, loop.list};
                 },
                 [](const expr::Conditional& choice) { return Ids{choice.then, choice.condition, choice.otherwise}; },
                 [](const expr::ShortCircuit& pair) { return Ids{pair.left, pair.right}; },
                 [](const expr::BuiltinCall& call) { return few(call.arguments); },
                 [](const expr::FunctionCall& call) { return few(call.arguments); },
                 [](const expr::OperatorCall& call) {
                   Ids ids{call.op};
                   ids.insert(ids.end(), call.arguments.begin(), call.arguments.end());
                   for (const expr::Keyword& keyword : call.keywords) ids.push_back(keyword.value);
                   return ids;
                 },
                 [](const auto&) { return Ids{}; }},
      expression.form);
}

Few<PatternId> parts(const Pattern& pattern) {
  using Ids = Few<PatternId>;
  return std::visit(
      Overloaded{
          [](const pattern::Bind& bind) { return bind.inner ? Ids{bind.inner} : Ids{}; },
          [](const pattern::Optional& optional) { return Ids{optional.inner}; },
          [](const pattern::Typed& typed) { return typed.shape ? Ids{typed.inner, typed.shape} : Ids{typed.inner}; },
          [](const pattern::List& list) { return few(list.items); },
          [](const pattern::Each& each) { return Ids{each.element}; },
          [](const pattern::Alternatives& alternatives) { return few(alternatives.options); },
          [](const pattern::Guarded& guarded) { return Ids{guarded.inner}; },
          [](const pattern::Call& call) {
            Ids ids = few(call.inputs);
            for (const pattern::Setting& setting : call.settings) ids.push_back(setting.value);
            return ids;
          },
          [](const pattern::Output& output) { return Ids{output.call}; }, [](const auto&) { return Ids{}; }},
      pattern.form);
}

ExprId expression_of(const Pattern& pattern) {
  if (const auto* equals = std::get_if<pattern::Equals>(&pattern.form)) return equals->value;
  if (const auto* guarded = std::get_if<pattern::Guarded>(&pattern.form)) return guarded->condition;
  return {};
}

Few<Slot> slots_of(const Pattern& pattern) {
  if (const auto* bind = std::get_if<pattern::Bind>(&pattern.form)) return {bind->slot};
  if (const auto* rest = std::get_if<pattern::Rest>(&pattern.form))
    return rest->slot ? Few<Slot>{rest->slot} : Few<Slot>();
  const auto* call = std::get_if<pattern::Call>(&pattern.form);
  if (call == nullptr) return {};
  Few<Slot> slots = few(call->outputs);
  if (call->more_slot) slots.push_back(call->more_slot);
  if (call->others_slot) slots.push_back(call->others_slot);
  slots.erase(std::remove(slots.begin(), slots.end(), Slot()), slots.end());
  return slots;
}

Op called_operator(const Program& program, ExprId id) {
  const auto* call = std::get_if<expr::OperatorCall>(&program[id].form);
  const auto* literal = call == nullptr ? nullptr : std::get_if<expr::Literal>(&program[call->op].form);
  const Op* op = literal == nullptr ? nullptr : std::get_if<Op>(&literal->value);
  return op == nullptr ? Op() : *op;
}

std::vector<PatternId> reachable(const Program& program, PatternId root) {
  std::vector<PatternId> found;
  std::vector<PatternId> pending{root};
  boost::unordered_flat_set<std::uint32_t> seen;
  while (!pending.empty()) {
    const PatternId id = pending.back();
    pending.pop_back();
    if (!seen.insert(id.index).second) continue;
    found.push_back(id);
    const auto below = parts(program[id]);
    pending.insert(pending.end(), below.rbegin(), below.rend());
  }
  return found;
}

bool matches_a_node(const Program& program, PatternId pattern) {
  std::vector<PatternId> pending{pattern};  // Every one of these must.
  boost::unordered_flat_set<std::uint32_t> seen;
  while (!pending.empty()) {
    const PatternId id = pending.back();
    pending.pop_back();
    const auto& form = program[id].form;
    const auto* call = std::get_if<pattern::Call>(&form);
    if ((call != nullptr && call->repeat == pattern::Repeat::Once) || !seen.insert(id.index).second) continue;
    const auto below = parts(program[id]);
    if (below.empty() || std::holds_alternative<pattern::Optional>(form) ||
        std::holds_alternative<pattern::List>(form)) {
      return false;
    }
    const bool all = std::holds_alternative<pattern::Alternatives>(form);
    pending.insert(pending.end(), below.begin(), all ? below.end() : below.begin() + 1);
  }
  return true;
}

std::optional<Location> find_too_deep(const Program& program) {
  std::vector<std::size_t> depths;
  for (const Expr& expression : program.expressions) {
    const ExprId definition = definition_of(program, expression);
    std::size_t deepest = definition ? depths[definition.index] : 0;
    for (const ExprId part : parts(expression)) deepest = std::max(deepest, depths[part.index]);
    if (depths.emplace_back(deepest + 1) > kMaxDepth) return expression.location;
  }
  depths.clear();
  for (const Pattern& pattern : program.patterns) {
    std::size_t deepest = 0;
    for (const PatternId part : parts(pattern)) deepest = std::max(deepest, depths[part.index]);
    if (depths.emplace_back(deepest + 1) > kMaxDepth) return pattern.location;
  }
  return std::nullopt;
}

}  // namespace regraft::program
