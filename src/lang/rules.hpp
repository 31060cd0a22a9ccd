#pragma once

#include <string>
#include <string_view>

#include "lang/context.hpp"

namespace regraft::lang {

program::Rule check_rule(Context& context, const syntax::Rule& rule);
program::Target check_target(Context& context, const syntax::Target& target);

std::span<const std::string_view> rule_modifiers();
/// The comment lines directly above the line that holds `position`, without their marks.
std::string comment_above(std::string_view text, std::size_t position);

}  // namespace regraft::lang
