#include "lang/patterns.hpp"

#include <algorithm>

#include "lang/literals.hpp"
#include "program/limits.hpp"
#include "program/walk.hpp"
#include "support/text.hpp"

namespace regraft::lang {
namespace {

using Role = Variable::Role;

Role role_at(Place place) {
  return place == Place::Value ? Role::Value : place == Place::Unknown ? Role::Unknown : Role::Other;
}

}  // namespace

PatternChecker::PatternChecker(Context& context, Variables& variables)
    : context_(context), variables_(variables), scopes_(1) {}

void PatternChecker::count_part(Location location) {
  if (++size_ <= program::kMaxPatternSize) return;
  throw Refusal{
      outermost_use_.end != 0 ? outermost_use_ : location,
      fmt::format("with named patterns expanded, this pattern has more than {} parts", program::kMaxPatternSize)};
}

PatternId PatternChecker::check(Scoped scoped, Place place) {
  const auto& [pointer, scope] = scoped;
  const Term& term = *pointer;
  const Descent descent(context_, term.location);
  switch (term.kind) {
    case Kind::Name: return name(scoped, place);
    case Kind::Number:
    case Kind::String:
    case Kind::Unary: return literal(scoped, place);
    case Kind::List: return list(scoped, place);
    case Kind::Call: return call(scoped, place, scope->shared);
    case Kind::Typed: return typed(scoped, place);
    case Kind::Same: return same(scoped, place);
    case Kind::Guarded: return guard(check({&term[0], scope}, place), {&term[1], scope}, term.location);
    case Kind::Optional:
      if (place == Place::Element) context_.error(term.location, "an element of a list cannot be optional");
      return add(pattern::Optional{check({&term[0], scope}, place)}, term.location);
    case Kind::Alternatives: {
      pattern::Alternatives alternatives;
      for (const Term& option : term.parts) alternatives.options.push_back(check({&option, scope}, place));
      return add(std::move(alternatives), term.location);
    }
    case Kind::Shared: {
      const Scoped inner = resolve({&term[0], scope});
      if (inner.term->kind == Kind::Call) return call(inner, place, true);
      if (inner.scope->argument(*inner.term) == nullptr) {
        context_.findings.error(term.location, "'shared' goes in front of a call",
                                "for a line, write y = shared Relu(x)");
      }
      return check(inner, place);
    }
    case Kind::Qualified:
      context_.error(term.location, "the operator '{}' needs its inputs, in parentheses", term.text);
      break;
    case Kind::Spread: context_.error(term.location, "'*' stands only among an operator's inputs or in a list"); break;
    default: context_.error(term.location, "only an operator or a named pattern takes named arguments");
  }
  return stand_in(term);
}

PatternId PatternChecker::item(Scoped scoped, Place place) {
  const Term& term = *scoped.term;
  if (term.kind != Kind::Spread) return check(scoped, place);
  const Scoped inner{&term[0], scoped.scope};
  const Scoped given = resolve(inner);
  const Kind kind = (given.term->kind == Kind::Same ? (*given.term)[0] : *given.term).kind;
  if (kind != Kind::Name || is_constant(given)) return add(pattern::Each{check(inner, place)}, term.location);

  const Slot slot = variable(inner, place == Place::Value ? Role::Values : role_at(place));
  if (!slot || bindings_[slot.index].line == nullptr) return add(pattern::Rest{slot}, term.location);
  if (place == Place::Value && bindings_[slot.index].line->more_slot == slot) return mention(slot, term.location);
  context_.error(term.location, "'{}' names a line, which '*' cannot repeat", variables_[slot].name);
  return stand_in(term);
}

bool PatternChecker::is_constant(Scoped scoped) {
  const auto [term, scope] = resolve(scoped);
  switch (term->kind) {
    case Kind::Number:
    case Kind::String: return true;
    case Kind::Unary: return is_constant({&(*term)[0], scope});
    case Kind::List:  // One that mentions a parameter would need the scope too, wherever it is used.
      return std::ranges::all_of(term->parts, [&, scope = scope](const Term& part) {
        return scope->argument(part.kind == Kind::Unary ? part[0] : part) == nullptr && is_constant({&part, scope});
      });
    case Kind::Name: {
      if (named_constant(term->text)) return true;
      if (scope->argument(*term) != nullptr || existing_variable({term, scope})) return false;
      const Definition* definition = context_.names.find(term->text, term->location);
      return definition != nullptr && definition->as<syntax::Param>() != nullptr;
    }
    default: return false;
  }
}

PatternId PatternChecker::name(Scoped scoped, Place place) {
  const Term& term = *scoped.term;
  if (Argument* argument = scoped.scope->argument(term)) return mention(*argument, term, place);
  if (term.text == "_") return add(pattern::Any{}, term.location);
  if (is_constant(scoped)) return literal(scoped, place);
  const Slot slot = variable(scoped, role_at(place));
  if (!slot) return stand_in(term);
  if (bindings_[slot.index].line != nullptr && (place == Place::Attribute || place == Place::Element)) {
    context_.findings.error(term.location, fmt::format("'{}' names a line, so it is a value of the graph", term.text),
                            "give it as an input, by position");
  }
  return mention(slot, term.location);
}

PatternId PatternChecker::literal(Scoped scoped, Place place) {
  const Location location = scoped.term->location;
  bool approximate = false;
  bool negative = false;
  Scoped value = scoped;
  while (value.term->kind == Kind::Unary && !read_literal(*value.term, context_.findings)) {
    approximate |= value.term->text == "~";
    negative ^= value.term->text == "-";
    value = resolve({&(*value.term)[0], value.scope});
  }
  if (Argument* argument = value.scope->argument(*value.term)) return mention(*argument, *value.term, place);

  const auto known = read_literal(*value.term, context_.findings);
  const auto holds = [&]<class... Types>(const Types&...) {
    return known && (std::holds_alternative<Types>(known->value) || ...);
  };
  const bool is_word = holds(std::monostate(), std::string(), DType());
  if (!is_constant(value) || value.term->kind == Kind::List || (is_word && (approximate || negative))) {
    context_.error(location, "'{}' goes in front of a number or a param", scoped.term->text);
    return stand_in(*scoped.term);
  }
  if (holds(std::monostate())) {
    if (place == Place::Element) context_.error(location, "an element of a list cannot be absent");
    return add(pattern::Absent{}, location);
  }
  if (is_word && place == Place::Value) {
    context_.findings.error(location, "only a number can stand for a constant input",
                            holds(DType()) ? fmt::format("did you mean '_: {}'?", value.term->text) : "");
  }
  ExprId id = ExpressionChecker(context_, variables_).check(*value.term);
  if (negative) id = context_.add(program::Expr{expr::BuiltinCall{program::Builtin::negate, {id}}, location});
  return add(pattern::Equals{id, approximate}, location);
}

PatternId PatternChecker::list(Scoped scoped, Place place) {
  if (place == Place::Element) context_.error(scoped.term->location, "lists in a pattern cannot be nested");
  pattern::List list;
  for (const Term& part : scoped.term->parts) list.items.push_back(item({&part, scoped.scope}, Place::Element));
  return add(std::move(list), scoped.term->location);
}

PatternId PatternChecker::typed(Scoped scoped, Place place) {
  const Term& term = *scoped.term;
  if (place == Place::Attribute || place == Place::Element) context_.error(term.location, "only an input has a type");
  if (term.parts.size() == 1 && term.text.empty()) {
    context_.error(term.location, "expected 'const', an element type or a shape after ':'");
  }
  pattern::Typed typed{.inner = check({&term[0], scoped.scope}, place), .constant = !term.text.empty()};
  for (const Term& part : std::span(term.parts).subspan(1)) {
    const Scoped given = resolve({&part, scoped.scope});
    if (part.kind == Kind::List) {
      typed.shape = list(given, Place::Attribute);
    } else if (const auto dtype = dtype_named(given.term->text)) {
      typed.dtypes.push_back(*dtype);
    } else if (given.scope->argument(*given.term) == nullptr) {
      std::vector<std::string_view> known(dtype_names().begin(), dtype_names().end());
      known.emplace_back("const");
      context_.unknown("element type", *given.term, std::move(known));
    }
  }
  return add(std::move(typed), term.location);
}

PatternId PatternChecker::same(Scoped scoped, Place place) {
  const Scoped inner{&(*scoped.term)[0], scoped.scope};
  const PatternId id = check(inner, place);
  if (const Slot slot = existing_variable(inner)) {
    variables_[slot].same = true;
  } else if (scoped.scope->argument(*inner.term) == nullptr) {
    context_.error(scoped.term->location, "'same' goes in front of a variable");
  }
  return id;
}

PatternId PatternChecker::guard(PatternId inner, Scoped condition, Location location) {
  std::vector<bool> inside(variables_.all().size());
  for (const PatternId part : program::reachable(context_.program, inner)) {
    for (const Slot slot : program::slots_of(context_.program[part])) inside[slot.index] = true;
  }
  const auto within = [&](Slot slot) { return slot && inside[slot.index] ? slot : Slot(); };
  std::vector<Local> locals;
  locals.reserve(condition.scope->variables.size() + condition.scope->arguments.size());
  for (const auto& [name, slot] : condition.scope->variables) locals.push_back({name, within(slot)});
  for (auto& [name, argument] : condition.scope->arguments) {
    const Term parameter{Kind::Name, location, name};
    const Scoped given{&parameter, condition.scope};
    if (argument.term == nullptr) {
      locals.push_back({name, variable(given, Role::Unknown)});
    } else if (const Scoped value = resolve(given);
               is_constant(value) &&
               (value.term->kind != Kind::Unary || value.scope->argument((*value.term)[0]) == nullptr)) {
      locals.push_back({.name = name, .literal = value.term});
    } else if (alone_ && value.scope->argument(*value.term) != nullptr) {
      locals.push_back({name, variable(value, Role::Unknown)});
    } else {
      locals.push_back({name, within(existing_variable(given))});
    }
  }
  const ExprId test = ExpressionChecker(context_, variables_, std::move(locals)).check(*condition.term);
  return add(pattern::Guarded{inner, test}, location);
}

}  // namespace regraft::lang
