#include "lang/tokens.hpp"

#include <fmt/format.h>
#include <utf8/core.h>

#include <algorithm>
#include <span>

#include "grammar/RulesLexer.h"
#include "lang/findings.hpp"
#include "lang/limits.hpp"

namespace regraft::lang {
namespace {

using Lexer = grammar::RulesLexer;
using Kind = Token::Kind;

template <class... Types>
bool is(const Token& token, Types... types) {
  return ((token.type == types) || ...);
}

bool between(std::size_t type, std::size_t first, std::size_t last) { return first <= type && type <= last; }

Kind kind_of(std::size_t type) {
  if (between(type, Lexer::AND, Lexer::WHERE)) return Kind::Keyword;
  if (between(type, Lexer::LET, Lexer::NAME)) return Kind::Name;
  if (between(type, Lexer::NUMBER, Lexer::STRING)) return Kind::Literal;
  if (type == Lexer::END) return Kind::End;
  return type == Lexer::COMMENT ? Kind::Comment : Kind::Symbol;
}

void check_encoding(std::string_view text, std::uint32_t source) {
  if (text.size() > kMaxFileBytes) {
    throw Refusal{{source}, fmt::format("a rule file may have at most {} MiB", kMaxFileBytes >> 20)};
  }
  const auto invalid = utf8::find_invalid(text.begin(), text.end()) - text.begin();
  const std::uint32_t at = std::min<std::size_t>(invalid, text.find('\0'));
  if (at < text.size()) throw Refusal{{source, at, at}, "this is not UTF-8 text; save the rule file as UTF-8"};
}

std::vector<Token> scan(std::string_view text, std::uint32_t source) {
  std::string ascii(text);
  std::ranges::replace_if(ascii, [](unsigned char byte) { return byte > 0x7F; }, '\x7F');
  antlr4::ANTLRInputStream input(ascii);
  Lexer lexer(&input);
  std::vector<Token> tokens;
  for (auto next = lexer.nextToken(); next->getType() != Lexer::EOF; next = lexer.nextToken()) {
    const std::uint32_t begin = next->getStartIndex();
    if (tokens.size() == kMaxTokens) {
      throw Refusal{{source, begin, begin}, fmt::format("a rule file may have at most {} tokens", kMaxTokens)};
    }
    tokens.push_back({.kind = kind_of(next->getType()),
                      .significant = next->getChannel() == Lexer::DEFAULT_TOKEN_CHANNEL,
                      .type = static_cast<std::uint16_t>(next->getType()),
                      .begin = begin,
                      .text = text.substr(begin, next->getStopIndex() + 1 - begin)});
  }
  tokens.push_back({.kind = Kind::End, .type = Lexer::END, .begin = static_cast<std::uint32_t>(text.size())});
  return tokens;
}

/// Decides the words whose meaning depends on their neighbours on the line.
void classify_word(const Token& before, Token& word, const Token& after) {
  const bool starts_statement = is(before, Lexer::END, Lexer::OPEN_BRACE, Lexer::CLOSE_BRACE, Lexer::BECOMES);
  const bool name_follows = after.kind == Kind::Name;
  if (between(word.type, Lexer::IMPORT, Lexer::TEST)) {
    word.starts_item = starts_statement && (name_follows || is(after, Lexer::STRING));
    if (word.starts_item) word.kind = Kind::Keyword;
  } else if (between(word.type, Lexer::LET, Lexer::SAME)) {
    const bool applies = is(word, Lexer::LET) ? starts_statement && (name_follows || is(after, Lexer::STAR))
                                              : name_follows || is(after, Lexer::OPEN_PAREN);
    if (applies && !before.starts_item && !is(before, Lexer::DOT)) {
      word.kind = Kind::Keyword;
    } else {
      word.type = Lexer::NAME;
    }
  }
}

bool can_end_statement(const Token& token) {
  return token.kind == Kind::Name || token.kind == Kind::Literal ||
         is(token, Lexer::CLOSE_PAREN, Lexer::CLOSE_BRACKET, Lexer::CLOSE_BRACE, Lexer::QUESTION);
}

/// Whether a line break or `;` between these tokens separates two statements.
bool separates(const Token& before, const Token& end, const Token& after, std::size_t open_brackets) {
  if (is(before, Lexer::END, Lexer::OPEN_BRACE) || is(after, Lexer::CLOSE_BRACE, Lexer::WHERE, Lexer::BECOMES)) {
    return false;
  }
  if (end.text != "\n" || after.starts_item) return true;
  return open_brackets == 0 && can_end_statement(before) &&
         !is(after, Lexer::BAR, Lexer::AND, Lexer::OR, Lexer::OPEN_BRACE, Lexer::GIVES);
}

void find_statement_ends(std::span<Token> tokens, std::uint32_t source) {
  const Token* before = &tokens.back();
  const Token* after = tokens.data();
  std::size_t open = 0;
  for (Token& token : tokens) {
    if (token.kind == Kind::End) {
      while (after != &tokens.back() && (after <= &token || after->kind >= Kind::End)) ++after;
      token.significant = separates(*before, token, *after, open);
    } else if (is(token, Lexer::OPEN_PAREN, Lexer::OPEN_BRACKET) && ++open > kMaxBrackets) {
      throw Refusal{{source, token.begin, token.end()},
                    fmt::format("brackets are nested more than {} deep", kMaxBrackets)};
    } else if (is(token, Lexer::CLOSE_PAREN, Lexer::CLOSE_BRACKET) && open > 0) {
      --open;
    } else if (token.starts_item || is(token, Lexer::OPEN_BRACE, Lexer::CLOSE_BRACE)) {
      open = 0;  // A bracket that was never closed spoils only its own item.
    }
    if (token.significant) before = &token;
  }
}

}  // namespace

std::span<const std::string_view> item_words() {
  static constexpr std::string_view kWords[] = {"rule", "import", "domain", "param", "ops",    "pattern",
                                                "def",  "extern", "op",     "phase", "target", "test"};
  return kWords;
}

std::string normalize(std::string_view text) {
  if (utf8::starts_with_bom(text.begin(), text.end())) text.remove_prefix(std::size(utf8::bom));
  std::string clean;
  clean.reserve(text.size());
  for (std::size_t at = text.find('\r'); at != std::string_view::npos; at = text.find('\r')) {
    clean.append(text.substr(0, at));
    text.remove_prefix(at + 1);
    if (!text.starts_with('\n')) clean += '\n';
  }
  return clean.append(text);
}

std::vector<Token> tokenize(std::string_view text, std::uint32_t source) {
  check_encoding(text, source);
  std::vector<Token> tokens = scan(text, source);
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    classify_word(i == 0 ? tokens.back() : tokens[i - 1], tokens[i], tokens[i + 1]);
  }
  find_statement_ends(tokens, source);
  return tokens;
}

}  // namespace regraft::lang
