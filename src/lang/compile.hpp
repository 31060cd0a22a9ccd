#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "program/program.hpp"
#include "regraft/error.hpp"

namespace regraft::lang {

struct Compilation {
  std::optional<program::Program> program;  ///< Nothing if there is an error.
  std::vector<Diagnostic> diagnostics;      ///< By file and place.
};

enum class Warnings : bool { Skip, Find };

/// Compiles the files, and those that they import, into one program. Imports are read from disk, relative to the
/// importing file's name, and each file counts once.
Compilation compile(std::span<const program::SourceFile> files, Warnings warnings);

/// Gives a param the value that `-D name=text` asks for: a literal, a list of literals, or for a param that is a
/// string the bare text. Returns false if the program has no such param; throws Error if the text does not suit it.
bool set_param(program::Program& program, std::string_view name, std::string_view text);

}  // namespace regraft::lang
