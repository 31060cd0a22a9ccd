#pragma once

#include <concepts>
#include <tuple>
#include <type_traits>

#include "program/program.hpp"

// The plugin format: the fields of each struct, numbered from 1 in the order listed, for writing and for reading.
// Plugins that users keep depend on these lists, on the order of each variant's alternatives and on the numbers of each
// enum, so all three may only grow at the end. A new field's zero or empty value must mean what its absence did.
namespace regraft::program {

template <class T, class Struct>
concept Is = std::same_as<std::remove_const_t<T>, Struct>;

auto fields(Is<Location> auto& x) { return std::tie(x.source, x.begin, x.end); }

auto fields(Is<expr::Literal> auto& x) { return std::tie(x.value); }
auto fields(Is<expr::Variable> auto& x) { return std::tie(x.slot); }
auto fields(Is<expr::Param> auto& x) { return std::tie(x.index); }
auto fields(Is<expr::List> auto& x) { return std::tie(x.items); }
auto fields(Is<expr::Spread> auto& x) { return std::tie(x.list); }
auto fields(Is<expr::Comprehension> auto& x) { return std::tie(x.item, x.variables, x.list, x.condition); }
auto fields(Is<expr::Conditional> auto& x) { return std::tie(x.condition, x.then, x.otherwise); }
auto fields(Is<expr::ShortCircuit> auto& x) { return std::tie(x.connective, x.left, x.right); }
auto fields(Is<expr::BuiltinCall> auto& x) { return std::tie(x.builtin, x.arguments); }
auto fields(Is<expr::FunctionCall> auto& x) { return std::tie(x.function, x.arguments); }
auto fields(Is<expr::Keyword> auto& x) { return std::tie(x.name, x.value); }
auto fields(Is<expr::OperatorCall> auto& x) { return std::tie(x.op, x.arguments, x.keywords); }
auto fields(Is<Expr> auto& x) { return std::tie(x.form, x.location); }

auto fields(Is<std::monostate> auto& /*x*/) { return std::tie(); }
auto fields(Is<pattern::Any> auto& /*x*/) { return std::tie(); }
auto fields(Is<pattern::Absent> auto& /*x*/) { return std::tie(); }
auto fields(Is<pattern::Bind> auto& x) { return std::tie(x.slot, x.inner); }
auto fields(Is<pattern::Optional> auto& x) { return std::tie(x.inner); }
auto fields(Is<pattern::Typed> auto& x) { return std::tie(x.inner, x.constant, x.dtypes, x.shape); }
auto fields(Is<pattern::Equals> auto& x) { return std::tie(x.value, x.approximate); }
auto fields(Is<pattern::List> auto& x) { return std::tie(x.items); }
auto fields(Is<pattern::Rest> auto& x) { return std::tie(x.slot); }
auto fields(Is<pattern::Each> auto& x) { return std::tie(x.element, x.collected); }
auto fields(Is<pattern::Alternatives> auto& x) { return std::tie(x.options); }
auto fields(Is<pattern::Guarded> auto& x) { return std::tie(x.inner, x.condition); }
auto fields(Is<pattern::Setting> auto& x) { return std::tie(x.name, x.value); }
auto fields(Is<pattern::Call> auto& x) {
  return std::tie(x.ops, x.repeat, x.shared, x.inputs, x.settings, x.others, x.others_slot, x.outputs, x.more_outputs,
                  x.more_slot);
}
auto fields(Is<pattern::Output> auto& x) { return std::tie(x.call, x.index); }
auto fields(Is<Pattern> auto& x) { return std::tie(x.form, x.location); }

auto fields(Is<SourceFile> auto& x) { return std::tie(x.name, x.text); }
auto fields(Is<Domain> auto& x) { return std::tie(x.name, x.version); }
auto fields(Is<Param> auto& x) { return std::tie(x.name, x.value, x.location); }
auto fields(Is<Function> auto& x) { return std::tie(x.name, x.parameter_count, x.slot_count, x.body, x.location); }
auto fields(Is<OperatorDeclaration::Input> auto& x) { return std::tie(x.name, x.arity); }
auto fields(Is<OperatorDeclaration::Attribute> auto& x) { return std::tie(x.name, x.kind, x.default_value); }
auto fields(Is<OperatorDeclaration::Result> auto& x) { return std::tie(x.dtype, x.shape); }
auto fields(Is<OperatorDeclaration> auto& x) {
  return std::tie(x.op, x.inputs, x.attributes, x.results, x.slot_count, x.location);
}
auto fields(Is<Statement::Target> auto& x) { return std::tie(x.slot, x.is_list); }
auto fields(Is<Statement> auto& x) { return std::tie(x.targets, x.value, x.replaces, x.location); }
auto fields(Is<SiblingGroup> auto& x) { return std::tie(x.anchor, x.collected); }
auto fields(Is<Rule> auto& x) {
  return std::tie(x.name, x.location, x.doc, x.phase, x.priority, x.once, x.approximate, x.outline, x.placement,
                  x.variables, x.roots, x.line_order, x.siblings, x.condition, x.replacement);
}
auto fields(Is<Target> auto& x) { return std::tie(x.name, x.entries, x.location); }
auto fields(Is<Test> auto& x) {
  return std::tie(x.name, x.rules, x.model, x.expectation, x.operators, x.expected, x.location);
}
auto fields(Is<Program> auto& x) {
  return std::tie(x.sources, x.expressions, x.patterns, x.domains, x.params, x.functions, x.operators, x.rules,
                  x.targets, x.tests);
}

// The greatest value of each enum that this release knows.
constexpr auto last(expr::Connective /*type*/) { return expr::Connective::Fallback; }
constexpr auto last(pattern::Repeat /*type*/) { return pattern::Repeat::Any; }
constexpr auto last(pattern::Others /*type*/) { return pattern::Others::Any; }
constexpr auto last(Placement /*type*/) { return Placement::Anywhere; }
constexpr auto last(Test::Expectation /*type*/) { return Test::Expectation::Model; }
constexpr auto last(onnx::Arity /*type*/) { return onnx::Arity::Variadic; }
constexpr auto last(onnx::AttributeKind /*type*/) { return onnx::AttributeKind::Graph; }

}  // namespace regraft::program
