#pragma once

#include <string>
#include <string_view>

namespace regraft {

/// The rules with standard spacing and indentation. Comments, line breaks and the kind of line ending stay as written,
/// and formatting the result changes nothing. Throws Error, naming `file_name`, if there is a syntax error.
std::string format_rules(std::string_view text, std::string_view file_name = "<rules>");

}  // namespace regraft
