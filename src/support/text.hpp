#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "regraft/error.hpp"

namespace regraft {

/// A diagnostic about the bytes [begin, end) of a UTF-8 text.
Diagnostic diagnose(Severity severity, std::string_view file, std::string_view text, std::size_t begin, std::size_t end,
                    std::string message, std::string hint = {});

/// "1 input", "2 inputs".
std::string counted(std::size_t count, std::string_view noun);

/// "did you mean 'strides'?" for the candidate nearest to `word`, or empty if none is near.
std::string suggestion(std::string_view word, std::span<const std::string_view> candidates);
/// Throws an Error: "there is no rule named 'x'", with a suggestion from `known` if one is near.
[[noreturn]] void fail_no_such(std::string_view kind, std::string_view name, std::span<const std::string_view> known);

}  // namespace regraft
