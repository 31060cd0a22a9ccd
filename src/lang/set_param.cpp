#include <algorithm>

#include "lang/compile.hpp"
#include "lang/literals.hpp"
#include "lang/parse.hpp"
#include "support/fail.hpp"

namespace regraft::lang {
namespace {

using program::Expr;
using program::ExprId;
using program::expr::List;
using program::expr::Literal;

/// Adds a literal or a list of them to the program. Gives no id for any other term.
ExprId add_value(program::Program& program, const syntax::Term& term, Location location, Findings& findings) {
  if (auto literal = read_literal(term, findings)) {
    program.expressions.push_back({std::move(*literal), location});
  } else if (term.kind == syntax::Kind::List) {
    List list;
    for (const syntax::Term& item : term.parts) list.items.push_back(add_value(program, item, location, findings));
    if (std::ranges::count(list.items, ExprId()) != 0) return {};
    program.expressions.push_back({std::move(list), location});
  } else {
    return {};
  }
  return ExprId(program.expressions.size() - 1);
}

ExprId read_value(program::Program& program, std::string_view text, Location location) {
  const std::string item = fmt::format("param p = {}", text);
  Findings findings;
  const syntax::File file = parse(item, 0, findings);
  // Nothing may follow the value, not even what a rule file would take for a comment.
  if (file.params.empty() || item.find_first_not_of(" )", file.params.front().value.location.end) != std::string::npos)
    return {};
  const ExprId value = add_value(program, file.params.front().value, location, findings);
  return findings.errors() == 0 ? value : ExprId();
}

template <class Type>
const Type* literal_of(const Expr& expression) {
  const auto* literal = std::get_if<Literal>(&expression.form);
  return literal == nullptr ? nullptr : std::get_if<Type>(&literal->value);
}

/// What a value must be to stand in for this one. Empty if it may be anything.
std::string_view kind_of(const Expr& expression) {
  if (std::holds_alternative<List>(expression.form)) return "a list";
  if (literal_of<std::int64_t>(expression) != nullptr || literal_of<double>(expression) != nullptr) return "a number";
  if (literal_of<bool>(expression) != nullptr) return "true or false";
  if (literal_of<std::string>(expression) != nullptr) return "a string";
  if (literal_of<DType>(expression) != nullptr) return "an element type";
  return {};
}

void set(program::Program& program, program::Param& param, std::string_view text) {
  const Expr old = program[param.value];
  const std::string_view wanted = kind_of(old);
  const ExprId value = read_value(program, text, param.location);
  if (value && (wanted.empty() || kind_of(program[value]) == wanted)) {
    param.value = value;
    const auto* whole = literal_of<std::int64_t>(program[value]);
    if (whole != nullptr && literal_of<double>(old) != nullptr)
      program.expressions[value.index].form = Literal{static_cast<double>(*whole)};
  } else if (literal_of<std::string>(old) != nullptr) {
    param.value = ExprId(program.expressions.size());
    program.expressions.push_back({Literal{std::string(text)}, param.location});
  } else {
    fail("the param '{}' is {}, so it cannot be '{}'", param.name,
         wanted.empty() ? "a literal or a list of them" : wanted, text);
  }
}

}  // namespace

bool set_param(program::Program& program, std::string_view name, std::string_view text) {
  bool found = false;
  for (program::Param& param : program.params) {
    if (param.name != name) continue;
    set(program, param, text);
    found = true;
  }
  return found;
}

}  // namespace regraft::lang
