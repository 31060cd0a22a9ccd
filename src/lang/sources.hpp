#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "lang/findings.hpp"
#include "lang/syntax.hpp"

namespace regraft::lang {

/// One file, parsed. Its position among the others is its `Location::source`.
struct Unit {
  program::SourceFile source;  ///< Normalized.
  syntax::File syntax;
  std::vector<std::uint32_t> imports;
  bool complete = true;  ///< False if it, or an import, could not be read, so that any name might exist.
};

struct Sources {
  std::deque<Unit> units;            ///< A deque, since the syntax points into the text.
  std::vector<std::uint32_t> order;  ///< Each file after those that it imports, as far as cycles allow.
};

/// Parses the files and all that they import.
Sources load_sources(std::span<const program::SourceFile> files, Findings& findings);

}  // namespace regraft::lang
