#include "lang/editor.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "lang/items.hpp"
#include "lang/literals.hpp"
#include "lang/operators.hpp"
#include "lang/rules.hpp"
#include "lang/tokens.hpp"
#include "support/overloaded.hpp"

namespace regraft::lang {
namespace {

using Category = Completion::Category;

std::string default_text(const AttributeValue& value) {
  return std::visit(Overloaded{[](std::int64_t number) { return fmt::format("{}", number); },
                               [](float number) { return fmt::format("{}", number); },
                               [](const std::string& text) { return fmt::format("{:?}", text); },
                               [](const std::vector<std::int64_t>& list) { return fmt::format("{}", list); },
                               [](const auto&) { return std::string("..."); }},
                    value);
}

std::string signature(const onnx::AttributeSchema& attribute) {
  const auto kinds = attribute_kind_names();
  const auto kind = static_cast<std::size_t>(attribute.kind);
  return fmt::format("{}{}{}{}{}", attribute.name.text(), attribute.required || attribute.default_value ? "" : "?",
                     kind < kinds.size() ? ": " : "", kind < kinds.size() ? kinds[kind] : "",
                     attribute.default_value ? " = " + default_text(*attribute.default_value) : "");
}

std::string signature(const onnx::Schema& schema) {
  std::vector<std::string> formals;
  for (const onnx::Formal& input : schema.inputs) {
    formals.push_back(fmt::format("{}{}{}", input.arity == onnx::Arity::Variadic ? "*" : "", input.name.text(),
                                  input.arity == onnx::Arity::Optional ? "?" : ""));
  }
  for (const auto& attribute : schema.attributes) formals.push_back(signature(attribute));
  return fmt::format("{}({})", schema.op.name(), fmt::join(formals, ", "));
}

const onnx::Schema& newest(std::span<const onnx::Schema> versions) {
  return versions.size() > 1 && versions.back().deprecated ? versions[versions.size() - 2] : versions.back();
}

std::string markdown(std::string_view code, std::string_view prose) {
  return fmt::format("```rules\n{}\n```{}{}", code, prose.empty() ? "" : "\n\n", prose);
}

/// A checked file, and the tokens around one place in it. Tokens stand in for the syntax tree, since the item that
/// is being typed has none.
class Cursor {
 public:
  Cursor(const program::SourceFile& file, std::size_t offset)
      : sources_(load_sources({&file, 1}, findings_)), context_(sources_, findings_, false), offset_(offset) {
    check_items(context_);
    context_.attempt([&] { tokens_ = tokenize(text(0), 0); });
    in_prose_ = std::ranges::any_of(tokens_, [&](const Token& token) {
      const bool comment = token.kind == Token::Kind::Comment;
      return (comment || token.kind == Token::Kind::Literal) && token.begin < offset &&
             offset < token.end() + (comment ? 1 : 0);
    });
    std::erase_if(tokens_, [](const Token& token) { return !token.significant; });
    const auto reaches = [&](const Token& token) {
      return offset < token.end() || token.text.empty() ||
             (offset == token.end() && token.kind <= Token::Kind::Keyword);
    };
    at_ = std::ranges::find_if(tokens_, reaches) - tokens_.begin();
    for (item_begin_ = at_; item_begin_ > 0 && !token(item_begin_).starts_item;) --item_begin_;
    for (item_end_ = at_ + 1; item_end_ < std::ssize(tokens_) && !token(item_end_).starts_item;) ++item_end_;
  }

  std::vector<Completion> complete() {
    if (in_prose_) return {};
    const std::ptrdiff_t bracket = enclosing(at_);
    if (token(at_ - 1).text == ".") {
      offer_members(token(at_ - 2));
    } else if (token(at_ - 1).text == "const" || (token(at_ - 1).text == ":" && token(bracket).text != "[")) {
      const bool declares = token(item_begin_).text == "op";
      offer(declares ? attribute_kind_names() : dtype_names(), Category::Constant);
      if (!declares && token(at_ - 1).text == ":") offer("const", Category::Keyword);
    } else if (bracket >= 0 && token(bracket - 2).text != "phase") {
      offer_attributes(bracket);
      offer_values();
    } else if (token(item_begin_).text == "rule" && at_ > item_begin_ + 1 &&
               token(at_ - 1).kind < Token::Kind::Symbol) {
      offer(rule_modifiers(), Category::Keyword);
    } else if (at_ == 0 || token(at_ - 1).kind == Token::Kind::End || token(at_ - 1).text == "}" ||
               token(at_ - 1).text == "{") {
      offer(item_words(), Category::Keyword);
    } else {
      offer_values();
    }
    return std::move(offered_);
  }

