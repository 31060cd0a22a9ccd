#include "regraft/format.hpp"

#include <utf8/unchecked.h>

#include <algorithm>

#include "lang/parse.hpp"
#include "lang/tokens.hpp"

namespace regraft::lang {
namespace {

using Kind = Token::Kind;

constexpr std::size_t kIndent = 2;

template <class... Texts>
bool is(const Token& token, Texts... texts) {
  return ((token.text == texts) || ...);
}

bool ends_operand(const Token& token) {
  return token.kind == Kind::Name || token.kind == Kind::Literal || is(token, ")", "]", "?");
}

/// Writes tokens out again. It needs only their order and the brackets around them, since it never moves a line break.
class Printer {
 public:
  std::string print(const std::vector<Token>& tokens) {
    before_ = last_ = &tokens.back();
    for (auto token = tokens.begin(); token != tokens.end(); ++token) {
      if (token->kind == Kind::End && token->text != ";") {
        ++breaks_;
      } else {
        // A comment on a line of its own is indented as the code that it is about.
        if (next_code_ == nullptr || next_code_ < &*token)
          next_code_ = &*std::find_if(token, tokens.end() - 1, [](const Token& next) { return next.kind < Kind::End; });
        write(*token);
      }
      if (token->significant) advance(*token);
    }
    return out_.empty() ? out_ : out_ + '\n';
  }

 private:
  struct Bracket {
    std::string_view text;
    std::size_t outer_indent = 0;  ///< Of the line where it opened.
    std::size_t inner_indent = 0;
    bool in_expression = false;  ///< Rather than in a pattern.
    bool past_arrow = false;
  };

  Bracket& top() { return open_.back(); }
  bool in_parentheses() const { return open_.back().text == "(" || open_.back().text == "["; }
  std::size_t column() const {
    return utf8::unchecked::distance(out_.begin() + static_cast<std::ptrdiff_t>(out_.rfind('\n') + 1), out_.end());
  }

  void write(const Token& token) {
    if (breaks_ != 0 || out_.empty()) {
      const bool blank = breaks_ > 1 && !is(*last_, "{", "(", "[") && !is(token, "}", ")", "]");
      if (!out_.empty()) out_.append(blank ? 2 : 1, '\n');
      indent_ = indentation(token);
      out_.append(indent_, ' ');
    } else if (token.kind == Kind::Comment) {
      out_ += "  ";
    } else {
      if (is(*last_, "(", "[")) top().inner_indent = column();  // Further lines align with the first item.
      if (wants_space(token)) out_ += ' ';
    }
    out_ += token.kind == Kind::Comment ? token.text.substr(0, token.text.find_last_not_of(" \t") + 1) : token.text;
    breaks_ = 0;
    last_ = &token;
  }

  std::size_t indentation(const Token& token) {
    if (is(token, "}", ")", "]")) return top().outer_indent;
    const Token& code = *next_code_;
    const bool fresh = before_->kind == Kind::End || is(*before_, "{", "=>") || is(code, "{", "}") ||
                       (open_.size() > 1 && is(code, "=>", "where") && !top().text.empty() && item_ != "target");
    return top().inner_indent + (fresh || in_parentheses() ? 0 : kIndent);
  }

  bool is_prefix(const Token& token) const {
    if (is(token, "-") && is(*before_, "priority") && item_ == "rule" && !open_.back().in_expression) return true;
    return is(token, "~") || (is(token, "-", "+", "*", "**") && !ends_operand(*before_));
  }
  /// `Cast*(x)`, and the `=` of a named argument, have no space on either side.
  bool is_tight(const Token& token) const {
    const Bracket& bracket = open_.back();
    if (is(token, "*")) return !bracket.in_expression && ends_operand(*before_);
    if (is(token, "=")) return in_parentheses() && (item_ != "op" || open_.size() > 2);
    return is(token, ".") || (is(token, ":") && bracket.text == "[" && bracket.in_expression);
  }

  bool wants_space(const Token& token) const {
    if (is(*last_, ",") && !is(token, ")", "]")) return true;
    if (binds_right_ || is(*last_, "(", "[") || is(token, ")", "]", ",", ";", "?", ":") || is_tight(token))
      return false;
    // `const [n]` and `float | double [n]`, but `float[n]`.
    if (is(token, "[") && !open_.back().in_expression && (is(*last_, "const") || is(*std::prev(last_), "|")))
      return true;
    if (is(token, "(", "[")) return !ends_operand(*last_);
    return !(is(*last_, "{") && is(token, "}"));
  }

  void advance(const Token& token) {
    binds_right_ = is_prefix(token) || is_tight(token);
    if (token.starts_item) {
      item_ = token.text;
      top().in_expression = is(token, "def", "param");
    } else if (is(token, "(", "[", "{")) {
      const std::size_t base = is(token, "{") ? top().inner_indent : indent_;
      open_.push_back({token.text, base, base + kIndent, !is(token, "{") && top().in_expression});
    } else if (is(token, ")", "]", "}")) {
      open_.pop_back();
    } else if (is(token, "where", "=>", "->") || (is(token, "=") && item_ == "op")) {
      top().in_expression = true;
      top().past_arrow |= is(token, "=>");
    } else if (token.kind == Kind::End) {
      top().in_expression = top().past_arrow;
    }
    before_ = &token;
  }

  std::string out_;
  std::vector<Bracket> open_{1};
  std::string_view item_;             ///< The word that began the item at hand.
  const Token* before_ = nullptr;     ///< The last significant token.
  const Token* last_ = nullptr;       ///< The last one written.
  const Token* next_code_ = nullptr;  ///< The next that is neither a comment nor an End.
  std::size_t breaks_ = 0;
  std::size_t indent_ = 0;
  bool binds_right_ = false;
};

std::string with_crlf(std::string_view text) {
  std::string converted;
  for (const char byte : text) {
    if (byte == '\n') converted += '\r';
    converted += byte;
  }
  return converted;
}

}  // namespace
}  // namespace regraft::lang

std::string regraft::format_rules(std::string_view text, std::string_view file_name) {
  const program::SourceFile file{std::string(file_name), lang::normalize(text)};
  lang::Findings findings;
  lang::parse(file.text, 0, findings);
  if (findings.errors() != 0) throw Error(findings.diagnostics({&file, 1}));
  const std::string formatted = lang::Printer().print(lang::tokenize(file.text, 0));
  const std::string mark(text.substr(0, utf8::starts_with_bom(text.begin(), text.end()) ? std::size(utf8::bom) : 0));
  const bool crlf = text.substr(0, text.find('\n') + 1).ends_with("\r\n");
  return mark + (crlf ? lang::with_crlf(formatted) : formatted);
}
