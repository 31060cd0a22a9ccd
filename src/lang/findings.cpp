#include "lang/findings.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

namespace regraft::lang {
namespace {

constexpr std::size_t kMostShown = 200;  // Of each severity.

}  // namespace

void Findings::add(Severity severity, program::Location location, std::string message, std::string hint) {
  last_ = nullptr;
  std::size_t& kept = kept_[static_cast<int>(severity)];
  if (kept > kMostShown) return;
  if (kept == kMostShown) {
    message = fmt::format("more than {} {}s; the rest are not shown", kMostShown,
                          severity == Severity::Error ? "error" : "warning");
    hint.clear();
  }
  const auto [entry, added] = found_.try_emplace({location.source, location.begin, std::move(message)},
                                                 Finding{severity, location, std::move(hint)});
  if (added && ++kept <= kMostShown) last_ = &entry->second;
}

void Findings::error(program::Location location, std::string message, std::string hint) {
  ++errors_;
  add(Severity::Error, location, std::move(message), std::move(hint));
}

void Findings::warning(program::Location location, std::string message, std::string hint) {
  add(Severity::Warning, location, std::move(message), std::move(hint));
}

void Findings::note(program::Location location, std::string message) {
  if (last_ == nullptr) return;
  last_->note_location = location;
  last_->note = std::move(message);
}

bool Findings::full() const { return kept_[static_cast<int>(Severity::Error)] > kMostShown; }

std::vector<Diagnostic> Findings::diagnostics(std::span<const program::SourceFile> sources) const {
  std::vector<Diagnostic> all;
  const auto show = [&](Severity severity, program::Location at, const std::string& message, const std::string& hint) {
    const auto& [name, text] = sources[at.source];
    all.push_back(diagnose(severity, name, text, at.begin, at.end, message, hint));
  };
  for (const auto& [key, finding] : found_) {
    show(finding.severity, finding.location, std::get<std::string>(key), finding.hint);
    if (!finding.note.empty()) show(Severity::Note, finding.note_location, finding.note, {});
  }
  return all;
}

}  // namespace regraft::lang
