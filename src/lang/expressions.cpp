#include "lang/expressions.hpp"

#include <algorithm>
#include <ranges>

#include "lang/literals.hpp"
#include "lang/operators.hpp"

namespace regraft::lang {
namespace {

using program::Builtin;
using Role = Variable::Role;

void check_param(Context& context, Definition& definition, const syntax::Param& param) {
  Variables variables;
  const ExprId value =
      ExpressionChecker(context, variables, {}, ExpressionChecker::Purpose::Constant).check(param.value);
  definition.index = context.program.params.size();
  context.program.params.push_back({std::string(param.name.text), value, param.name.location});
}

void check_function(Context& context, Definition& definition, const syntax::Function& function) {
  check_parameter_names(context, function.parameters);
  Variables variables;
  ExpressionChecker checker(context, variables);
  for (const Term& parameter : function.parameters) checker.declare(parameter);
  const ExprId body = function.body ? checker.check(*function.body) : ExprId();
  definition.index = context.program.functions.size();
  context.program.functions.push_back({.name = std::string(function.name.text),
                                       .parameter_count = static_cast<std::uint32_t>(function.parameters.size()),
                                       .slot_count = static_cast<std::uint32_t>(variables.all().size()),
                                       .body = body,
                                       .location = function.name.location});
}

}  // namespace

bool check_definition(Context& context, Definition& definition, Location use) {
  return context.check_once(definition, use, [&] {
    if (const auto* param = definition.as<syntax::Param>()) check_param(context, definition, *param);
    if (const auto* function = definition.as<syntax::Function>()) check_function(context, definition, *function);
  });
}

bool check_variable_name(Context& context, const Term& name) {
  if (!named_constant(name.text)) return true;
  context.error(name.location, "'{}' cannot be the name of a variable", name.text);
  return false;
}

void check_parameter_names(Context& context, std::span<const Term> names) {
  std::unordered_map<std::string_view, Location> seen;
  for (const Term& name : names) {
    const auto [first, added] = seen.try_emplace(name.text, name.location);
    if (!added && name.text != "_")
      report_duplicate(context.findings, "the parameter", name.text, name.location, first->second);
    check_variable_name(context, name);
  }
}

Slot ExpressionChecker::declare(const Term& name) {
  const Slot slot = variables_.add(name.text == "_" ? "" : name.text, name.location);
  if (check_variable_name(context_, name) && name.text != "_") locals_.push_back({name.text, slot});
  return slot;
}

const Local* ExpressionChecker::find(std::string_view name) const {
  const auto found = std::ranges::find(locals_.rbegin(), locals_.rend(), name, &Local::name);
  return found == locals_.rend() ? nullptr : &*found;
}

Role ExpressionChecker::role_of(const Term& term) const {
  const Local* local = term.kind == Kind::Name ? find(term.text) : nullptr;
  return local != nullptr && local->slot ? variables_[local->slot].role : Role::Unknown;
}

ExprId ExpressionChecker::builtin(Builtin builtin, std::vector<ExprId> arguments, const Term& term) {
  return add(expr::BuiltinCall{builtin, std::move(arguments)}, term.location);
}

ExprId ExpressionChecker::check(const Term& term) {
  const Descent descent(context_, term.location);
  if (auto literal = read_literal(term, context_.findings)) return add(std::move(*literal), term.location);
  switch (term.kind) {
    case Kind::Name: return name(term);
    case Kind::Qualified: return operators(term);
    case Kind::Call: return call(term);
    case Kind::Comprehension: return comprehension(term);
    case Kind::Binary: return binary(term, term[0]);
    case Kind::Chained:
      return add(expr::ShortCircuit{expr::Connective::And, check(term[0]), binary(term, term[0][1])}, term.location);
    case Kind::Conditional:
      return add(expr::Conditional{check(term[1]), check(term[0]), check(term[2])}, term.location);
    case Kind::Index: return builtin(Builtin::index, {check(term[0]), check(term[1])}, term);
    case Kind::Slice:
      return builtin(Builtin::slice, {check(term[0]), check(term[1]), check(term[2]), check(term[3])}, term);
    case Kind::Omitted: return add(expr::Literal{}, term.location);
    case Kind::Unary:
      if (term.text == "+" || term.text == "~") return check(term[0]);
      return builtin(term.text == "-" ? Builtin::negate : Builtin::logical_not, {check(term[0])}, term);
    case Kind::List: {
      expr::List list;
      for (const Term& part : term.parts) list.items.push_back(item(part));
      return add(std::move(list), term.location);
    }
    case Kind::Spread:
      context_.error(term.location, "'*' spreads a list only into a list or an operator's inputs");
      break;
    default: context_.error(term.location, "only an operator takes named arguments");
  }
  check(term[0]);
  return stand_in(term);
}

ExprId ExpressionChecker::item(const Term& term) {
  if (term.kind != Kind::Spread) return check(term);
  if (const Role role = role_of(term[0]); role == Role::Value || role == Role::Attributes) {
    context_.findings.error(term.location, fmt::format("'{}' is not a list", term[0].text),
                            role == Role::Value ? "" : fmt::format("did you mean '**{}'?", term[0].text));
  }
  return add(expr::Spread{check(term[0])}, term.location);
}

ExprId ExpressionChecker::name(const Term& term) {
  if (const Local* local = find(term.text)) {
    if (local->literal != nullptr) return ExpressionChecker(context_, variables_).check(*local->literal);
    if (local->slot) {
      ++variables_[local->slot].uses;
      return add(expr::Variable{local->slot}, term.location);
    }
    context_.findings.error(term.location,
                            fmt::format("'{}' is not bound inside the pattern that this 'where' guards", term.text),
                            "move the condition to the rule's own 'where'");
  } else if (Definition* definition = context_.names.find(term.text, term.location)) {
    if (definition->as<syntax::OperatorSet>() != nullptr) return operators(term);
    if (definition->as<syntax::Param>() == nullptr) {
      context_.misused(term, *definition, "a value");
    } else if (check_definition(context_, *definition, term.location)) {
      return add(expr::Param{definition->index}, term.location);
    }
  } else if (standard_operator(term.text)) {
    return operators(term);
  } else if (term.text == "_") {
    context_.error(term.location, "'_' binds nothing, so it has no value");
  } else {
    std::vector<std::string_view> known;
    std::ranges::transform(locals_, std::back_inserter(known), &Local::name);
    for (const auto names : {constant_names(), dtype_names()}) known.insert(known.end(), names.begin(), names.end());
    context_.unknown("variable", term, std::move(known));
  }
  return stand_in(term);
}

ExprId ExpressionChecker::operators(const Term& term) {
  expr::List list;
  for (const Op op : resolve_operators(context_, term)) list.items.push_back(add(expr::Literal{op}, term.location));
  const bool is_set = term.kind == Kind::Name && context_.names.find(term.text, term.location) != nullptr;
  return is_set || list.items.empty() ? add(std::move(list), term.location) : list.items.front();
}

ExprId ExpressionChecker::binary(const Term& term, const Term& left) {
  const ExprId first = check(left);
  const ExprId second = check(term[1]);
  if (term.text == "and") return add(expr::ShortCircuit{expr::Connective::And, first, second}, term.location);
  if (term.text == "or") return add(expr::ShortCircuit{expr::Connective::Or, first, second}, term.location);
  if (term.text == "??") return add(expr::ShortCircuit{expr::Connective::Fallback, first, second}, term.location);
  if (term.text == "not in")
    return builtin(Builtin::logical_not, {builtin(Builtin::contains, {first, second}, term)}, term);
  return builtin(program::builtin_named(term.text).value(), {first, second}, term);
}

ExprId ExpressionChecker::comprehension(const Term& term) {
  if (purpose_ == Purpose::Constant) context_.error(term.location, "a param's value cannot have a 'for'");
  expr::Comprehension loop{.list = check(term[2])};
  const std::size_t outer = locals_.size();
  for (const Term& target : term[1].parts) {
    if (target.kind == Kind::Spread) context_.error(target.location, "'for' takes a fixed number of names");
    loop.variables.push_back(declare(target.kind == Kind::Spread ? target[0] : target));
  }
  if (term.parts.size() > 3) loop.condition = check(term[3]);
  loop.item = check(term[0]);
  locals_.resize(outer);
  return add(std::move(loop), term.location);
}

std::vector<ExprId> ExpressionChecker::plain_arguments(const Term& call, std::size_t least, std::size_t most) {
  std::vector<ExprId> arguments;
  for (const Term& argument : call.parts | std::views::drop(1)) arguments.push_back(check(argument));
  if (arguments.size() < least || arguments.size() > most) {
    context_.error(call[0].location, "{} takes {}, not {}", call[0].text, counted(least, most, "argument"),
                   arguments.size());
  }
  return arguments;
}

ExprId ExpressionChecker::call(const Term& term) {
  const Term& callee = term[0];
  if (callee.kind != Kind::Name) return operator_call(term, check(callee));
  Definition* definition = context_.names.find(callee.text, callee.location);
  if (const auto* function = definition != nullptr ? definition->as<syntax::Function>() : nullptr) {
    if (purpose_ == Purpose::Constant)
      context_.error(callee.location, "a param's value can call only built-in functions");
    std::vector<ExprId> arguments = plain_arguments(term, function->parameters.size(), function->parameters.size());
    if (!check_definition(context_, *definition, callee.location)) return stand_in(term);
    return add(expr::FunctionCall{definition->index, std::move(arguments)}, term.location);
  }
  if (const auto id = program::builtin_named(callee.text)) {
    const program::BuiltinInfo& info = program::builtins()[static_cast<std::size_t>(*id)];
    return builtin(*id, plain_arguments(term, info.min_arguments, info.max_arguments), term);
  }
  if (role_of(callee) != Role::Unknown) {
    context_.findings.error(callee.location,
                            fmt::format("'{}' is a variable of the pattern, not an operator", callee.text),
                            fmt::format("did you mean 'op({})'?", callee.text));
  } else if (find(callee.text) != nullptr || (definition != nullptr ? definition->as<syntax::Param>() != nullptr
                                                                    : bool(standard_operator(callee.text)))) {
    return operator_call(term, check(callee));
  } else if (definition != nullptr) {
    context_.misused(
        callee, *definition, "a function or an operator",
        definition->as<syntax::OperatorSet>() != nullptr ? "name the line, as in y = ..., and call op(y)(...)" : "");
  } else {
    std::vector<std::string_view> known(onnx::operator_names().begin(), onnx::operator_names().end());
    const bool capital = callee.text.front() <= 'Z';
    for (const auto& info : program::builtins()) known.insert(capital ? known.end() : known.begin(), info.name);
    context_.unknown(capital ? "operator" : "function", callee, std::move(known));
  }
  return operator_call(term, add(expr::List{}, callee.location));
}

ExprId ExpressionChecker::operator_call(const Term& term, ExprId op) {
  const Arguments arguments(context_, term);
  if (purpose_ == Purpose::Constant)
    context_.error(term[0].location, "a param's value can call only built-in functions");
  if (const auto* literal = std::get_if<expr::Literal>(&context_.program[op].form)) {
    if (const Op* known = std::get_if<Op>(&literal->value)) {
      check_arguments(context_, {known, 1}, term[0], arguments, Side::Replacement);
    } else {
      context_.error(term[0].location, "this is not an operator, so it cannot be called");
    }
  }
  expr::OperatorCall call{op};
  for (const Term* input : arguments.inputs) {
    if (const Role role = role_of(*input); role == Role::Values || role == Role::Attributes) {
      context_.findings.error(input->location, fmt::format("'{}' is not one value", input->text),
                              fmt::format("did you mean '{}{}'?", role == Role::Values ? "*" : "**", input->text));
    }
    call.arguments.push_back(item(*input));
  }
  for (const Term& argument : term.parts | std::views::drop(1)) {
    if (argument.kind != Kind::Keyword && argument.kind != Kind::Attributes) continue;
    const Role role = role_of(argument[0]);
    if (argument.kind == Kind::Attributes && role != Role::Unknown && role != Role::Attributes) {
      context_.findings.error(argument.location, fmt::format("'{}' does not hold attributes", argument[0].text),
                              "bind them with '**name' in the pattern");
    }
    call.keywords.push_back({Symbol(argument.text), check(argument[0])});
  }
  return add(std::move(call), term.location);
}

}  // namespace regraft::lang