  std::string describe() {
    if (!is_on(Token::Kind::Name)) return {};
    const std::string_view word = token(at_).text;
    if (is_keyword_argument(at_)) return describe_argument(Symbol(word));
    if (const auto local = local_origin(); local && token(at_ + 1).text != "(") return {};
    if (const auto origin = item_origin()) {
      const std::string_view source = text(origin->source);
      const std::size_t begin = source.rfind('\n', origin->begin) + 1;
      return markdown(source.substr(begin, source.find('\n', origin->begin) - begin), comment_above(source, begin));
    }
    if (const auto builtin = program::builtin_named(word); builtin && token(at_ + 1).text == "(") {
      const program::BuiltinInfo& info = program::builtins()[static_cast<std::size_t>(*builtin)];
      return markdown(info.usage, info.meaning);
    }
    const std::vector<Op> ops = operators_at(at_);
    const auto versions = ops.empty() ? std::span<const onnx::Schema>() : schemas_of(context_, ops.front());
    if (versions.empty()) return {};
    std::vector<int> opsets;
    for (const onnx::Schema& version : onnx::schema_versions(ops.front())) opsets.push_back(version.since);
    return markdown(signature(newest(versions)),
                    fmt::format("Versions: {}.\n\n{}", fmt::join(opsets, ", "), newest(versions).doc));
  }

  std::optional<Origin> origin() {
    std::optional<Location> found;
    if (is_on(Token::Kind::Literal) && token(at_ - 1).text == "import") {
      const Unit& unit = sources_.units.front();
      const auto import = std::ranges::find(unit.syntax.imports, token(at_).begin,
                                            [](const Term& path) { return path.location.begin; });
      if (unit.complete && import != unit.syntax.imports.end())
        found = Location{unit.imports[import - unit.syntax.imports.begin()]};
    } else if (is_on(Token::Kind::Name) && !is_keyword_argument(at_)) {
      found = token(at_ + 1).text == "(" ? std::nullopt : local_origin();
      if (!found) found = item_origin();
    }
    if (!found) return std::nullopt;
    return Origin{sources_.units[found->source].source, found->begin, found->end};
  }

 private:
  std::string_view text(std::uint32_t source) const { return sources_.units[source].source.text; }
  const Token& token(std::ptrdiff_t index) const {
    static constexpr Token kOutside{.kind = Token::Kind::End};
    return index >= 0 && index < std::ssize(tokens_) ? tokens_[index] : kOutside;
  }
  Term term(std::ptrdiff_t index) const {
    return {Kind::Name, {0, token(index).begin, token(index).end()}, token(index).text};
  }
  bool is_on(Token::Kind kind) const { return token(at_).kind == kind && token(at_).begin <= offset_; }

  /// The bracket that is open at a token of the item, or -1.
  std::ptrdiff_t enclosing(std::ptrdiff_t index) const {
    for (int closed = 0; --index >= item_begin_;) {
      const std::string_view sign = token(index).text;
      if (sign == ")" || sign == "]" || sign == "}") ++closed;
      if ((sign == "(" || sign == "[" || sign == "{") && closed-- == 0) return index;
    }
    return -1;
  }
  bool is_keyword_argument(std::ptrdiff_t index) const {
    return token(index + 1).text == "=" && token(enclosing(index)).text == "(";
  }

  std::vector<Op> operators_at(std::ptrdiff_t index) {
    if (token(index).kind != Token::Kind::Name) return {};
    Term name = term(index);
    if (token(index - 1).text == ".") name = {Kind::Qualified, name.location, name.text, {term(index - 2)}};
    return resolve_operators(context_, name);
  }
  std::vector<Op> callee_of(std::ptrdiff_t bracket) {
    if (token(bracket).text != "(") return {};
    return operators_at(bracket - (token(bracket - 1).text == "?" || token(bracket - 1).text == "*" ? 2 : 1));
  }

  bool is_variable(std::ptrdiff_t index) const {
    const Token& word = token(index);
    const std::string_view next = token(index + 1).text;
    return index > item_begin_ + 1 && word.kind == Token::Kind::Name && next != "(" && next != "." && next != "{" &&
           token(index - 1).text != "." && word.text != "_" && word.text != "const" && !named_constant(word.text) &&
           !standard_operator(word.text) && token(item_begin_).text != "test" && !is_keyword_argument(index);
  }
  /// Whether the name is among those before the `=` of a line or a `let`, or after a `for`.
  bool is_assigned(std::ptrdiff_t index) const {
    if (token(index - 1).text == "for") return true;
    std::ptrdiff_t next = index;
    while (token(next).kind == Token::Kind::Name || token(next).text == "," || token(next).text == "*") ++next;
    return token(next).text == "=" && token(enclosing(index)).text == "{";
  }

  std::optional<Location> local_origin() {
    if (!is_variable(at_)) return std::nullopt;
    std::optional<Location> first;
    for (std::ptrdiff_t index = item_begin_; index < item_end_; ++index) {
      if (token(index).text != token(at_).text || !is_variable(index)) continue;
      if (is_assigned(index)) return term(index).location;
      if (!first) first = term(index).location;
    }
    const Definition* outer = context_.names.find(token(at_).text, term(at_).location);
    const bool is_value =
        outer != nullptr && (outer->as<syntax::Param>() != nullptr || outer->as<syntax::OperatorSet>() != nullptr);
    return is_value ? std::nullopt : first;
  }

