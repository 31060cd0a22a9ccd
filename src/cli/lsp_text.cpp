#include "cli/lsp_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <filesystem>

namespace regraft::cli {
namespace {

constexpr std::string_view kScheme = "file://";

/// The UTF-16 code units of the code point that begins with this byte; 0 for a byte that continues one.
std::size_t units(char byte) {
  const auto value = static_cast<unsigned char>(byte);
  return value >= 0xF0 ? 2 : (value & 0xC0) == 0x80 ? 0 : 1;
}

}  // namespace

std::size_t offset_of(std::string_view text, Position position) {
  std::size_t offset = 0;
  for (std::size_t line = 0; line < position.line; ++line) {
    offset = text.find('\n', offset) + 1;
    if (offset == 0) return text.size();
  }
  for (std::size_t passed = 0; offset < text.size() && text[offset] != '\n'; ++offset) {
    passed += units(text[offset]);
    if (passed > position.character) break;
  }
  return offset;
}

Position position_of(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  return {static_cast<std::size_t>(std::ranges::count(before, '\n')),
          code_units(before.substr(before.rfind('\n') + 1))};
}

std::size_t code_units(std::string_view text, std::size_t count) {
  std::size_t total = 0;
  for (const char byte : text) {
    if (units(byte) != 0 && count-- == 0) break;
    total += units(byte);
  }
  return total;
}

std::string path_of(std::string_view uri) {
  if (!uri.starts_with(kScheme)) return std::string(uri);
  std::string path;
  for (std::size_t at = uri.find('/', kScheme.size()); at < uri.size(); ++at) {
    unsigned char byte = uri[at];
    if (byte == '%' && at + 2 < uri.size()) {
      std::from_chars(&uri[at + 1], &uri[at + 1] + 2, byte, 16);
      at += 2;
    }
    path += static_cast<char>(byte);
  }
  return path;
}

std::string uri_of(const std::string& path) {
  std::string uri(kScheme);
  for (const unsigned char byte : std::filesystem::absolute(path).lexically_normal().string()) {
    const bool plain =
        (byte < 0x80 && std::isalnum(byte) != 0) || std::string_view("/-._~").find(byte) != std::string_view::npos;
    uri += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

}  // namespace regraft::cli
