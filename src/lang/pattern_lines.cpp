#include <algorithm>

#include "lang/literals.hpp"
#include "lang/patterns.hpp"

namespace regraft::lang {
namespace {

using Role = Variable::Role;

Slot find(const Scope& scope, std::string_view name) {
  for (const auto& [known, slot] : scope.variables) {
    if (known == name) return slot;
  }
  return {};
}

/// Whether a variable may have the definition's name: only where nobody would take it for a mention of the definition.
bool may_be_hidden(const Definition& definition) {
  if (const auto* named = definition.as<syntax::NamedPattern>()) return !named->parameters.empty();
  return definition.as<syntax::Param>() == nullptr && definition.as<syntax::OperatorSet>() == nullptr;
}

/// Reports a name that the author can hardly have meant as a new variable, which would match anything.
bool check_new_variable(Context& context, const Term& name) {
  const Definition* definition = context.names.find(name.text, name.location);
  if (standard_operator(name.text)) {
    context.error(name.location, "the operator '{}' needs its inputs, in parentheses", name.text);
  } else if (const std::string hint = foreign_dtype_hint(name.text); !hint.empty()) {
    context.findings.error(name.location, fmt::format("unknown element type '{}'", name.text), hint);
  } else if (definition != nullptr && !may_be_hidden(*definition)) {
    context.misused(name, *definition, "a variable",
                    definition->as<syntax::Param>() == nullptr ? "call it, or rename the variable" : "");
  } else {
    return check_variable_name(context, name);
  }
  return false;
}

std::string_view describe(Role role) {
  return role == Role::Value        ? "one value"
         : role == Role::Values     ? "a list of values"
         : role == Role::Attributes ? "a set of attributes"
                                    : "an attribute or a dimension";
}

}  // namespace

Slot PatternChecker::add_variable(std::string_view name, Location location) {
  const Slot slot = variables_.add(name, location);
  bindings_.resize(slot.index + 1);
  return slot;
}

Slot PatternChecker::find_or_add(Scoped name) {
  if (const Slot slot = find(*name.scope, name.term->text)) return slot;
  return name.scope->variables.emplace_back(name.term->text, add_variable(name.term->text, name.term->location)).second;
}

Slot PatternChecker::existing_variable(Scoped scoped) const {
  const Term& core = undecorated(*scoped.term);
  if (const Argument* argument = scoped.scope->argument(core)) {
    return argument->slot || argument->term == nullptr ? argument->slot
                                                       : existing_variable({argument->term, argument->scope});
  }
  return core.kind == Kind::Name ? find(*scoped.scope, core.text) : Slot();
}

Slot PatternChecker::variable(Scoped scoped, Role role) {
  const Term& term = *scoped.term;
  if (term.kind == Kind::Same) {
    const Slot slot = variable({&term[0], scoped.scope}, role);
    if (slot) variables_[slot].same = true;
    return slot;
  }
  if (Argument* argument = scoped.scope->argument(term)) {
    const bool hidden = argument->term == nullptr || (argument->many && argument->term->is_name("_"));
    if (!hidden) return variable({argument->term, argument->scope}, role);
    if (!argument->slot) argument->slot = add_variable({}, term.location);
    return argument->slot;
  }
  if (term.kind != Kind::Name) context_.error(term.location, "expected a variable or '_'");
  if (term.kind != Kind::Name || term.text == "_") return {};
  if (!find(*scoped.scope, term.text) && !check_new_variable(context_, term)) return {};
  const Slot slot = find_or_add(scoped);
  ++variables_[slot].uses;
  set_role(slot, role, term.location);
  if (bindings_[slot.index].line == nullptr) bindings_[slot.index].bound = true;
  return slot;
}

void PatternChecker::set_role(Slot slot, Role role, Location location) {
  Variable& variable = variables_[slot];
  if (role == Role::Unknown || role == variable.role) return;
  // An attribute may be compared with a constant input.
  const auto either = [&](Role a, Role b) {
    return (role == a && variable.role == b) || (role == b && variable.role == a);
  };
  if (variable.role == Role::Unknown || either(Role::Value, Role::Other)) {
    if (variable.role != Role::Value) variable.role = role;
    return;
  }
  context_.error(location, "'{}' is {} here, but {} elsewhere", variable.name, describe(role), describe(variable.role));
  context_.findings.note(variable.location, "it is first mentioned here");
}

PatternId PatternChecker::mention(Slot slot, Location location) {
  const Binding binding = bindings_[slot.index];
  if (binding.line == nullptr) return add(pattern::Bind{slot}, location);
  binding.line->mentioned = true;
  const PatternId line = check_line(*binding.line, location);
  return binding.line->has_several() ? add(pattern::Output{line, binding.output}, location) : line;
}

void PatternChecker::declare_target(const Term& target, PatternLine& line) {
  const bool starred = target.kind == Kind::Spread;
  if (line.more) context_.error(target.location, "the starred name must be the last");
  const Term& name = starred ? target[0] : target;
  Slot slot;
  if (line.scope->argument(name) != nullptr) {
    const Slot before = existing_variable({&name, line.scope});
    const bool bound = before && bindings_[before.index].bound;
    slot = variable({&name, line.scope}, Role::Unknown);
    if (bound && bindings_[slot ? slot.index : before.index].line == nullptr) {
      context_.error(resolve({&name, line.scope}).term->location,
                     "the named pattern defines this variable, so it cannot be mentioned earlier");
    }
  } else if (name.text != "_" && check_variable_name(context_, name)) {
    slot = find_or_add({&name, line.scope});
  }
  if (slot && bindings_[slot.index].line != nullptr) {
    report_duplicate(context_.findings, "the line", name.text, name.location, variables_[slot].location);
    slot = {};
  }
  if (slot) {
    bindings_[slot.index] = {&line, static_cast<std::uint32_t>(line.outputs.size())};
    variables_[slot].is_line = true;
    set_role(slot, starred ? Role::Values : Role::Value, name.location);
  }
  if (starred) {
    line.more = true;
    line.more_slot = slot;
  } else {
    line.outputs.push_back(slot);
  }
}

void PatternChecker::declare_lines(const std::vector<syntax::Line>& lines, Scope& scope) {
  for (const syntax::Line& written : lines) {
    count_part(written.location);
    PatternLine& line = scope.lines.emplace_back(PatternLine{&written, &scope});
    for (const Term& target : written.targets) {
      count_part(target.location);
      declare_target(target, line);
    }
    const bool named = line.more_slot || std::ranges::any_of(line.outputs, [](Slot slot) { return bool(slot); });
    const bool is_value =
        &written == &lines.back() && !line.outputs.empty() && !line.outputs.front() && line.has_several();
    if (scope.definition == nullptr ? !named : is_value) {
      line.outputs.resize(std::max<std::size_t>(line.outputs.size(), 1));
      line.outputs.front() = add_variable({}, written.location);
      variables_[line.outputs.front()].role = Role::Value;
    }
    if (written.each && scope.definition != nullptr)
      context_.error(written.location, "'each' belongs in a rule, not in a named pattern");
  }
}

PatternId PatternChecker::check_line(PatternLine& line, Location use, Place place) {
  if (line.pattern) return line.pattern;
  if (std::exchange(line.checking, true)) {
    context_.error(use, "this line is defined in terms of itself");
    return add(pattern::Any{}, use);
  }
  const std::size_t errors = context_.findings.errors();
  const std::size_t first_new = context_.program.patterns.size();
  const Term& value = line.syntax->value;
  const PatternId id = check({&value, line.scope}, place);
  if (!line.has_several()) {
    const bool named = !line.outputs.empty() && line.outputs.front();
    return line.pattern = named ? add(pattern::Bind{line.outputs.front(), id}, line.syntax->location) : id;
  }
  auto* call = std::get_if<pattern::Call>(&context_.program.patterns[id.index].form);
  if (call != nullptr && call->repeat == pattern::Repeat::Once && id.index >= first_new) {
    call->outputs = line.outputs;
    call->more_outputs = line.more;
    call->more_slot = line.more_slot;
  } else if (context_.findings.errors() == errors && !alone_) {
    context_.error(value.location, "a line with several outputs must be one call of an operator");
  }
  return line.pattern = id;
}

const std::deque<PatternLine>& PatternChecker::check_lines(const std::vector<syntax::Line>& lines) {
  Scope& scope = scopes_.front();
  declare_lines(lines, scope);
  for (PatternLine& line : scope.lines) check_line(line, line.syntax->location);
  return scope.lines;
}

std::vector<Local> PatternChecker::locals() const {
  std::vector<Local> all;
  for (const auto& [name, slot] : scopes_.front().variables) all.push_back({name, slot});
  return all;
}

}  // namespace regraft::lang