  std::optional<Location> item_origin() {
    const std::string_view word = token(at_).text;
    const program::Program& program = context_.program;
    if (token(at_ - 1).text == ".") {
      const std::vector<Op> ops = operators_at(at_);
      const auto found =
          std::ranges::find(program.operators, ops.empty() ? Op() : ops.front(), &program::OperatorDeclaration::op);
      return found == program.operators.end() ? std::nullopt : std::optional(found->location);
    }
    if (token(item_begin_).text == "test" && enclosing(at_) < 0) {
      const auto found = std::ranges::find(program.rules, word, &program::Rule::name);
      return found == program.rules.end() ? std::nullopt : std::optional(found->location);
    }
    const Definition* definition = context_.names.find(word, term(at_).location);
    return definition == nullptr ? std::nullopt : std::optional(definition->name->location);
  }

  std::string describe_argument(Symbol name) {
    for (const Op op : callee_of(enclosing(at_))) {
      const auto versions = schemas_of(context_, op);
      for (const onnx::Schema& schema : std::views::reverse(versions)) {
        if (const auto* attribute = schema.attribute(name)) return markdown(signature(*attribute), attribute->doc);
      }
      for (const onnx::Schema& schema : std::views::reverse(versions)) {
        if (const auto slot = schema.input_slot(name))
          return markdown(signature(schema), fmt::format("`{}` is input {}.", name.text(), *slot));
      }
    }
    return {};
  }

  void offer(std::string label, Category category, std::string detail = {}) {
    if (labels_.emplace(label, category).second) offered_.push_back({std::move(label), category, std::move(detail)});
  }
  void offer(std::span<const std::string_view> words, Category category) {
    for (const std::string_view word : words) offer(std::string(word), category);
  }
  void offer_operators(Symbol domain) {
    for (const std::string_view name : onnx::operator_names(domain)) {
      offer(std::string(name), Category::Operator, signature(newest(onnx::schema_versions(Op(domain.text(), name)))));
    }
  }

  void offer_members(const Token& alias) {
    const Definition* definition = context_.names.find(alias.text, {});
    if (definition == nullptr || !definition->domain) return;
    offer_operators(definition->domain);
    for (const auto& declaration : context_.program.operators) {
      if (declaration.op.domain() != definition->domain) continue;
      offer(std::string(declaration.op.name()), Category::Operator, signature(context_.declared.at(declaration.op)));
    }
  }

  void offer_attributes(std::ptrdiff_t bracket) {
    if (at_ - 1 != bracket && token(at_ - 1).text != ",") return;
    for (const Op op : callee_of(bracket)) {
      const auto versions = schemas_of(context_, op);
      for (const onnx::Schema& schema : std::views::reverse(versions)) {
        for (const auto& attribute : schema.attributes)
          offer(fmt::format("{}=", attribute.name.text()), Category::Attribute, signature(attribute));
        for (const onnx::Formal& input : schema.inputs) {
          if (input.arity == onnx::Arity::Optional)
            offer(fmt::format("{}=", input.name.text()), Category::Attribute, "an optional input");
        }
      }
    }
  }

  void offer_values() {
    for (std::ptrdiff_t index = item_begin_; index < item_end_; ++index) {
      if (index == at_ || !is_variable(index) || (enclosing(index) < 0 && token(item_begin_).text == "rule")) continue;
      offer(std::string(token(index).text), Category::Variable);
    }
    for (const Definition* definition : context_.names.visible(0)) {
      const Category category = definition->domain                           ? Category::Domain
                                : definition->as<syntax::Param>() != nullptr ? Category::Variable
                                                                             : Category::Function;
      offer(std::string(definition->name->text), category, std::string(definition->description()));
    }
    offer_operators({});
    for (const program::BuiltinInfo& info : program::builtins()) {
      if (!info.meaning.empty()) offer(std::string(info.name), Category::Function, std::string(info.usage));
    }
    offer(constant_names(), Category::Constant);
    offer(dtype_names(), Category::Constant);
    static constexpr std::string_view kWords[] = {"where", "let", "shared", "same", "each"};
    offer(kWords, Category::Keyword);
  }

  Findings findings_;
  Sources sources_;
  Context context_;
  std::size_t offset_;
  std::vector<Token> tokens_;
  std::ptrdiff_t at_ = 0;  ///< The token at the place, or the next.
  std::ptrdiff_t item_begin_ = 0, item_end_ = 0;
  bool in_prose_ = false;  ///< In a comment or a literal.
  std::vector<Completion> offered_;
  std::set<std::pair<std::string, Category>> labels_;
};

}  // namespace

std::vector<Completion> complete(const program::SourceFile& file, std::size_t offset) {
  return Cursor(file, offset).complete();
}

std::string describe(const program::SourceFile& file, std::size_t offset) { return Cursor(file, offset).describe(); }

std::optional<Origin> find_origin(const program::SourceFile& file, std::size_t offset) {
  return Cursor(file, offset).origin();
}

}  // namespace regraft::lang
