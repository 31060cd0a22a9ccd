#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace regraft::lang {

struct Token {
  enum class Kind : std::uint8_t { Name, Keyword, Literal, Symbol, End, Comment };
  Kind kind = Kind::Symbol;  ///< A Keyword is a word that cannot be a name where it stands.
  bool significant = true;   ///< False for a comment, and for a line break or `;` that ends no statement.
  bool starts_item = false;
  std::uint16_t type = 0;  ///< As the grammar numbers them.
  std::uint32_t begin = 0;
  std::string_view text;

  std::uint32_t end() const { return begin + text.size(); }
};

/// The words that start an item.
std::span<const std::string_view> item_words();

/// The text without a byte-order mark, and with "\n" for every kind of line ending.
std::string normalize(std::string_view text);

/// Every token of a normalized text, whether or not it is valid. The last is an End with no text. Throws Refusal if
/// the text is not UTF-8, or passes a limit.
std::vector<Token> tokenize(std::string_view text, std::uint32_t source);

}  // namespace regraft::lang
