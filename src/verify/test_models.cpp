#include "verify/test_models.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "regraft/io.hpp"

namespace regraft::verify {
namespace {

constexpr std::int64_t kDefaultOpset = 23, kDefaultIrVersion = 11;

bool has_header(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (!text.starts_with('#')) return text.starts_with('<');
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
}

std::string header(const engine::Unit& unit, std::span<const OpsetImport> opsets) {
  std::vector<std::string> imports;
  const auto add = [&](Symbol domain, std::int64_t version) {
    imports.push_back(fmt::format("{:?}: {}", domain.text(), version));
  };
  for (const OpsetImport& opset : opsets) add(opset.domain, opset.version);
  if (opsets.empty()) {
    add({}, kDefaultOpset);
    for (const program::Domain& domain : unit.program.domains) add(domain.name, domain.version);
  }
  return fmt::format("<ir_version: {}, opset_import: [{}]>", kDefaultIrVersion, fmt::join(imports, ", "));
}

/// A diagnostic about the text that was parsed, whose second line begins at `start`, as one about the rule file.
Diagnostic relocated(Diagnostic inner, Diagnostic start) {
  if (inner.line > 2) {
    start.line += inner.line - 2;
    start.column = inner.column;
    start.source_line = std::move(inner.source_line);
  } else if (inner.line == 2) {
    start.column += inner.column - 1;
  }
  start.length = inner.length;
  start.message = std::move(inner.message);
  start.hint = std::move(inner.hint);
  return start;
}

}  // namespace

Model read_test_model(const engine::Unit& unit, program::Location place, std::span<const OpsetImport> opsets) {
  const std::string_view text = unit.program.text(place);
  try {
    return model_from_text(fmt::format("{}\n{}", has_header(text) ? "" : header(unit, opsets), text));
  } catch (const Error& error) {
    const Diagnostic start = unit.diagnose(Severity::Error, place, error.what());
    throw Error(std::vector{error.diagnostics().empty() ? start : relocated(error.diagnostics().front(), start)});
  }
}

}  // namespace regraft::verify
