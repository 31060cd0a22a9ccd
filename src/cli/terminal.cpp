#include "cli/terminal.hpp"

#include <fmt/color.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

namespace regraft::cli {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_terminal(std::FILE* stream) { return ::isatty(::fileno(stream)) != 0 && environment("TERM") != "dumb"; }

fmt::text_style style(Severity severity, std::FILE* stream) {
  if (!is_terminal(stream) || !environment("NO_COLOR").empty()) return {};
  using fmt::terminal_color;
  static constexpr terminal_color kColours[] = {terminal_color::red, terminal_color::yellow, terminal_color::cyan};
  return fmt::emphasis::bold | fmt::fg(kColours[static_cast<int>(severity)]);
}

void write_styled(std::FILE* stream, std::string_view text, fmt::text_style look) {
  show_progress("");
  if (stream != stdout) std::fflush(stdout);  // So that a log of both has them in order.
  std::string plain;
  for (const char byte : text) {
    if (static_cast<unsigned char>(byte) < ' ' && byte != '\n' && byte != '\t') {
      plain += fmt::format("\\x{:02x}", byte);
    } else {
      plain += byte;
    }
  }
  fmt::print(stream, look, "{}", plain);
}

}  // namespace

void write(std::FILE* stream, std::string_view text) { write_styled(stream, text, {}); }

void print_error(std::string_view message) {
  write(stderr, "regraft: ");
  write_styled(stderr, "error:", style(Severity::Error, stderr));
  write(stderr, fmt::format(" {}\n", message));
}

void print_error(const Error& error) {
  if (error.diagnostics().empty()) print_error(error.what());
  print_diagnostics(error.diagnostics());
}

void print_diagnostics(std::span<const Diagnostic> diagnostics, std::FILE* stream) {
  for (const Diagnostic& diagnostic : diagnostics) {
    const std::string text = to_string(diagnostic) + '\n';
    const std::size_t head = text.find('\n');
    write_styled(stream, text.substr(0, head), style(diagnostic.severity, stream));
    write(stream, text.substr(head));
  }
}

void show_progress(std::string_view activity) {
  static bool is_shown = false;
  if ((activity.empty() && !is_shown) || !is_terminal(stderr)) return;
  fmt::print(stderr, "\r\033[K{}{}", activity, activity.empty() ? "" : "...");
  is_shown = !activity.empty();
}

}  // namespace regraft::cli
