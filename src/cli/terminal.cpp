#include "cli/terminal.hpp"

#include <fmt/color.h>
#include <unistd.h>

#include <cstdlib>

namespace regraft::cli {
namespace {

fmt::text_style style(Severity severity, std::FILE* stream) {
  if (!wants_colour(stream)) return {};
  using fmt::terminal_color;
  static constexpr terminal_color kColours[] = {terminal_color::red, terminal_color::yellow, terminal_color::cyan};
  return fmt::emphasis::bold | fmt::fg(kColours[static_cast<int>(severity)]);
}

}  // namespace

bool wants_colour(std::FILE* stream) { return ::isatty(::fileno(stream)) != 0 && std::getenv("NO_COLOR") == nullptr; }

void print_error(std::string_view message) {
  show_progress("");
  fmt::print(stderr, "regraft: {} {}\n", fmt::styled("error:", style(Severity::Error, stderr)), message);
}

void print_diagnostics(std::span<const Diagnostic> diagnostics, std::FILE* stream) {
  show_progress("");
  for (const Diagnostic& diagnostic : diagnostics) {
    const std::string text = to_string(diagnostic) + '\n';
    const std::size_t head = text.find('\n');
    fmt::print(stream, "{}{}", fmt::styled(text.substr(0, head), style(diagnostic.severity, stream)),
               text.substr(head));
  }
}

void show_progress(std::string_view activity) {
  if (::isatty(STDERR_FILENO) != 0) fmt::print(stderr, "\r\033[K{}", activity);
}

}  // namespace regraft::cli
