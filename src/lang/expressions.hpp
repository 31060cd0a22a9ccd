#pragma once

#include <string_view>
#include <vector>

#include "lang/context.hpp"

namespace regraft::lang {

/// A name that an expression can use.
struct Local {
  std::string_view name;
  Slot slot;                      ///< None if the variable exists, but is out of a guard's reach.
  const Term* literal = nullptr;  ///< What a named pattern's parameter stands for, if not a variable.
};

/// Checks expressions, and adds them to the program.
class ExpressionChecker {
 public:
  /// A Constant is a param's value, which is needed before there is a model or any `extern`.
  enum class Purpose : bool { General, Constant };

  ExpressionChecker(Context& context, Variables& variables, std::vector<Local> locals = {},
                    Purpose purpose = Purpose::General)
      : context_(context), variables_(variables), locals_(std::move(locals)), purpose_(purpose) {}

  ExprId check(const Term& term);
  /// A new variable, which hides any other of its name from here on.
  Slot declare(const Term& name);
  const Local* find(std::string_view name) const;

 private:
  template <class Form>
  ExprId add(Form form, Location location) {
    return context_.add(program::Expr{std::move(form), location});
  }
  ExprId stand_in(const Term& term) { return add(expr::Literal{}, term.location); }
  ExprId builtin(program::Builtin builtin, std::vector<ExprId> arguments, const Term& term);
  Variable::Role role_of(const Term& term) const;

  ExprId item(const Term& term);
  ExprId name(const Term& term);
  ExprId operators(const Term& term);
  ExprId binary(const Term& term, const Term& left);
  ExprId comprehension(const Term& term);
  ExprId call(const Term& term);
  std::vector<ExprId> plain_arguments(const Term& call, std::size_t least, std::size_t most);
  ExprId operator_call(const Term& term, ExprId op);

  Context& context_;
  Variables& variables_;
  std::vector<Local> locals_;
  Purpose purpose_;
};

/// Checks a param or a function, unless that has been done. False if it cannot be used.
bool check_definition(Context& context, Definition& definition, Location use);
/// Reports a name that a variable cannot have, such as `none`.
bool check_variable_name(Context& context, const Term& name);
/// Also reports a name that occurs twice.
void check_parameter_names(Context& context, std::span<const Term> names);

}  // namespace regraft::lang
