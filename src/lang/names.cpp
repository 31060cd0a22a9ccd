#include "lang/names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lang/literals.hpp"

namespace regraft::lang {
namespace {

std::vector<std::uint32_t> all_imports(const Sources& sources, std::uint32_t source) {
  std::vector<std::uint32_t> found{source};
  std::vector<bool> seen(sources.units.size());
  seen[source] = true;
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const std::uint32_t import : sources.units[found[next]].imports) {
      if (!seen[import]) found.push_back(import);
      seen[import] = true;
    }
  }
  found.erase(found.begin());
  return found;
}

/// Files that do not know of each other may declare the same domain.
bool agree(const Definition& a, const Definition& b) {
  const auto* first = a.as<syntax::Domain>();
  const auto* second = b.as<syntax::Domain>();
  return first != nullptr && second != nullptr && first->domain.text == second->domain.text;
}

}  // namespace

std::string_view Definition::description() const {
  static constexpr std::string_view kKinds[] = {"an item",         "a domain",  "a param", "a set of operators",
                                                "a named pattern", "a function"};
  return kKinds[item.index()];
}

Names::Names(const Sources& sources, Findings& findings)
    : sources_(sources), findings_(findings), own_(sources.units.size()) {
  for (std::uint32_t source = 0; source < sources.units.size(); ++source) {
    declare(source, sources.units[source].syntax);
    imported_.push_back(all_imports(sources, source));
  }
}

void Names::declare(std::uint32_t source, const syntax::File& file) {
  const auto declare_all = [&](const auto& items) {
    for (const auto& item : items) {
      const syntax::Term& name = item.name;
      const Definition definition{&name, &item};
      const auto [entry, added] = own_[source].try_emplace(name.text, definition);
      if (named_constant(name.text) || name.text == "_") {
        findings_.error(name.location,
                        fmt::format("'{}' cannot be the name of {}", name.text, definition.description()));
      } else if (!added && !agree(entry->second, definition)) {
        const auto [first, second] =
            std::ranges::minmax({entry->second.name->location, name.location}, {}, &Location::begin);
        report_duplicate(findings_, "the name", name.text, second, first);
      }
    }
  };
  declare_all(file.domains);
  declare_all(file.params);
  declare_all(file.sets);
  declare_all(file.patterns);
  declare_all(file.functions);
  for (const syntax::Term& name : file.broken) {
    own_[source].try_emplace(name.text, Definition{.name = &name, .state = Definition::State::Broken});
  }
}

Definition* Names::find(std::string_view name, Location where) {
  if (const auto own = own_[where.source].find(name); own != own_[where.source].end()) return &own->second;
  Definition* found = nullptr;
  for (const std::uint32_t import : imported_[where.source]) {
    const auto entry = own_[import].find(name);
    if (entry == own_[import].end()) continue;
    if (found == nullptr) {
      found = &entry->second;
    } else if (!agree(*found, entry->second)) {
      findings_.error(where, fmt::format("'{}' is defined both in {} and in {}", name,
                                         sources_.units[found->name->location.source].source.name,
                                         sources_.units[import].source.name));
    }
  }
  return found;
}

bool Names::is_complete(Location where) const {
  const auto complete = [&](std::uint32_t source) { return sources_.units[source].complete; };
  return complete(where.source) && std::ranges::all_of(imported_[where.source], complete);
}

std::vector<const Definition*> Names::visible(std::uint32_t source) const {
  std::vector<const Definition*> all;
  for (const auto& [name, definition] : own_[source]) all.push_back(&definition);
  for (const std::uint32_t import : imported_[source]) {
    for (const auto& [name, definition] : own_[import]) all.push_back(&definition);
  }
  std::ranges::stable_sort(all, {}, [](const Definition* definition) { return definition->name->text; });
  return all;
}

void report_duplicate(Findings& findings, std::string_view what, std::string_view name, Location second,
                      Location first) {
  findings.error(second, fmt::format("{} '{}' is defined twice", what, name));
  findings.note(first, "it is first defined here");
}

}  // namespace regraft::lang
