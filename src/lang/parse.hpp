#pragma once

#include <cstdint>
#include <string_view>

#include "lang/findings.hpp"
#include "lang/syntax.hpp"

namespace regraft::lang {

/// Reads a normalized text. An item with a syntax error is reported and left out, and reading goes on after it.
syntax::File parse(std::string_view text, std::uint32_t source, Findings& findings);

}  // namespace regraft::lang
