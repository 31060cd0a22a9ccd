#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// How the Language Server Protocol names files and places.
namespace regraft::cli {

/// Both from 0; `character` is in UTF-16 code units.
struct Position {
  std::size_t line = 0, character = 0;
};

/// A position past the end of its line, or of the text, means that end.
std::size_t offset_of(std::string_view text, Position position);
Position position_of(std::string_view text, std::size_t offset);
/// The UTF-16 code units in the first `count` code points.
std::size_t code_units(std::string_view text, std::size_t count = SIZE_MAX);

/// The path of a `file:` URI. Any other URI is returned as it is.
std::string path_of(std::string_view uri);
std::string uri_of(const std::string& path);

}  // namespace regraft::cli
