#include "lang/scope.hpp"

namespace regraft::lang {
namespace {

std::size_t count_mentions(const Term& term, std::string_view name) {
  std::size_t count = term.is_name(name) ? 1 : 0;
  for (const Term& part : term.parts) count += count_mentions(part, name);
  return count;
}

}  // namespace

Argument* Scope::argument(const Term& name) {
  if (name.kind != Kind::Name) return nullptr;
  for (auto& [parameter, given] : arguments) {
    if (parameter == name.text) return &given;
  }
  return nullptr;
}

Scoped resolve(Scoped scoped) {
  for (const Argument* argument = scoped.scope->argument(*scoped.term);
       argument != nullptr && argument->term != nullptr; argument = scoped.scope->argument(*scoped.term)) {
    scoped = {argument->term, argument->scope};
  }
  return scoped;
}

const Term& undecorated(const Term& term) {
  const Term* core = &term;
  while (core->kind == Kind::Optional || core->kind == Kind::Typed || core->kind == Kind::Same) core = &(*core)[0];
  return *core;
}

std::size_t count_mentions(const syntax::Body& body, std::string_view name) {
  std::size_t count = body.condition ? count_mentions(*body.condition, name) : 0;
  for (const syntax::Line& line : body.lines) {
    count += count_mentions(line.value, name);
    for (const Term& target : line.targets) count += count_mentions(target, name);
  }
  return count;
}

void mark_many(Scoped scoped) {
  Argument* argument = scoped.scope->argument(undecorated(*scoped.term));
  if (argument == nullptr || std::exchange(argument->many, true) || argument->term == nullptr) return;
  mark_many({argument->term, argument->scope});
}

}  // namespace regraft::lang
