#pragma once

#include <cstdint>
#include <string_view>

#include "grammar/RulesParser.h"
#include "lang/findings.hpp"
#include "lang/syntax.hpp"

namespace regraft::lang {

Refusal too_deep(Location location);

/// Turns ANTLR's parse tree of an item into our own.
void add_item(syntax::File& file, const grammar::RulesParser::ItemContext& item, std::string_view text,
              std::uint32_t source, Findings& findings);

}  // namespace regraft::lang
