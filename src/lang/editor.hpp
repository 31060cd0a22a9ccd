#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "program/program.hpp"

// What an editor asks about a place in a file. The text is normalized, and need not be valid; places are byte offsets.
namespace regraft::lang {

struct Completion {
  enum class Category : std::uint8_t { Keyword, Operator, Function, Variable, Constant, Attribute, Domain };
  std::string label;
  Category category = Category::Keyword;
  std::string detail;  ///< One line, such as a signature.
};

/// Everything that may stand at the place. The editor narrows it down by what has been typed.
std::vector<Completion> complete(const program::SourceFile& file, std::size_t offset);

/// Markdown about the word at the place, or empty.
std::string describe(const program::SourceFile& file, std::size_t offset);

struct Origin {
  program::SourceFile file;
  std::size_t begin = 0, end = 0;
};

/// Where the name at the place is defined; for an import, the start of that file.
std::optional<Origin> find_origin(const program::SourceFile& file, std::size_t offset);

}  // namespace regraft::lang
