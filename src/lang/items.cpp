#include "lang/items.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <climits>

#include "lang/expressions.hpp"
#include "lang/limits.hpp"
#include "lang/literals.hpp"
#include "lang/operators.hpp"
#include "lang/patterns.hpp"
#include "lang/rules.hpp"
#include "support/text.hpp"

namespace regraft::lang {
namespace {

using onnx::Arity;
using program::OperatorDeclaration;

/// The items of one kind that have been seen, by name.
using Seen = std::unordered_map<std::string_view, Location>;

void check_unique(Context& context, Seen& seen, std::string_view what, const Term& name) {
  const auto [first, added] = seen.try_emplace(name.text, name.location);
  if (!added) report_duplicate(context.findings, what, name.text, name.location, first->second);
}

Definition& definition_of(Context& context, const Term& name) { return *context.names.find(name.text, name.location); }

void check_domain(Context& context, const syntax::Domain& written, Seen& seen) {
  const std::string name = read_string(written.domain, context.findings);
  const program::Domain domain{Symbol(name), read_integer(written.version, context.findings)};
  definition_of(context, written.name).domain = domain.name;
  if (name.empty() || name == "ai.onnx") {
    return context.error(written.domain.location,
                         "standard operators need no domain, and take their version from the model");
  }
  if (domain.version < 1 || domain.version > INT_MAX)
    context.error(written.version.location, "a version is from 1 to {}", INT_MAX);
  const auto [first, added] = seen.try_emplace(domain.name.text(), written.version.location);
  if (added) return context.program.domains.push_back(domain);
  if (std::ranges::find(context.program.domains, domain.name, &program::Domain::name)->version != domain.version) {
    context.error(written.version.location, "the domain \"{}\" is declared with two versions", name);
    context.findings.note(first->second, "this is the other");
  }
}

void add_input(Context& context, const syntax::Operator::Formal& formal, onnx::Schema& schema) {
  const Arity arity = formal.mark.empty() ? Arity::Single : formal.mark == "?" ? Arity::Optional : Arity::Variadic;
  if (!schema.attributes.empty()) {
    context.error(formal.name.location, "inputs come before attributes");
  } else if (schema.max_inputs == INT_MAX) {
    context.error(formal.name.location, "the starred input must be the last");
  }
  schema.inputs.push_back({.name = Symbol(formal.name.text), .arity = arity});
  schema.max_inputs = arity == Arity::Variadic ? INT_MAX : static_cast<int>(schema.inputs.size());
  if (arity == Arity::Single) schema.min_inputs = static_cast<int>(schema.inputs.size());
}

void add_attribute(Context& context, const syntax::Operator::Formal& formal, onnx::Schema& schema) {
  const auto kinds = attribute_kind_names();
  const auto kind = std::ranges::find(kinds, formal.kind->text);
  if (kind == kinds.end()) {
    context.findings.error(formal.kind->location, fmt::format("unknown kind of attribute '{}'", formal.kind->text),
                           fmt::format("it is one of {}", fmt::join(kinds, ", ")));
  }
  schema.attributes.push_back({.name = Symbol(formal.name.text),
                               .kind = static_cast<onnx::AttributeKind>(kind - kinds.begin()),
                               .required = !formal.default_value});
}

/// Makes the schema that calls are checked against. The declaration's expressions may call other operators.
void declare_operator(Context& context, const syntax::Operator& written, Seen& seen) {
  if (written.name.kind != Kind::Qualified) {
    return context.findings.error(written.name.location, "only a custom operator can be declared",
                                  "put its domain in front, as in acme.Norm");
  }
  const std::vector<Op> ops = resolve_operators(context, written.name);
  if (ops.empty()) return;
  if (onnx::newest_opset(ops.front().domain()) != 0)
    return context.error(written.name.location, "only a custom operator can be declared");
  onnx::Schema schema{.op = ops.front(), .min_outputs = 1, .max_outputs = static_cast<int>(written.results.size())};
  std::vector<Term> names;
  for (const auto& formal : written.formals) {
    names.push_back(formal.name);
    (formal.kind ? add_attribute : add_input)(context, formal, schema);
  }
  check_parameter_names(context, names);
  check_unique(context, seen, "the operator", {Kind::Name, written.name.location, Symbol(to_string(schema.op)).text()});
  std::ranges::sort(schema.attributes, {}, [](const auto& attribute) { return attribute.name.text(); });
  context.declared.try_emplace(schema.op, std::move(schema));
}

OperatorDeclaration::Result check_result(Context& context, const Term& result, ExpressionChecker& expressions) {
  if (result.kind == Kind::Name) {
    const auto ask = [&](program::Builtin builtin) {
      return context.add(program::Expr{expr::BuiltinCall{builtin, {expressions.check(result)}}, result.location});
    };
    return {ask(program::Builtin::dtype), ask(program::Builtin::shape)};
  }
  if (result[0].text != "tensor") context.error(result[0].location, "a result is 'like x' or 'tensor(dtype, shape)'");
  return {expressions.check(result[1]), result.parts.size() > 2 ? expressions.check(result[2]) : ExprId()};
}

void check_operator(Context& context, const syntax::Operator& written) {
  if (written.name.kind != Kind::Qualified) return;
  const std::vector<Op> ops = resolve_operators(context, written.name);
  if (ops.empty() || !context.declared.contains(ops.front())) return;
  const onnx::Schema& schema = context.declared.at(ops.front());
  OperatorDeclaration declaration{.op = schema.op, .location = written.name.location};
  for (const onnx::Formal& input : schema.inputs) declaration.inputs.push_back({input.name, input.arity});
  Variables variables;
  ExpressionChecker expressions(context, variables);
  for (const auto& formal : written.formals) expressions.declare(formal.name);
  for (const auto& formal : written.formals) {
    const auto* attribute = formal.kind ? schema.attribute(Symbol(formal.name.text)) : nullptr;
    if (attribute == nullptr) continue;
    ExprId value;
    if (formal.default_value) {
      check_attribute_value(context, formal.name.text, *formal.default_value, attribute->kind);
      value =
          ExpressionChecker(context, variables, {}, ExpressionChecker::Purpose::Constant).check(*formal.default_value);
    }
    declaration.attributes.push_back({attribute->name, attribute->kind, value});
  }
  for (const Term& result : written.results) declaration.results.push_back(check_result(context, result, expressions));
  declaration.slot_count = variables.all().size();
  context.program.operators.push_back(std::move(declaration));
}

void check_named_pattern(Context& context, const syntax::NamedPattern& written) {
  Definition& definition = definition_of(context, written.name);
  if (definition.name != &written.name) return;
  const std::size_t patterns = context.program.patterns.size();
  const std::size_t expressions = context.program.expressions.size();
  const std::size_t errors = context.findings.errors();
  Variables variables;
  context.attempt([&] { PatternChecker(context, variables).check_alone(definition); });
  if (context.findings.errors() != errors) definition.state = Definition::State::Broken;
  // Every param and function is in the program by now, so nothing that is needed goes with these.
  context.program.patterns.resize(patterns);
  context.program.expressions.resize(expressions);
}

program::Test check_test(Context& context, const syntax::Test& written, const Seen& rules) {
  using Expectation = program::Test::Expectation;
  program::Test test{.name = std::string(written.name.text), .model = written.model, .location = written.name.location};
  for (const Term& name : written.rules) {
    test.rules.emplace_back(name.text);
    if (rules.contains(name.text)) continue;
    std::vector<std::string_view> known;
    std::ranges::transform(context.program.rules, std::back_inserter(known), &program::Rule::name);
    context.unknown("rule", name, std::move(known));
  }
  const auto says = [&](std::string_view word) {
    return written.remaining.size() == 1 && written.remaining.front().is_name(word);
  };
  test.expectation = written.expected    ? Expectation::Model
                     : says("unchanged") ? Expectation::Unchanged
                                         : Expectation::Operators;
  test.expected = written.expected.value_or(Location{written.model.source});
  if (says("unchanged") || says("nothing")) return test;
  for (const Term& name : written.remaining) {
    const std::vector<Op> ops = resolve_operators(context, name);
    if (ops.size() > 1) context.error(name.location, "a test lists single operators, not sets");
    test.operators.insert(test.operators.end(), ops.begin(), ops.end());
  }
  return test;
}

}  // namespace

void check_items(Context& context) {
  const auto for_each = [&]<class Item>(std::vector<Item> syntax::File::* items, auto check) {
    for (const std::uint32_t source : context.sources.order) {
      for (const Item& item : context.sources.units[source].syntax.*items) {
        if (context.findings.full() || context.size > kMaxProgramSize) return;
        context.attempt([&] { check(item); });
      }
    }
  };
  const auto define = [&](const auto& item) {
    check_definition(context, definition_of(context, item.name), item.name.location);
  };
  using syntax::File;
  Seen domains, operators, rules, targets;
  std::vector<Seen> tests(context.sources.units.size());
  for_each(&File::domains, [&](const auto& domain) { check_domain(context, domain, domains); });
  for_each(&File::operators, [&](const auto& op) { declare_operator(context, op, operators); });
  for_each(&File::sets, [&](const auto& set) { resolve_operators(context, set.name); });
  for_each(&File::params, define);
  for_each(&File::functions, define);
  for_each(&File::operators, [&](const auto& op) { check_operator(context, op); });
  for_each(&File::patterns, [&](const auto& pattern) { check_named_pattern(context, pattern); });
  for_each(&File::rules, [&](const auto& rule) {
    check_unique(context, rules, "the rule", rule.name);
    context.program.rules.push_back(check_rule(context, rule));
  });
  for_each(&File::targets, [&](const auto& target) {
    check_unique(context, targets, "the target", target.name);
    context.program.targets.push_back(check_target(context, target));
  });
  for_each(&File::broken_rules, [&](const Term& name) { rules.try_emplace(name.text); });
  for_each(&File::tests, [&](const auto& test) {
    check_unique(context, tests[test.model.source], "the test", test.name);
    context.program.tests.push_back(check_test(context, test, rules));
  });
}

}  // namespace regraft::lang
