#include "verify/hints.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "engine/convert.hpp"
#include "engine/evaluate.hpp"
#include "program/walk.hpp"

namespace regraft::verify {
namespace {

namespace expr = program::expr;
namespace pattern = program::pattern;

Tensor to_tensor(engine::Context& context, const engine::Datum& datum) {
  if (const auto* text = datum.as<std::string_view>())
    return Tensor({.dtype = DType::String, .strings = {std::string(*text)}});
  const DType* dtype = datum.as<DType>();
  const engine::Datum plain = dtype != nullptr ? engine::integer(static_cast<std::int64_t>(*dtype)) : datum;
  const DType natural = engine::natural_dtype(plain);
  const engine::Datum made = engine::make_constant(context, plain, is_floating(natural) ? DType::Double : DType::Int64);
  return made.is<ValueId>() ? context.analysis.constant(*made.as<ValueId>()) : Tensor();
}

/// `roots`, their parts, and the bodies of the functions and params that those use.
std::set<program::ExprId> closure(const program::Program& program, std::vector<program::ExprId> roots) {
  std::set<program::ExprId> seen;
  while (!roots.empty()) {
    const program::ExprId id = roots.back();
    roots.pop_back();
    if (!id || !seen.insert(id).second) continue;
    std::ranges::copy(parts(program[id]), std::back_inserter(roots));
    const auto& form = program[id].form;
    if (const auto* call = std::get_if<expr::FunctionCall>(&form))
      roots.push_back(program.functions[call->function].body);
    if (const auto* param = std::get_if<expr::Param>(&form)) roots.push_back(program.params[param->index].value);
  }
  return seen;
}

template <class T>
std::vector<T> literals_among(const program::Program& program, const std::set<program::ExprId>& expressions) {
  std::vector<T> found;
  for (const program::ExprId id : expressions) {
    const auto* literal = std::get_if<expr::Literal>(&program[id].form);
    if (const T* value = literal != nullptr ? std::get_if<T>(&literal->value) : nullptr) found.push_back(*value);
  }
  return found;
}

std::int64_t first_opset(Op op) {
  const std::span<const onnx::Schema> versions = onnx::schema_versions(op);
  return versions.empty() || op.domain() ? 1 : versions.front().since;
}

void note_pattern(Hints& hints, engine::Context& context, program::PatternId id) {
  const program::Program& program = context.program();
  const auto& form = program[id].form;
  if (const auto* equals = std::get_if<pattern::Equals>(&form)) {
    hints.literals[equals->value] = to_tensor(context, engine::evaluate(context, equals->value, {}));
  } else if (const auto* call = std::get_if<pattern::Call>(&form)) {
    std::ranges::copy(call->ops, std::back_inserter(hints.matched));
    hints.least_opset = std::max(hints.least_opset, first_opset(std::ranges::min(call->ops, {}, first_opset)));
  } else if (const auto* typed = std::get_if<pattern::Typed>(&form)) {
    program::PatternId inner = typed->inner;
    if (const auto* optional = std::get_if<pattern::Optional>(&program[inner].form)) inner = optional->inner;
    if (const auto* variable = std::get_if<pattern::Bind>(&program[inner].form))
      hints.annotations.emplace(variable->slot, id);
  }
}

}  // namespace

Hints::Hints(const engine::RuleRef& rule) {
  const program::Program& program = rule.unit->program;
  Model scratch;
  analysis::Analysis analysis(scratch);
  engine::Context context(scratch, analysis);
  context.begin(*rule.unit, rule.rule->name, Model::main_graph());

  std::set<program::PatternId> patterns;
  for (const program::PatternId root : rule.rule->roots) {
    for (const program::PatternId id : reachable(program, root)) patterns.insert(id);
  }
  std::vector<program::ExprId> conditions{rule.rule->condition}, results;
  for (const program::PatternId id : patterns) {
    note_pattern(*this, context, id);
    conditions.push_back(expression_of(program[id]));
  }
  for (const program::Statement& statement : rule.rule->replacement) results.push_back(statement.value);

  std::set<program::ExprId> expressions = closure(program, conditions);
  neighbours = literals_among<Op>(program, expressions);
  std::set<program::ExprId> built = closure(program, results);
  for (const Op op : literals_among<Op>(program, built)) least_opset = std::max(least_opset, first_opset(op));
  expressions.merge(built);
  std::set<double> mentioned;
  for (const double number : literals_among<double>(program, expressions)) {
    if (std::isfinite(number)) mentioned.insert({number, -number});
  }
  for (const std::int64_t number : literals_among<std::int64_t>(program, expressions)) {
    mentioned.insert({static_cast<double>(number), -static_cast<double>(number)});
  }
  numbers.assign(mentioned.begin(), mentioned.end());
}

}  // namespace regraft::verify
