#include "lang/compile.hpp"

#include "lang/items.hpp"
#include "lang/warnings.hpp"
#include "program/limits.hpp"
#include "program/walk.hpp"

namespace regraft::lang {

Compilation compile(std::span<const program::SourceFile> files, Warnings warnings) {
  Findings findings;
  Sources sources = load_sources(files, findings);
  Context context(sources, findings, warnings == Warnings::Find);
  check_items(context);
  program::Program& program = context.program;
  if (const auto location = findings.errors() == 0 ? program::find_too_deep(program) : std::nullopt) {
    context.error(*location, "with all that it refers to, this is nested more than {} deep", program::kMaxDepth);
  }
  if (warnings == Warnings::Find && findings.errors() == 0) warn_of_futile_rules(program, findings);
  for (Unit& unit : sources.units) program.sources.push_back(std::move(unit.source));
  Compilation compilation{.diagnostics = findings.diagnostics(program.sources)};
  if (findings.errors() == 0) compilation.program = std::move(program);
  return compilation;
}

}  // namespace regraft::lang
