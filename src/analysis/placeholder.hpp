#pragma once

#include <algorithm>
#include <cctype>
#include <string_view>

namespace regraft::analysis {

/// Converters write "?", "-1" or "None" for every size that they do not know. Such a name does not make sizes equal.
inline bool is_placeholder(std::string_view name) {
  static constexpr std::string_view kWords[] = {"None", "none", "null", "unk", "unknown", "Unknown", "dynamic"};
  return std::ranges::count(kWords, name) != 0 ||
         std::ranges::none_of(name, [](unsigned char c) { return std::isalpha(c) != 0 || c >= 0x80; });
}

}  // namespace regraft::analysis
