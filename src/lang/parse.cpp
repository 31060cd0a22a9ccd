#include "lang/parse.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utf8/unchecked.h>

#include "lang/limits.hpp"
#include "lang/tokens.hpp"
#include "lang/tree.hpp"
#include "support/text.hpp"

namespace regraft::lang {
namespace {

using Grammar = grammar::RulesParser;

/// Stops a run of prefix operators, `**`, `else` or phases from exhausting the stack. Brackets have a limit of their
/// own.
class Parser : public Grammar {
 public:
  Parser(antlr4::TokenStream* input, std::uint32_t source) : Grammar(input), source_(source) {}

  void enterRecursionRule(antlr4::ParserRuleContext* context, std::size_t state, std::size_t rule,
                          int precedence) override {
    check_depth(*context);
    Grammar::enterRecursionRule(context, state, rule, precedence);
  }
  void enterRule(antlr4::ParserRuleContext* context, std::size_t state, std::size_t rule) override {
    if (rule == RulePhaseItem) check_depth(*context);
    Grammar::enterRule(context, state, rule);
  }

 private:
  void check_depth(antlr4::ParserRuleContext& context) {
    constexpr std::size_t kRulesPerBracket = 6;
    if (static_cast<std::size_t>(context.depth()) > kMaxNesting + kRulesPerBracket * kMaxBrackets) {
      const std::uint32_t at = getCurrentToken()->getStartIndex();
      throw too_deep({source_, at, at + 1});
    }
  }

  std::uint32_t source_;
};

bool is_inside(const antlr4::tree::ParseTree* context, std::size_t rule) {
  for (; context != nullptr; context = context->parent) {
    if (static_cast<const antlr4::RuleContext*>(context)->getRuleIndex() == rule) return true;
  }
  return false;
}

std::string describe(const Token& token) {
  if (token.text.empty()) return "the end of the file";
  if (token.text == "\n") return "the end of the line";
  if (token.type == Grammar::TEXT) return "a text in triple quotes";
  if (token.type != Grammar::STRAY) return fmt::format("'{:.40}'", token.text);
  const auto code = static_cast<std::uint32_t>(utf8::unchecked::peek_next(token.text.begin()));
  if (code < ' ' || code == 0x7F) return fmt::format("the character U+{:04X}", code);
  return fmt::format(fmt::runtime(code < 0x7F ? "'{}'" : "'{:.10}' (U+{:04X})"), token.text, code);
}

std::string describe(const antlr4::misc::IntervalSet& expected, antlr4::Parser& parser) {
  const auto has = [&](std::size_t type) { return expected.contains(type); };
  if (has(Grammar::NAME) && has(Grammar::NUMBER)) return has(Grammar::NOT) ? "an expression" : "a pattern";
  std::vector<std::string> words;
  for (const std::size_t type : expected.toList()) {
    switch (type) {
      case Grammar::NAME: words.emplace_back("a name"); break;
      case Grammar::NUMBER: words.emplace_back("a number"); break;
      case Grammar::STRING: words.emplace_back("a string in quotes"); break;
      case Grammar::TEXT: words.emplace_back("a model in triple quotes"); break;
      case Grammar::END: words.emplace_back("the end of the line"); break;
      default:
        if (type > Grammar::NAME || !has(Grammar::NAME)) words.push_back(parser.getVocabulary().getDisplayName(type));
    }
  }
  return fmt::format("{}", fmt::join(words, " or "));
}

/// Reports the first error in an item, and goes on at the next item.
class Recovery : public antlr4::DefaultErrorStrategy {
 public:
  Recovery(const std::vector<Token>& tokens, std::uint32_t source, Findings& findings)
      : tokens_(tokens), source_(source), findings_(findings) {}

  antlr4::Token* recoverInline(antlr4::Parser* parser) override { throw antlr4::InputMismatchException(parser); }

  void reportError(antlr4::Parser* parser, const antlr4::RecognitionException& error) override {
    if (std::exchange(unwinding_, true)) return;
    const std::size_t index = position(*error.getOffendingToken());
    const Token& token = tokens_[index];
    if (token.type == Grammar::UNCLOSED_TEXT || token.text == "\"" || token.text == "'") {
      report(token, "this string has no closing quote", "");
    } else if (index > 0 && tokens_[index - 1].starts_item && &tokens_[index - 1] != item_start(*parser)) {
      report(tokens_[index - 1], "the item before this one is not finished", "is a '}' missing?");
    } else if (index != position(*parser->getCurrentToken())) {
      report(token, fmt::format("unexpected {}", describe(token)), hint(*parser, index));
    } else {
      report(token,
             fmt::format("expected {}, but found {}", describe(error.getExpectedTokens(), *parser), describe(token)),
             hint(*parser, index));
    }
  }

  void recover(antlr4::Parser* parser, std::exception_ptr error) override {
    const antlr4::ParserRuleContext& context = *parser->getContext();

    if (context.getRuleIndex() != Grammar::RuleItem) std::rethrow_exception(error);
    unwinding_ = false;
    skip_item(*parser, position(*context.start));
  }

  /// Called before every choice. Only between items is there something to do: anywhere else the error shows itself.
  void sync(antlr4::Parser* parser) override {
    if (parser->getContext()->getRuleIndex() == Grammar::RulePhaseBody) find_item(*parser);
  }

