#include <algorithm>

#include "lang/patterns.hpp"
#include "support/text.hpp"

namespace regraft::lang {
namespace {

using Role = Variable::Role;

/// Whether the pattern speaks of the graph, so that it cannot be about an attribute.
bool needs_a_value(Context& context, Scoped scoped) {
  const auto [term, scope] = resolve(scoped);
  switch (term->kind) {
    case Kind::Typed:
    case Kind::Shared: return true;
    case Kind::Call: {
      const Term& callee = (*term)[0];
      const Definition* definition =
          callee.kind == Kind::Name ? context.names.find(callee.text, callee.location) : nullptr;
      return definition == nullptr || definition->as<syntax::NamedPattern>() == nullptr;
    }
    case Kind::Optional:
    case Kind::Guarded: return needs_a_value(context, {&(*term)[0], scope});
    case Kind::Alternatives:  // Parameters are not followed here, since that could take exponential time.
      return std::ranges::any_of(term->parts, [&, scope = scope](const Term& option) {
        return option.kind != Kind::Name && needs_a_value(context, {&option, scope});
      });
    default: return false;
  }
}

}  // namespace

std::vector<Op> PatternChecker::operators(Scoped callee) {
  const auto [term, scope] = resolve(callee);
  count_part(term->location);
  const Descent descent(context_, term->location);
  if (scope->argument(*term) != nullptr) return {};
  if (term->kind == Kind::Name || term->kind == Kind::Qualified) return resolve_operators(context_, *term);
  if (term->kind != Kind::Alternatives) {
    context_.error(term->location, "expected the name of an operator, or several with '|' between them");
    return {};
  }
  std::vector<Op> ops;
  bool all_known = true;
  for (const Term& option : term->parts) {
    const std::vector<Op> more = operators({&option, scope});
    all_known &= !more.empty();
    std::ranges::copy_if(more, std::back_inserter(ops), [&](Op op) { return std::ranges::count(ops, op) == 0; });
  }
  return all_known ? ops : std::vector<Op>();
}

PatternId PatternChecker::call(Scoped scoped, Place place, bool shared) {
  const Term& term = *scoped.term;
  Scope& scope = *scoped.scope;
  const Scoped callee = resolve({&term[0], &scope});
  const bool is_parameter = callee.scope->argument(*callee.term) != nullptr;
  if (callee.term->kind == Kind::Name && !is_parameter) {
    const Definition* definition = context_.names.find(callee.term->text, callee.term->location);
    if (definition != nullptr && definition->as<syntax::NamedPattern>() != nullptr)
      return expand(*definition, scoped, place, shared);
  }
  if ((place == Place::Attribute || place == Place::Element) && !is_parameter) {
    context_.findings.error(term.location, "an operator can only stand for an input",
                            "bind a variable, and test it in 'where'");
  }
  using pattern::Repeat;
  pattern::Call call{.ops = operators(callee),
                     .repeat = term.text.empty()  ? Repeat::Once
                               : term.text == "?" ? Repeat::AtMostOnce
                                                  : Repeat::Any,
                     .shared = shared};
  const Arguments arguments(context_, term);
  check_arguments(context_, call.ops, term[0], arguments, Side::Pattern);
  if (call.repeat != Repeat::Once && (arguments.inputs.empty() || arguments.inputs.front()->kind == Kind::Spread)) {
    context_.error(term.location, "'{}' follows the first input, so that must be given by position", term.text);
  }
  for (const Term* input : arguments.inputs)
    call.inputs.push_back(item({input, &scope}, is_parameter ? Place::Unknown : Place::Value));
  add_keywords(call, arguments, scope);
  for (const Term* others : arguments.attributes) {
    if (call.others == pattern::Others::Any)
      context_.error(others->location, "a call in a pattern has at most one '**'");
    call.others = pattern::Others::Any;
    call.others_slot = variable({&(*others)[0], &scope}, Role::Attributes);
  }
  return add(std::move(call), term.location);
}

void PatternChecker::add_keywords(pattern::Call& call, const Arguments& arguments, Scope& scope) {
  for (const Term* keyword : arguments.keywords) {
    const Symbol name(keyword->text);
    const Scoped value{&(*keyword)[0], &scope};
    const Slot slot = existing_variable(value);
    const bool is_value = needs_a_value(context_, value) || (slot && variables_[slot].is_line);
    const bool attribute = is_attribute(context_, call.ops, name);
    const auto position = attribute && !is_value ? std::nullopt : input_position(context_, call.ops, *keyword);
    if (!position) {
      call.settings.push_back({name, check(value, attribute && !call.ops.empty() ? Place::Attribute : Place::Unknown)});
      continue;
    }
    if (arguments.has_spread)
      context_.error(keyword->head(), "after '*', the input '{}' has no fixed position", keyword->text);
    call.inputs.resize(std::max(call.inputs.size(), *position + 1));
    call.inputs[*position] = check(value, Place::Value);
  }
  for (PatternId& input : call.inputs) {
    if (!input) input = add(pattern::Absent{}, arguments.keywords.front()->location);
  }
}

bool PatternChecker::pass_arguments(const syntax::NamedPattern& named, Scoped use, Scope& inner) {
  const std::size_t errors = context_.findings.errors();
  const Arguments arguments(context_, *use.term);
  const std::size_t given = use.term->parts.size() - 1;
  if (given != named.parameters.size()) {
    context_.error((*use.term)[0].location, "{} takes {}, not {}", named.name.text,
                   counted(named.parameters.size(), "argument"), given);
    return false;
  }
  std::vector<const Term*> terms = arguments.inputs;
  terms.resize(given);
  for (const Term* keyword : arguments.keywords) {
    const std::size_t index =
        std::ranges::find(named.parameters, keyword->text, &Term::text) - named.parameters.begin();
    if (index == given) {
      context_.error(keyword->head(), "{} has no parameter '{}'", named.name.text, keyword->text);
    } else if (std::exchange(terms[index], &(*keyword)[0]) != nullptr) {
      context_.error(keyword->head(), "'{}' is given twice", keyword->text);
    }
  }
  for (const Term& argument : use.term->parts) {
    if (argument.kind != Kind::Spread && argument.kind != Kind::Attributes) continue;
    context_.findings.error(argument.location, "a named pattern's argument has no star",
                            "put the star in its definition");
  }
  if (context_.findings.errors() != errors) return false;
  for (std::size_t index = 0; index < given; ++index) {
    const std::string_view name = named.parameters[index].text;
    const bool many = count_mentions(named.body, name) > 1;
    if (many) mark_many({terms[index], use.scope});
    count_part(terms[index]->location);
    if (name != "_") inner.arguments.emplace_back(name, Argument{terms[index], use.scope, many});
  }
  return true;
}

PatternId PatternChecker::expand(const Definition& definition, Scoped use, Place place, bool shared) {
  const Term& term = *use.term;
  const syntax::NamedPattern& named = *definition.as<syntax::NamedPattern>();
  if (!term.text.empty()) {
    context_.findings.error(
        term.location, fmt::format("'{}' repeats an operator, but '{}' is a named pattern", term.text, named.name.text),
        term.text == "?" ? "write the alternatives with '|'" : "");
  }
  for (const Scope* scope = use.scope; scope != nullptr; scope = scope->user) {
    if (scope->definition != &definition) continue;
    context_.error(term[0].location, "'{}' is defined in terms of itself", named.name.text);
    return stand_in(term);
  }
  Scope& inner = scopes_.emplace_back(Scope{.definition = &definition, .user = use.scope, .shared = shared});
  if (definition.state == Definition::State::Broken) {
    context_.findings.follow_up();
  } else if (pass_arguments(named, use, inner)) {
    const Location outer = outermost_use_;
    if (outer.end == 0) outermost_use_ = term.location;
    count_part(term.location);
    const PatternId id = check_body(named.body, inner, place, term.location);
    outermost_use_ = outer;
    return id;
  }
  // The arguments' variables should still exist, or every use of one would be a further error.
  for (const Term& argument : std::span(term.parts).subspan(1)) {
    const bool wrapped =
        argument.kind == Kind::Keyword || argument.kind == Kind::Spread || argument.kind == Kind::Attributes;
    check({wrapped ? &argument[0] : &argument, use.scope}, Place::Unknown);
  }
  return stand_in(term);
}

PatternId PatternChecker::check_body(const syntax::Body& body, Scope& scope, Place place, Location use) {
  declare_lines(body.lines, scope);
  PatternLine& last = scope.lines.back();
  PatternId id = check_line(last, use, place);
  if (last.has_several() && last.outputs.empty()) {
    context_.error(last.syntax->location, "the last line of a named pattern is one value, so it needs a first output");
  } else if (last.has_several()) {
    id = add(pattern::Output{id, 0}, last.syntax->location);
  }
  for (PatternLine& line : scope.lines) {
    if (&line == &last) break;
    if (!line.pattern)
      context_.error(line.syntax->location, "the last line of the named pattern does not lead to this one");
    inner_lines_.emplace_back(id, check_line(line, use));
  }
  return body.condition ? guard(id, {&*body.condition, &scope}, use) : id;
}

void PatternChecker::check_alone(const Definition& definition) {
  const syntax::NamedPattern& named = *definition.as<syntax::NamedPattern>();
  check_parameter_names(context_, named.parameters);
  alone_ = true;
  outermost_use_ = named.name.location;
  Scope& scope = scopes_.front();
  scope.definition = &definition;
  for (const Term& parameter : named.parameters) {
    count_part(parameter.location);
    if (parameter.text != "_") scope.arguments.emplace_back(parameter.text, Argument{});
    if (context_.warn && !parameter.text.starts_with('_') && count_mentions(named.body, parameter.text) == 0) {
      context_.findings.warning(parameter.location, fmt::format("the parameter '{}' is never used", parameter.text));
    }
  }
  check_body(named.body, scope, Place::Unknown, named.name.location);
}

PatternId PatternChecker::mention(Argument& argument, const Term& parameter, Place place) {
  const Scoped given{argument.term, argument.scope};
  if (argument.term != nullptr) {
    // A variable or a literal says the same each time that it is written out.
    const Term& core = undecorated(*argument.term);
    const bool repeatable = (core.kind == Kind::Name && core.text != "_") || is_constant(given);
    if (!argument.many || repeatable) return check(given, place);
  }
  if (!argument.slot) argument.slot = add_variable({}, parameter.location);
  if (argument.term == nullptr || argument.term->is_name("_")) return mention(argument.slot, parameter.location);
  if (!argument.bind) {
    variables_[argument.slot].role = place == Place::Value ? Role::Value : Role::Unknown;
    argument.bind = add(pattern::Bind{argument.slot, check(given, place)}, argument.term->location);
    argument.place = place;
  }
  if (!alone_ && argument.place == Place::Value && place != Place::Value) {
    context_.error(argument.term->location, "the named pattern uses this both as an input and as an attribute");
  }
  return argument.bind;
}

}  // namespace regraft::lang
