#pragma once

#include <fmt/format.h>

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "cli/command.hpp"

// The sizes of dimensions, as options give them.
namespace regraft::cli {

inline std::optional<std::int64_t> to_size(std::string_view text) {
  std::int64_t size = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  return error == std::errc() && end == text.data() + text.size() && size >= 0 ? std::optional(size) : std::nullopt;
}

inline std::pair<std::string, std::int64_t> parse_dim(std::string_view option, const std::string& text) {
  const std::size_t equals = text.rfind('=');
  const std::optional<std::int64_t> size =
      equals != std::string::npos ? to_size(text.substr(equals + 1)) : std::nullopt;
  if (!size) throw UsageError{fmt::format("{} {} is not of the form NAME=SIZE", option, text)};
  return {text.substr(0, equals), *size};
}

}  // namespace regraft::cli