  /// Moves on to the word that starts the next item. False at the end of the file, or of the phase.
  bool find_item(antlr4::Parser& parser) {
    for (;;) {
      const std::size_t type = parser.getCurrentToken()->getType();
      if (type >= Grammar::IMPORT && type <= Grammar::TEST) return true;
      if (type == Grammar::EOF || (type == Grammar::CLOSE_BRACE && parser.getContext() != nullptr)) return false;
      const std::size_t index = position(*parser.getCurrentToken());
      const Token& token = tokens_[index];
      if (type == Grammar::END) {
        parser.getTokenStream()->consume();
        continue;
      }
      report(token, fmt::format("expected a rule or a declaration, but found {}", describe(token)),
             token.text == "//" ? "a comment starts with '#'" : suggestion(token.text, item_words()));
      skip_item(parser, index);
    }
  }

 private:
  static std::size_t position(const antlr4::Token& token) { return token.getTokenIndex(); }

  bool ends_line(std::size_t index) const { return tokens_[index + 1].kind == Token::Kind::End; }

  const Token* item_start(antlr4::Parser& parser) const {
    const antlr4::ParserRuleContext* context = parser.getContext();
    while (context->getRuleIndex() > Grammar::RuleItem)
      context = static_cast<antlr4::ParserRuleContext*>(context->parent);
    return &tokens_[position(*context->start)];
  }

  void report(const Token& token, std::string message, std::string hint) {
    findings_.error({source_, token.begin, token.end()}, std::move(message), std::move(hint));
  }

  std::string hint(antlr4::Parser& parser, std::size_t index) const {
    const Token& token = tokens_[index];
    const auto is_arithmetic = [](const Token& sign) {
      return sign.type >= Grammar::PLUS && sign.type <= Grammar::POWER;
    };
    if (token.text == "&" || token.text == "!") return "write 'and', 'or' and 'not'";
    if (token.text == "//") return "a comment starts with '#'";
    if (token.type == Grammar::GIVES) return "did you mean '=>'?";
    if (is_inside(parser.getContext(), Grammar::RuleExpression)) return {};
    if (token.type == Grammar::ASSIGN && index > 0 && tokens_[index - 1].kind != Token::Kind::Name)
      return "did you mean '=='?";
    if (token.type == Grammar::IF) return "a condition starts with 'where'";
    const bool after_star = index > 0 && tokens_[index - 1].type == Grammar::STAR;
    if ((is_arithmetic(token) || after_star) && !is_inside(parser.getContext(), Grammar::RuleStatement)) {
      return "a pattern has no arithmetic: write the operator, as in Add(a, b)";
    }
    return {};
  }

  /// Moves to the next item, or to the brace that closes the phase around the item that began at `start`.
  void skip_item(antlr4::Parser& parser, std::size_t start) const {
    const bool in_phase = is_inside(parser.getContext(), Grammar::RulePhaseBody);
    std::size_t index = start + 1;
    const std::size_t reached = std::max(index, position(*parser.getCurrentToken()));
    for (int open = 0; index + 1 < tokens_.size(); ++index) {
      open += (tokens_[index].type == Grammar::OPEN_BRACE) - (tokens_[index].type == Grammar::CLOSE_BRACE);
      // The word that starts the next item also passes for a name, so the parser may have taken it.
      const bool next_item = tokens_[index].starts_item && index + 1 >= reached;
      if (next_item || (in_phase && open < 0 && index >= reached)) break;
      if (open == 0 && index >= reached && tokens_[index].type == Grammar::CLOSE_BRACE && ends_line(index)) {
        ++index;
        break;
      }
    }
    parser.getTokenStream()->seek(index);
  }

  const std::vector<Token>& tokens_;  ///< One for each of the parser's, the end of the file included.
  std::uint32_t source_;
  Findings& findings_;
  bool unwinding_ = false;
};

}  // namespace

syntax::File parse(std::string_view text, std::uint32_t source, Findings& findings) {
  try {
    std::vector<Token> tokens = tokenize(text, source);
    std::erase_if(tokens, [](const Token& token) { return !token.significant; });
    std::vector<std::unique_ptr<antlr4::Token>> list;
    const auto append = [&](std::size_t type, std::size_t begin, std::size_t end) {
      auto token = std::make_unique<antlr4::CommonToken>(type);
      token->setStartIndex(begin);
      token->setStopIndex(end - 1);
      list.push_back(std::move(token));
    };
    for (const Token& token : tokens) append(token.type, token.begin, token.end());
    append(Grammar::EOF, text.size(), text.size());
    tokens.push_back({.kind = Token::Kind::End, .begin = static_cast<std::uint32_t>(text.size())});

    antlr4::ListTokenSource feed(std::move(list));
    antlr4::BufferedTokenStream stream(&feed);
    stream.fill();
    Parser parser(&stream, source);
    parser.removeErrorListeners();
    const auto recovery = std::make_shared<Recovery>(tokens, source, findings);
    parser.setErrorHandler(recovery);
    parser.getInterpreter<antlr4::atn::ParserATNSimulator>()->setPredictionMode(antlr4::atn::PredictionMode::SLL);
    // The grammar's `file`, one item at a time: a parse tree is a hundred times the size of its text.
    syntax::File file;
    while (recovery->find_item(parser)) {
      add_item(file, *parser.item(), text, source, findings);
      parser.getTreeTracker().reset();
    }
    return file;
  } catch (Refusal& refusal) {
    findings.error(refusal.location, std::move(refusal.message));
    return {.complete = false};
  }
}

}  // namespace regraft::lang
