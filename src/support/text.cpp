#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

namespace regraft {
namespace {

bool starts_code_point(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

std::uint32_t code_points(std::string_view text) { return std::ranges::count_if(text, starts_code_point); }

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn one into the other, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) == std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector<std::size_t> older(b.size() + 1), old(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j - 1] + (same(i, j) ? 0 : 1), old[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

std::string join(const std::vector<Diagnostic>& diagnostics) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) text += (text.empty() ? "" : "\n") + to_string(diagnostic);
  return text;
}

}  // namespace

Error::Error(std::vector<Diagnostic> diagnostics)
    : std::runtime_error(join(diagnostics)), diagnostics_(std::move(diagnostics)) {}

Diagnostic diagnose(Severity severity, std::string_view file, std::string_view text, std::size_t begin, std::size_t end,
                    std::string message, std::string hint) {
  begin = std::min(begin, text.size());
  const std::string_view before = text.substr(0, begin);
  const std::size_t line_begin = before.rfind('\n') + 1;
  const std::size_t line_end = std::min(text.find_first_of("\r\n", begin), text.size());
  return {.severity = severity,
          .file = std::string(file),
          .line = static_cast<std::uint32_t>(std::ranges::count(before, '\n') + 1),
          .column = code_points(before.substr(line_begin)) + 1,
          .length = code_points(text.substr(begin, std::clamp(end, begin, line_end) - begin)),
          .message = std::move(message),
          .hint = std::move(hint),
          .source_line = std::string(text.substr(line_begin, line_end - line_begin))};
}

std::string to_string(const Diagnostic& diagnostic) {
  constexpr std::size_t kLongestLineShown = 400;
  static constexpr std::string_view kSeverities[] = {"error", "warning", "note"};
  const auto& [severity, file, line, column, length, message, hint, source_line] = diagnostic;
  const std::string head =
      fmt::format("{}:{}:{}: {}: {}", file, line, column, kSeverities[static_cast<int>(severity)], message);
  if (source_line.empty() || source_line.size() > kLongestLineShown) return hint.empty() ? head : head + "; " + hint;

  std::string indent;  // Tabs are kept, so that the underline falls in place at any tab width.
  for (const char byte : source_line) {
    if (starts_code_point(byte) && indent.size() + 1 < column) indent += byte == '\t' ? '\t' : ' ';
  }
  return fmt::format("{}\n  {} | {}\n  {:{}} | {}{:~<{}}{}{}", head, line, source_line, "",
                     fmt::formatted_size("{}", line), indent, "^", length, hint.empty() ? "" : " ", hint);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with("ch") ? "es" : "s");
}

std::string suggestion(std::string_view word, std::span<const std::string_view> candidates) {
  constexpr std::size_t kLongestWord = 100;
  if (word.size() > kLongestWord) return {};
  std::string_view nearest;
  std::size_t least = std::max<std::size_t>(2, word.size() / 3) + 1;
  for (const std::string_view candidate : candidates) {
    const bool abbreviates = word.size() >= 4 && candidate.starts_with(word);
    const std::size_t distance = std::min(edit_distance(word, candidate), abbreviates ? 2 : SIZE_MAX);
    if (distance < least && distance < word.size()) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest.empty() ? "" : fmt::format("did you mean '{}'?", nearest);
}

void fail_no_such(std::string_view kind, std::string_view name, std::span<const std::string_view> known) {
  const std::string hint = suggestion(name, known);
  throw Error(fmt::format("there is no {} named '{}'{}{}", kind, name, hint.empty() ? "" : "; ", hint));
}

}  // namespace regraft
