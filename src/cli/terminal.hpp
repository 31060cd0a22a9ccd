#pragma once

#include <cstdio>
#include <span>
#include <string_view>

#include "regraft/error.hpp"

namespace regraft::cli {

/// Whether the stream is a terminal and NO_COLOR is not set.
bool wants_colour(std::FILE* stream);
void print_error(std::string_view message);
void print_diagnostics(std::span<const Diagnostic> diagnostics, std::FILE* stream = stderr);
/// Shows what long work is doing, on one line of a terminal that the next call overwrites. Empty clears the line.
void show_progress(std::string_view activity);

}  // namespace regraft::cli
