#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "program/builtin.hpp"
#include "regraft/id.hpp"
#include "regraft/symbol.hpp"
#include "regraft/type.hpp"

namespace regraft::program {

using ExprId = Id<struct ExprTag>;
/// A variable of the rule, function or operator declaration that the expression or pattern belongs to.
using Slot = Id<struct SlotTag>;

/// The bytes [begin, end) of one of the program's sources.
struct Location {
  std::uint32_t source = 0, begin = 0, end = 0;
};

namespace expr {

/// std::monostate is `none`. An Op is an operator's bare name, as in `op(y) == Relu`.
struct Literal {
  std::variant<std::monostate, bool, std::int64_t, double, std::string, DType, Op> value;
};
/// A variable that the match left unbound is `none`.
struct Variable {
  Slot slot;
};
struct Param {
  std::uint32_t index = 0;
};
struct List {
  std::vector<ExprId> items;
};
/// `*list`. Only as an item of a List, or an argument of an OperatorCall.
struct Spread {
  ExprId list;
};
/// `[item for a, b in list if condition]`. Several variables unpack each element.
struct Comprehension {
  ExprId item;
  std::vector<Slot> variables;
  ExprId list;
  ExprId condition;  ///< Optional.
};
struct Conditional {
  ExprId condition, then, otherwise;
};
enum class Connective : std::uint8_t { And, Or, Fallback };
/// `and`, `or` and `??`, which evaluate the right side only if needed.
struct ShortCircuit {
  Connective connective = Connective::And;
  ExprId left, right;
};
struct BuiltinCall {
  Builtin builtin = Builtin::add;
  std::vector<ExprId> arguments;
};
/// A `def` or an `extern`.
struct FunctionCall {
  std::uint32_t function = 0;
  std::vector<ExprId> arguments;
};
/// Named as in the schema: an attribute or an input, whichever the model's opset has. No name stands for `**attrs`.
struct Keyword {
  Symbol name;
  ExprId value;
};
/// A new node. `op` is a Literal, or computed as in `op(y)(x)`.
struct OperatorCall {
  ExprId op;
  std::vector<ExprId> arguments;
  std::vector<Keyword> keywords;
};

}  // namespace expr

/// Refers only to expressions before it in the program.
struct Expr {
  std::variant<expr::Literal, expr::Variable, expr::Param, expr::List, expr::Spread, expr::Comprehension,
               expr::Conditional, expr::ShortCircuit, expr::BuiltinCall, expr::FunctionCall, expr::OperatorCall>
      form;
  Location location;
};

}  // namespace regraft::program
