// ONNX text syntax goes through libonnx's parser. This file guards that parser, and gives each fault its place.

#include "onnx/text.hpp"

#include <strings.h>

#include <algorithm>
#include <cctype>

#include "onnx/libonnx.hpp"
#include "onnx/read.hpp"
#include "onnx/scan.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace regraft::onnx {
namespace {

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Takes a word, a quoted string or one other character off the front of `rest`. Empty at the end.
std::string_view take_token(std::string_view& rest) {
  while (!rest.empty() && (rest[0] == '#' || std::isspace(static_cast<unsigned char>(rest[0])) != 0)) {
    rest.remove_prefix(rest[0] == '#' ? std::min(rest.find('\n'), rest.size()) : 1);
  }
  std::size_t length = 1;
  if (rest.starts_with('"')) {
    while (length < rest.size() && rest[length] != '"') length += rest[length] == '\\' ? 2 : 1;
    ++length;
  } else if (!rest.empty() && is_word_character(rest[0])) {
    length = std::ranges::find_if_not(rest, is_word_character) - rest.begin();
  }
  const std::string_view token = rest.substr(0, length);
  rest.remove_prefix(token.size());
  return token;
}

struct TextFile {
  std::string_view name, text;

  [[noreturn]] void refuse(std::string_view token, std::string message) const {
    const std::size_t begin = token.begin() - text.begin();
    throw Error(std::vector{diagnose(Severity::Error, name, text, begin, begin + token.size(), std::move(message))});
  }

  /// The parser calls itself for each bracket, and stops without a word at a zero byte.
  void require_safe_to_parse() const {
    if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
      fail("{}:1:1: error: this is not UTF-8 text: byte {} is zero, as in UTF-16 or a binary model", name, zero);
    }
    if (text.find('\n') == std::string_view::npos && text.find('\r') != std::string_view::npos) {
      refuse(text.substr(0, 0), "the lines end in a bare CR, which does not end a comment: save it with LF or CRLF");
    }
    constexpr int kDeepest = 2 * kDeepestNesting;
    int depth = 0;
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view token = take_token(rest);
      if (token == ")" || token == "]" || token == "}") depth = std::max(depth - 1, 0);
      if ((token == "(" || token == "[" || token == "{") && ++depth > kDeepest) {
        refuse(token, fmt::format("brackets are nested more than {} deep, which is the limit", kDeepest));
      }
    }
  }

  /// The parser keeps no places, so this goes by the name: its first mention, or the last that a '=' follows.
  std::string_view locate(const NameError& error) const {
    const std::string quoted = '"' + error.name + '"';
    std::string_view found = text.substr(0, 0);
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view token = take_token(rest);
      if (token != error.name && token != quoted) continue;
      std::string_view ahead = rest;
      if (found.empty() || (error.place == NameError::Place::Definition && take_token(ahead) == "=")) found = token;
    }
    return found;
  }
};

}  // namespace

bool is_text_path(const std::filesystem::path& path) { return ::strcasecmp(path.extension().c_str(), ".onnxtxt") == 0; }

Model read_text(std::string_view text, std::string_view file_name, TensorDecoder::Origin origin) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const TextFile file{file_name, text};
  file.require_safe_to_parse();
  Outcome parsed = libonnx().parse_text(std::string(text));
  if (!parsed.error.empty()) {
    std::string_view rest = text.substr(std::min(parsed.offset, text.size()));
    file.refuse(take_token(rest), std::move(parsed.error));
  }
  const auto bytes = std::make_shared<const std::string>(std::move(parsed.bytes));
  try {
    return read_model(*bytes, bytes, std::move(origin));
  } catch (const NameError& error) {
    file.refuse(file.locate(error), error.what());
  } catch (const Error& error) {
    file.refuse(take_token(text), error.what());
  }
}

}  // namespace regraft::onnx
