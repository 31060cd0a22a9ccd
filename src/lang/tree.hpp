#pragma once

#include <cstdint>
#include <string_view>

#include "grammar/RulesParser.h"
#include "lang/findings.hpp"
#include "lang/syntax.hpp"

namespace regraft::lang {

Refusal too_deep(Location location);

/// Turns ANTLR's parse tree into our own.
syntax::File build_tree(const grammar::RulesParser::FileContext& file, std::string_view text, std::uint32_t source,
                        Findings& findings);

}  // namespace regraft::lang
