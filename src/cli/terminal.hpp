#pragma once

#include <fmt/format.h>

#include <cstdio>
#include <span>
#include <string_view>
#include <utility>

#include "regraft/error.hpp"

// What the commands say. Each call first clears the line of progress, and spells out control characters, so that a
// name from a file cannot drive the terminal.
namespace regraft::cli {

void write(std::FILE* stream, std::string_view text);
/// A result, on standard output.
template <class... Args>
void print(fmt::format_string<Args...> text, Args&&... args) {
  write(stdout, fmt::format(text, std::forward<Args>(args)...));
}

void print_error(std::string_view message);
void print_error(const Error& error);
void print_diagnostics(std::span<const Diagnostic> diagnostics, std::FILE* stream = stderr);

/// On a terminal, shows what long work is doing until the next thing is said. Empty clears the line.
void show_progress(std::string_view activity);

}  // namespace regraft::cli
