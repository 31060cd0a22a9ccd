// Infix operators and the functions on numbers: as in Python, or the ONNX operator if an operand is a tensor.

#include <algorithm>
#include <cmath>

#include "analysis/evaluate.hpp"
#include "engine/build.hpp"
#include "engine/builtins.hpp"
#include "engine/compare.hpp"
#include "engine/convert.hpp"

namespace regraft::engine {
namespace {

using analysis::Dim;
using analysis::DimAlgebra;

const Op kAdd("Add"), kSub("Sub"), kMul("Mul"), kDiv("Div"), kMod("Mod"), kPow("Pow"), kNeg("Neg"), kNot("Not"),
    kAbs("Abs"), kSqrt("Sqrt"), kFloor("Floor"), kMin("Min"), kMax("Max"), kEqual("Equal"), kLess("Less"),
    kLessOrEqual("LessOrEqual"), kGreater("Greater"), kGreaterOrEqual("GreaterOrEqual");

bool has_tensor(Arguments arguments) { return std::ranges::any_of(arguments, &Datum::is<ValueId>); }

Datum on_tensors(Context& context, Op op, Arguments arguments) { return build_node(context, op, arguments, {}, 1); }

/// A result that is not finite, from operands that are, is an overflow or a division by zero.
template <class Function>
Datum on_reals(Context& context, std::string_view name, Arguments arguments, Function function) {
  const std::optional<double> a = to_real(arguments.front());
  const std::optional<double> b = to_real(arguments.back());
  if (!a || !b) return misapplied(context, name, arguments);
  const double result = function(*a, *b);
  if (!std::isfinite(result) && std::isfinite(*a) && std::isfinite(*b)) return misapplied(context, name, arguments);
  return Real{result};
}

template <class OnReals>
Datum arithmetic(Context& context, Op op, Arguments arguments, Dim (DimAlgebra::*on_dims)(Dim, Dim), OnReals function) {
  if (has_tensor(arguments)) return on_tensors(context, op, arguments);
  const std::optional<Dim> a = to_dim(arguments[0]);
  const std::optional<Dim> b = to_dim(arguments[1]);
  if (!a || !b) return on_reals(context, op.name(), arguments, function);
  const Dim result = (context.analysis.dims().*on_dims)(*a, *b);
  const bool overflowed = a->is_number() && b->is_number() && !result.is_number();
  return overflowed ? misapplied(context, op.name(), arguments) : Integer{result};
}

Datum repeat(Context& context, List list, std::int64_t times) {
  context.spend(std::clamp<std::int64_t>(times, 0, INT32_MAX));
  const std::span<Datum> items = context.allocate(list.count * std::max<std::int64_t>(times, 0));
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = list.first[i % list.count];
  return as_list(items);
}

/// Constants are compared at once and as in a recent opset, so that a condition means the same in every model.
Datum compare_tensors(Context& context, Op op, Arguments arguments) {
  constexpr std::int64_t kOpsetWithAllComparisons = 19;
  const auto is_fixed = [&](const Datum& side) {
    return !side.is<ValueId>() || context.analysis.is_constant(*side.as<ValueId>());
  };
  if (!std::ranges::all_of(arguments, is_fixed)) return on_tensors(context, op, arguments);
  const DType dtype = context.facts(*std::ranges::find_if(arguments, &Datum::is<ValueId>)->as<ValueId>()).dtype;
  std::vector<Tensor> sides;
  for (const Datum& argument : arguments) {
    Datum side = argument.is<ValueId>() ? argument : make_constant(context, argument, dtype);
    if (side.is<ValueId>()) sides.push_back(constant_of(context, *side.as<ValueId>(), side));
    if (side.is<Unknown>()) return side;
  }
  const auto result = analysis::evaluate({.op = op, .opset = kOpsetWithAllComparisons, .inputs = sides});
  if (!result) return misapplied(context, op.name(), arguments);
  return context.model.draft_constant(context.graph, result->front());
}

Datum ordering(Context& context, Op op, Arguments arguments, bool swapped, bool negated) {
  if (has_tensor(arguments)) return compare_tensors(context, op, arguments);
  const std::optional<bool> outcome = less(context, arguments[swapped ? 1 : 0], arguments[swapped ? 0 : 1]);
  return verdict(context, negated ? negation(outcome) : outcome, arguments);
}

bool compares_elements(Arguments arguments) {
  return has_tensor(arguments) && std::ranges::none_of(arguments, &Datum::is<None>);
}

template <class Step>
Datum fold(Context& context, Arguments items, Datum result, Step step) {
  for (const Datum& item : items) {
    if (item.is<Unknown>()) return item;
    const Datum pair[] = {result, item};
    result = result.is<Unbound>() ? item : step(context, Arguments(pair));
    if (result.is<Unknown>()) break;
  }
  return result.is<Unbound>() ? Unknown{"the list is empty"} : result;
}

template <class Step>
Datum fold_list(Context& context, const Datum& list, const Datum& if_empty, Step step) {
  const Datum items = elements_of(context, list);
  if (!items.is<List>()) return items;
  return fold(context, items.as<List>()->items(), items.as<List>()->count == 0 ? if_empty : Unbound{}, step);
}

template <bool kLeast>
Datum extreme(Context& context, Arguments arguments) {
  const auto step = [](Context& within, Arguments pair) {
    return arithmetic(within, kLeast ? kMin : kMax, pair, kLeast ? &DimAlgebra::minimum : &DimAlgebra::maximum,
                      [](double a, double b) { return std::isnan(b) ? b
                                                      : kLeast      ? std::min(a, b)
                                                                    : std::max(a, b); });
  };
  return arguments.size() == 1 ? fold_list(context, arguments[0], Unbound{}, step)
                               : fold(context, arguments, Unbound{}, step);
}

}  // namespace

Datum builtin::add(Context& context, Arguments arguments) {
  if (arguments[0].is<List>() && arguments[1].is<List>()) {
    const List a = *arguments[0].as<List>();
    const List b = *arguments[1].as<List>();
    const std::span<Datum> items = context.allocate(std::size_t{a.count} + b.count);
    std::ranges::copy(b.items(), std::ranges::copy(a.items(), items.begin()).out);
    return as_list(items);
  }
  if (std::ranges::all_of(arguments, &Datum::is<std::string_view>)) {
    return context.keep(std::string(*arguments[0].as<std::string_view>()).append(*arguments[1].as<std::string_view>()));
  }
  return arithmetic(context, kAdd, arguments, &DimAlgebra::add, std::plus());
}

Datum builtin::subtract(Context& context, Arguments arguments) {
  return arithmetic(context, kSub, arguments, &DimAlgebra::subtract, std::minus());
}

Datum builtin::multiply(Context& context, Arguments arguments) {
  for (const std::size_t side : {0, 1}) {
    const std::optional<std::int64_t> times = to_integer(arguments[1 - side]);
    if (arguments[side].is<List>() && times) return repeat(context, *arguments[side].as<List>(), *times);
  }
  return arithmetic(context, kMul, arguments, &DimAlgebra::multiply, std::multiplies());
}

Datum builtin::divide(Context& context, Arguments arguments) {
  return has_tensor(arguments) ? on_tensors(context, kDiv, arguments)
                               : on_reals(context, "/", arguments, std::divides());
}

Datum builtin::floor_divide(Context& context, Arguments arguments) {
  if (!has_tensor(arguments)) {
    return arithmetic(context, kDiv, arguments, &DimAlgebra::floor_divide,
                      [](double a, double b) { return std::floor(a / b); });
  }
  const Datum tensor = *std::ranges::find_if(arguments, &Datum::is<ValueId>);
  if (!is_integer(context.facts(*tensor.as<ValueId>()).dtype))
    return build_node(context, kFloor, {divide(context, arguments)});
  // Div rounds integers towards zero, so first take off the remainder, which has the divisor's sign.
  return build_node(context, kDiv,
                    {build_node(context, kSub, {arguments[0], modulo(context, arguments)}), arguments[1]});
}

Datum builtin::modulo(Context& context, Arguments arguments) {
  if (has_tensor(arguments)) {
    const Datum tensor = *std::ranges::find_if(arguments, &Datum::is<ValueId>);
    if (is_integer(context.facts(*tensor.as<ValueId>()).dtype)) return on_tensors(context, kMod, arguments);
  }
  const Datum whole[] = {floor_divide(context, arguments), arguments[1]};
  if (whole[0].is<Unknown>()) return whole[0];
  const Datum difference[] = {arguments[0], multiply(context, whole)};
  return difference[1].is<Unknown>() ? difference[1] : subtract(context, difference);
}

Datum builtin::power(Context& context, Arguments arguments) {
  constexpr std::int64_t kMostBits = 63;
  if (has_tensor(arguments)) return on_tensors(context, kPow, arguments);
  const std::optional<std::int64_t> exponent = to_integer(arguments[1]);
  if (to_dim(arguments[0]) && exponent && *exponent >= 0 && *exponent <= kMostBits) {
    const Datum factors = repeat(context, as_list(arguments.first(1)), *exponent);
    return product(context, {&factors, 1});
  }
  return on_reals(context, "**", arguments, [](double a, double b) { return std::pow(a, b); });
}

Datum builtin::negate(Context& context, Arguments arguments) {
  if (has_tensor(arguments)) return on_tensors(context, kNeg, arguments);
  if (const auto* real = arguments[0].as<Real>()) return Real{-real->value, real->single};
  const Datum difference[] = {integer(0), arguments[0]};
  return subtract(context, difference);
}

Datum builtin::logical_not(Context& context, Arguments arguments) {
  if (has_tensor(arguments)) return on_tensors(context, kNot, arguments);
  return verdict(context, negation(truth(context, arguments[0])), arguments);
}

Datum builtin::equal(Context& context, Arguments arguments) {
  if (compares_elements(arguments)) return compare_tensors(context, kEqual, arguments);
  return verdict(context, engine::equal(context, arguments[0], arguments[1]), arguments);
}

Datum builtin::not_equal(Context& context, Arguments arguments) {
  const Datum same = equal(context, arguments);
  return same.is<Unknown>() ? same : logical_not(context, {&same, 1});
}

Datum builtin::less(Context& context, Arguments arguments) { return ordering(context, kLess, arguments, false, false); }

Datum builtin::less_equal(Context& context, Arguments arguments) {
  return ordering(context, kLessOrEqual, arguments, true, true);
}

Datum builtin::greater(Context& context, Arguments arguments) {
  return ordering(context, kGreater, arguments, true, false);
}

Datum builtin::greater_equal(Context& context, Arguments arguments) {
  return ordering(context, kGreaterOrEqual, arguments, false, true);
}

Datum builtin::sum(Context& context, Arguments arguments) { return fold_list(context, arguments[0], integer(0), add); }

Datum builtin::product(Context& context, Arguments arguments) {
  return fold_list(context, arguments[0], integer(1), multiply);
}

Datum builtin::min(Context& context, Arguments arguments) { return extreme<true>(context, arguments); }

Datum builtin::max(Context& context, Arguments arguments) { return extreme<false>(context, arguments); }

Datum builtin::abs(Context& context, Arguments arguments) {
  if (has_tensor(arguments)) return on_tensors(context, kAbs, arguments);
  const std::optional<bool> negative = engine::less(context, arguments[0], integer(0));
  return !negative ? misapplied(context, "abs", arguments) : *negative ? negate(context, arguments) : arguments[0];
}

Datum builtin::sqrt(Context& context, Arguments arguments) {
  if (has_tensor(arguments)) return on_tensors(context, kSqrt, arguments);
  return on_reals(context, "sqrt", arguments, [](double a, double /*same*/) { return std::sqrt(a); });
}

Datum builtin::close(Context& context, Arguments arguments) {
  const std::optional<double> a = to_real(arguments[0]);
  const std::optional<double> b = to_real(arguments[1]);
  const std::optional<double> tolerance = arguments.size() > 2 ? to_real(arguments[2]) : kApproximately;
  return a && b && tolerance ? is_close(*a, *b, *tolerance) : misapplied(context, "close", arguments);
}

Datum builtin::to_int(Context& context, Arguments arguments) {
  if (const std::optional<Dim> dim = to_dim(arguments[0])) return Integer{*dim};
  const std::optional<double> real = to_real(arguments[0]);
  if (!real || !(std::abs(*real) < 0x1p63)) return misapplied(context, "int", arguments);
  return integer(static_cast<std::int64_t>(*real));
}

}  // namespace regraft::engine
