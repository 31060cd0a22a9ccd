#include "engine/evaluate.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "engine/build.hpp"
#include "engine/builtins.hpp"
#include "engine/compare.hpp"
#include "engine/convert.hpp"
#include "engine/externs.hpp"
#include "support/fail.hpp"
#include "support/overloaded.hpp"

namespace regraft::engine {
namespace {

namespace expr = program::expr;
using program::Builtin;
using program::ExprId;
using Data = boost::container::small_vector<Datum, 4>;

constexpr std::size_t kDeepestEvaluation = 1000;

class Evaluator {
 public:
  Evaluator(Context& context, std::span<Datum> variables, std::size_t depth)
      : context_(context), variables_(variables), depth_(depth) {}

  Datum value(ExprId id, std::size_t output_count = 1) {
    context_.spend(1);
    if (++depth_ > kDeepestEvaluation)
      fail("the expressions of '{}' nest deeper than {}", context_.subject, kDeepestEvaluation);
    Datum result =
        std::visit([&](const auto& form) { return compute(form, output_count); }, context_.program()[id].form);
    --depth_;
    if (auto* unknown = std::get_if<Unknown>(&result); unknown != nullptr && !unknown->where) unknown->where = id;
    return result;
  }

  /// True, false or Unknown.
  Datum test(ExprId id) {
    const bool was_testing = std::exchange(testing_, true);
    const Datum result = value(id);
    testing_ = was_testing;
    if (const std::optional<bool> outcome = truth(context_, result)) return *outcome;
    if (result.is<Unknown>()) return result;
    return Unknown{context_.unknown("{} is not provably true or false", result).why, id};
  }

 private:
  Datum compute(const expr::Literal& literal, std::size_t /*outputs*/) {
    return std::visit(
        Overloaded{[](std::monostate) -> Datum { return None{}; }, [](std::int64_t number) { return integer(number); },
                   [](double number) -> Datum { return Real{number}; },
                   [](const std::string& text) -> Datum { return std::string_view(text); },
                   [](auto plain) -> Datum { return plain; }},
        literal.value);
  }

  Datum compute(const expr::Variable& variable, std::size_t /*outputs*/) {
    const Datum& datum = variables_[variable.slot.index];
    if (datum.is<Unbound>()) return None{};
    return datum;
  }

  Datum compute(const expr::Param& param, std::size_t /*outputs*/) {
    return Evaluator(context_, {}, depth_).value(context_.program().params[param.index].value);
  }

  Datum compute(const expr::List& list, std::size_t /*outputs*/) {
    Data items;
    if (const std::optional<Unknown> unknown = collect(list.items, items)) return *unknown;
    return context_.list(items, std::identity());
  }

  Datum compute(const expr::Spread& spread, std::size_t /*outputs*/) {
    const Datum list = value(spread.list);
    return list.is<None>() ? List{} : elements_of(context_, list);
  }

  /// An unknown element stays in the list, since `all` and `any` can still decide.
  Datum compute(const expr::Comprehension& comprehension, std::size_t /*outputs*/) {
    const Datum source = elements_of(context_, value(comprehension.list));
    if (!source.is<List>()) return source;
    Data items;
    for (const Datum& element : source.as<List>()->items()) {
      const std::size_t count = comprehension.variables.size();
      if (count > 1 && (!element.is<List>() || element.as<List>()->count != count)) {
        return context_.unknown("{} does not unpack into {} variables", element, count);
      }
      for (std::size_t i = 0; i < count; ++i) {
        const program::Slot slot = comprehension.variables[i];
        if (slot) variables_[slot.index] = count == 1 ? element : element.as<List>()->first[i];
      }
      const Datum wanted = comprehension.condition ? test(comprehension.condition) : true;
      if (wanted.is<Unknown>()) return wanted;
      if (*wanted.as<bool>()) items.push_back(value(comprehension.item));
    }
    return context_.list(items, std::identity());
  }

  Datum compute(const expr::Conditional& choice, std::size_t outputs) {
    const Datum outcome = test(choice.condition);
    return outcome.is<Unknown>() ? outcome : value(*outcome.as<bool>() ? choice.then : choice.otherwise, outputs);
  }

  Datum compute(const expr::ShortCircuit& pair, std::size_t /*outputs*/) {
    if (pair.connective == expr::Connective::Fallback) {
      const Datum left = value(pair.left);
      return left.is<None>() ? value(pair.right) : left;
    }
    const auto settles = [&](const Datum& side) {
      return side.is<bool>() && *side.as<bool>() == (pair.connective == expr::Connective::Or);
    };
    const Datum left = test(pair.left);
    if (settles(left)) return left;
    const Datum right = test(pair.right);
    return settles(right) || !left.is<Unknown>() ? right : left;
  }

