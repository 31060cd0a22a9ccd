#include <algorithm>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "regraft/rules.hpp"

namespace regraft::cli {
namespace {

std::vector<std::string> files;
bool strict = false;

int run() {
  const std::vector<Diagnostic> diagnostics = check_rules(to_paths(files));
  print_diagnostics(diagnostics);
  const bool has_error = std::ranges::count(diagnostics, Severity::Error, &Diagnostic::severity) != 0;
  return has_error || (strict && !diagnostics.empty()) ? 1 : 0;
}

const Registration kCheck(10, {.name = "check",
                               .summary = "Report the errors and warnings in rule files",
                               .examples = {"regraft check fuse.rules", "regraft check --strict rules/*.rules"},
                               .arguments = {{"FILE", &files, "Rule files", Need::Required},
                                             {"--strict", &strict, "Exit 1 on a warning too"}},
                               .run = run});

}  // namespace
}  // namespace regraft::cli