  Datum compute(const expr::BuiltinCall& call, std::size_t /*outputs*/) {
    if (call.builtin == Builtin::provably) {
      const Datum outcome = test(call.arguments.front());
      return outcome.is<bool>() && *outcome.as<bool>();
    }
    Data arguments;
    for (const ExprId argument : call.arguments) arguments.push_back(value(argument));
    if (const auto unknown = std::ranges::find_if(arguments, &Datum::is<Unknown>); unknown != arguments.end()) {
      return call.builtin == Builtin::is_static ? false : *unknown;
    }
    return call_builtin(context_, call.builtin, {arguments.data(), arguments.size()}, testing_);
  }

  Datum compute(const expr::FunctionCall& call, std::size_t outputs) {
    const program::Function& function = context_.program().functions[call.function];
    const std::span<Datum> frame = context_.allocate(std::max<std::size_t>(function.slot_count, call.arguments.size()));
    for (std::size_t i = 0; i < call.arguments.size(); ++i) frame[i] = value(call.arguments[i]);
    if (!function.body) return call_extern(context_, call.function, frame.first(call.arguments.size()));
    Evaluator callee(context_, frame, depth_);
    callee.testing_ = testing_;
    return callee.value(function.body, outputs);
  }

  Datum compute(const expr::OperatorCall& call, std::size_t outputs) {
    const Datum op = value(call.op);
    if (!op.is<Op>()) return op.is<Unknown>() ? op : context_.unknown("{} is not an operator", op);
    Data arguments;
    if (const std::optional<Unknown> unknown = collect(call.arguments, arguments)) return *unknown;
    boost::container::small_vector<Named, 4> keywords;
    for (const expr::Keyword& keyword : call.keywords) {
      keywords.push_back({keyword.name, value(keyword.value)});
      if (keywords.back().value.is<Unknown>()) return keywords.back().value;
    }
    return build_node(context_, *op.as<Op>(), {arguments.data(), arguments.size()}, {keywords.data(), keywords.size()},
                      outputs);
  }

  /// Evaluates items, spreading those marked `*`. Fails only if the number of items is unknown.
  std::optional<Unknown> collect(std::span<const ExprId> expressions, Data& items) {
    for (const ExprId id : expressions) {
      const Datum item = value(id);
      if (!std::holds_alternative<expr::Spread>(context_.program()[id].form)) {
        items.push_back(item);
      } else if (const List* list = item.as<List>()) {
        context_.spend(list->count);
        items.insert(items.end(), list->items().begin(), list->items().end());
      } else {
        return *item.as<Unknown>();
      }
    }
    return std::nullopt;
  }

  Context& context_;
  std::span<Datum> variables_;
  std::size_t depth_;
  bool testing_ = false;
};

/// For a condition that is false: the first conjunct that is, with the values of a comparison's two sides.
Unknown explain_false(Context& context, ExprId condition, std::span<Datum> variables) {
  const auto& form = context.program()[condition].form;
  if (const auto* pair = std::get_if<expr::ShortCircuit>(&form);
      pair != nullptr && pair->connective == expr::Connective::And) {
    const std::optional<Unknown> left = refute(context, pair->left, variables);
    return left ? *left : refute(context, pair->right, variables).value_or(Unknown{"it is false", condition});
  }
  std::string found;
  if (const auto* call = std::get_if<expr::BuiltinCall>(&form)) {
    for (const ExprId argument : call->arguments) {
      const program::Expr& side = context.program()[argument];
      if (std::holds_alternative<expr::Literal>(side.form)) continue;
      found += fmt::format("{}{} is {}", found.empty() ? "" : ", ", context.program().text(side.location),
                           context.show(evaluate(context, argument, variables)));
    }
  }
  return {found.empty() ? "it is false" : context.keep(found), condition};
}

}  // namespace

Datum evaluate(Context& context, ExprId expression, std::span<Datum> variables, std::size_t output_count) {
  return Evaluator(context, variables, 0).value(expression, output_count);
}

std::optional<Unknown> refute(Context& context, ExprId condition, std::span<Datum> variables) {
  const Datum outcome = Evaluator(context, variables, 0).test(condition);
  if (const auto* unknown = outcome.as<Unknown>()) return *unknown;
  if (*outcome.as<bool>()) return std::nullopt;
  return context.explaining ? explain_false(context, condition, variables) : Unknown{};
}

}  // namespace regraft::engine
