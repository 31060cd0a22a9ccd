#include "lang/tree.hpp"

#include <fmt/format.h>

#include "lang/limits.hpp"

namespace regraft::lang {
namespace {

using P = grammar::RulesParser;
using syntax::Kind;
using syntax::Term;

bool is_comparison(const P::OperationContext& operation) {
  if (operation.left == nullptr) return false;
  const std::size_t type = operation.op->getType();
  return type == P::IN || (type >= P::EQUAL && type <= P::GREATER_EQUAL);
}

class TreeBuilder {
 public:
  TreeBuilder(syntax::File& file, std::string_view text, std::uint32_t source, Findings& findings)
      : text_(text), source_(source), findings_(findings), file_(file) {}

  void add(const P::ItemContext& item, std::string_view phase) {
    try {
      depth_ = 0;
      if (!item.exception) return add_item(*static_cast<antlr4::ParserRuleContext*>(item.children.front()), phase);
    } catch (Refusal& refusal) {
      findings_.error(refusal.location, std::move(refusal.message));
    }
    note_broken(item);
  }

 private:
  Location span(const antlr4::Token* first, const antlr4::Token* last) const {
    return {source_, static_cast<std::uint32_t>(first->getStartIndex()),
            static_cast<std::uint32_t>(last->getStopIndex() + 1)};
  }
  Location span(const antlr4::ParserRuleContext* context) const { return span(context->start, context->stop); }
  Location inside_quotes(const antlr4::Token* token) const {
    const Location whole = span(token, token);
    return {source_, whole.begin + 3, whole.end - 3};
  }
  std::string_view text(const antlr4::Token* token) const {
    if (token == nullptr) return {};
    return text_.substr(token->getStartIndex(), token->getStopIndex() + 1 - token->getStartIndex());
  }

  template <class... Parts>
  static Term make(Kind kind, Location location, std::string_view text, Parts... parts) {
    Term term{kind, location, text};
    term.parts.reserve(sizeof...(parts));
    (term.parts.push_back(std::move(parts)), ...);
    return term;
  }
  template <class Context>
  auto each(const std::vector<Context*>& contexts) {
    std::vector<decltype(build(contexts.front()))> built;
    built.reserve(contexts.size());
    for (const Context* context : contexts) built.push_back(build(context));
    return built;
  }
  template <class Context>
  std::optional<Term> maybe(const Context* context) {
    return context == nullptr ? std::nullopt : std::optional(build(context));
  }

  Term build(const antlr4::Token* token) const {
    const std::size_t type = token->getType();
    return {type == P::NUMBER   ? Kind::Number
            : type == P::STRING ? Kind::String
                                : Kind::Name,
            span(token, token), text(token)};
  }
  Term build(const P::NameContext* name) const { return build(name->start); }
  Term build(const P::QualifiedNameContext* name) const {
    if (name->second == nullptr) return build(name->start);
    return make(Kind::Qualified, span(name), text(name->stop), build(name->start));
  }
  Term build(const P::TargetContext* target) const {
    return target->star == nullptr ? build(target->id) : make(Kind::Spread, span(target), {}, build(target->id));
  }

  template <class Argument>
  Term build_argument(const Argument* argument) {
    Term value = build(argument->value);
    if (argument->keyword != nullptr)
      return make(Kind::Keyword, span(argument), text(argument->start), std::move(value));
    if (argument->star == nullptr) return value;
    return make(argument->star->getType() == P::STAR ? Kind::Spread : Kind::Attributes, span(argument), {},
                std::move(value));
  }
  Term build(const P::PatternArgumentContext* argument) { return build_argument(argument); }
  Term build(const P::ArgumentContext* argument) { return build_argument(argument); }

  // Patterns. Only brackets nest them, so their depth is within the limit.

  Term build(const P::PatternContext* pattern) {
    if (pattern->choices.size() == 1) return build(pattern->choices.front());
    return {Kind::Alternatives, span(pattern), {}, each(pattern->choices)};
  }

  Term build(const P::ChoiceContext* choice) {
    Term term = build(choice->head);
    const antlr4::Token* last = choice->close != nullptr ? choice->close : choice->head->stop;
    const auto wrap = [&](Kind kind, const antlr4::Token* first, std::string_view text) {
      term = make(kind, span(first, last), text, std::move(term));
    };
    if (choice->open != nullptr) wrap(Kind::Call, choice->head->start, text(choice->repeat));
    if (choice->inputs != nullptr) {
      for (const auto* input : choice->inputs->items) term.parts.push_back(build(input));
    }
    for (const antlr4::Token* sign : {choice->minus, choice->approximately}) {
      if (sign != nullptr) wrap(Kind::Unary, sign, text(sign));
    }
    if (choice->mark != nullptr) wrap(choice->mark->getType() == P::SAME ? Kind::Same : Kind::Shared, choice->mark, {});
    last = choice->stop;
    if (const P::TypeContext* type = choice->annotation) {
      wrap(Kind::Typed, choice->start, text(type->constant));
      for (const antlr4::Token* dtype : type->dtypes) term.parts.push_back(build(dtype));
      if (type->shape != nullptr) term.parts.push_back(build(type->shape));
    }
    if (choice->optional != nullptr) wrap(Kind::Optional, choice->start, {});
    return term;
  }

  Term build(const P::PatternAtomContext* atom) {
    if (atom->id != nullptr) return build(atom->id);
    if (atom->literal != nullptr) return build(atom->literal);
    if (atom->list != nullptr) return build(atom->list);
    if (atom->condition == nullptr) return build(atom->inner);
    return make(Kind::Guarded, span(atom), {}, build(atom->inner), build(atom->condition));
  }

  Term build(const P::PatternListContext* list) {
    return {Kind::List, span(list), {}, list->contents == nullptr ? std::vector<Term>() : each(list->contents->items)};
  }

  // Expressions

  /// Calls `build` one level further down.
  template <class Context>
  Term nested(const Context* context) {
    if (++depth_ > kMaxNesting) throw too_deep(span(context->stop, context->stop));
    Term term = build(context);
    --depth_;
    return term;
  }

  Term build(const P::ExpressionContext* expression) {
    if (expression->condition == nullptr) return nested(expression->value);
    return make(Kind::Conditional, span(expression), {}, nested(expression->value), nested(expression->condition),
                nested(expression->otherwise));
  }

  Term build(const P::OperationContext* operation) {
    if (operation->leaf != nullptr) return build(operation->leaf);
    const Location location = span(operation);
    const std::string_view op = operation->negated != nullptr ? "not in" : text(operation->op);
    if (operation->left == nullptr) return make(Kind::Unary, location, op, nested(operation->right));
    Term left = nested(operation->left);
    if (operation->index != nullptr) return build_subscript(std::move(left), operation->index, location);
    if (operation->right != nullptr) {
      const bool chained = is_comparison(*operation) && is_comparison(*operation->left);
      return make(chained ? Kind::Chained : Kind::Binary, location, op, std::move(left), nested(operation->right));
    }
    Term call = make(Kind::Call, location, {}, std::move(left));
    if (operation->contents == nullptr) return call;
    if (operation->contents->loop != nullptr) {
      call.parts.push_back(build_list(operation->contents, span(operation->contents)));
    } else {
      for (const auto* argument : operation->contents->items) call.parts.push_back(build(argument));
    }
    return call;
  }

  Term build_subscript(Term list, const P::SubscriptContext* index, Location location) {
    if (index->colon == nullptr && index->from == nullptr)
      throw Refusal{location, "expected an index between the brackets"};
    if (index->colon == nullptr) return make(Kind::Index, location, {}, std::move(list), build(index->from));
    const auto bound = [&](const auto* part) { return part != nullptr ? build(part) : Term{Kind::Omitted, location}; };
    return make(Kind::Slice, location, {}, std::move(list), bound(index->from), bound(index->to), bound(index->step));
  }

  Term build(const P::AtomContext* atom) {
    if (atom->id != nullptr) return build(atom->id);
    if (atom->literal != nullptr) return build(atom->literal);
    const P::ArgumentsContext* contents = atom->contents;
    if (contents == nullptr) return {Kind::List, span(atom)};
    const bool groups = atom->open->getType() == P::OPEN_PAREN && contents->children.size() == 1 &&
                        contents->items.front()->children.size() == 1;
    return groups ? build(contents->items.front()) : build_list(contents, span(atom));
  }

  Term build_list(const P::ArgumentsContext* contents, Location location) {
    const P::ComprehensionContext* loop = contents->loop;
    if (loop == nullptr) return {Kind::List, location, {}, each(contents->items)};
    Term term = make(Kind::Comprehension, location, {}, build(contents->items.front()),
                     Term{Kind::List, span(loop->names), {}, each(loop->names->items)}, nested(loop->list));
    if (loop->condition != nullptr) term.parts.push_back(nested(loop->condition));
    return term;
  }

  // Lines and items

  std::vector<Term> targets(const P::TargetsContext* names) {
    return names == nullptr ? std::vector<Term>() : each(names->items);
  }
  syntax::Line build(const P::LineContext* line) {
    return {.targets = targets(line->names),
            .value = build(line->value),
            .each = line->each != nullptr,
            .location = span(line)};
  }
  syntax::Line build(const P::StatementContext* statement) {
    const auto& values = statement->values;
    return {.targets = targets(statement->names),
            .value = values.size() == 1
                         ? build(values.front())
                         : Term{Kind::List, span(values.front()->start, statement->stop), {}, each(values)},
            .let = statement->let != nullptr,
            .location = span(statement)};
  }
  syntax::Body build(const P::EntryContext* entry) { return {{build(entry->supported)}, maybe(entry->condition)}; }

  Term build(const P::ModifierContext* modifier) const {
    if (modifier->level == nullptr) return build(modifier->word);
    Term level = build(modifier->level);
    if (modifier->minus != nullptr)
      level = make(Kind::Unary, span(modifier->minus, modifier->stop), "-", std::move(level));
    return make(Kind::Keyword, span(modifier), text(modifier->word), std::move(level));
  }
  syntax::Operator::Formal build(const P::FormalContext* formal) {
    return {build(formal->id), text(formal->mark), maybe(formal->kind), maybe(formal->value)};
  }
  Term build(const P::ResultContext* result) {
    if (result->input != nullptr) return build(result->input);
    Term call = make(Kind::Call, span(result), {}, build(result->function), build(result->dtype));
    if (result->shape != nullptr) call.parts.push_back(build(result->shape));
    return call;
  }

  void add(const P::PatternItemContext& item) {
    syntax::Body body{each(item.lines), maybe(item.condition)};
    if (item.value != nullptr) body.lines.push_back({.value = build(item.value), .location = span(item.value)});
    file_.patterns.push_back({build(item.id), each(item.signature->names), std::move(body)});
  }
  void add(const P::RuleItemContext& item, std::string_view phase) {
    file_.rules.push_back({build(item.id),
                           span(&item),
                           phase,
                           each(item.modifiers),
                           {each(item.lines), maybe(item.condition)},
                           each(item.statements)});
  }
  void add(const P::TestItemContext& item) {
    file_.tests.push_back({build(item.id), each(item.only), inside_quotes(item.model),
                           item.expected == nullptr ? std::nullopt : std::optional(inside_quotes(item.expected)),
                           each(item.remaining)});
  }
  void add(const P::ImportItemContext& item) { file_.imports.push_back(build(item.path)); }
  void add(const P::DomainItemContext& item) {
    file_.domains.push_back({build(item.id), build(item.domain), build(item.version)});
  }
  void add(const P::ParamItemContext& item) { file_.params.push_back({build(item.id), build(item.value)}); }
  void add(const P::OpsItemContext& item) { file_.sets.push_back({build(item.id), each(item.members)}); }
  void add(const P::FunctionItemContext& item) {
    file_.functions.push_back({build(item.id), each(item.signature->names), maybe(item.body)});
  }
  void add(const P::OperatorItemContext& item) {
    file_.operators.push_back({build(item.id), each(item.formals), each(item.results)});
  }
  void add(const P::TargetItemContext& item) { file_.targets.push_back({build(item.id), each(item.entries)}); }
  void add(const P::PhaseItemContext& item) {
    for (const P::ItemContext* member : item.members->items) add(*member, text(item.id->start));
  }

  void note_broken(const P::ItemContext& item) {
    const std::size_t type = item.start->getType();
    if (type == P::IMPORT) file_.complete = false;
    const auto& parts = item.children.front()->children;
    if (parts.size() < 2 || type == P::IMPORT || type == P::OP || type > P::RULE || type == P::PHASE) return;
    const Term name = build(static_cast<const antlr4::ParserRuleContext*>(parts[1])->start);
    (type == P::RULE ? file_.broken_rules : file_.broken).push_back(name);
  }

  void add_item(const antlr4::ParserRuleContext& item, std::string_view phase) {
    const std::size_t rule = item.getRuleIndex();
    if (!phase.empty() && rule != P::RuleRuleItem && rule != P::RuleTestItem) {
      findings_.error(span(item.start, item.start), "a phase holds only rules and tests", "move this out of the phase");
    }
    switch (rule) {
      case P::RuleImportItem: return add(static_cast<const P::ImportItemContext&>(item));
      case P::RuleDomainItem: return add(static_cast<const P::DomainItemContext&>(item));
      case P::RuleParamItem: return add(static_cast<const P::ParamItemContext&>(item));
      case P::RuleOpsItem: return add(static_cast<const P::OpsItemContext&>(item));
      case P::RulePatternItem: return add(static_cast<const P::PatternItemContext&>(item));
      case P::RuleFunctionItem: return add(static_cast<const P::FunctionItemContext&>(item));
      case P::RuleOperatorItem: return add(static_cast<const P::OperatorItemContext&>(item));
      case P::RulePhaseItem: return add(static_cast<const P::PhaseItemContext&>(item));
      case P::RuleTargetItem: return add(static_cast<const P::TargetItemContext&>(item));
      case P::RuleTestItem: return add(static_cast<const P::TestItemContext&>(item));
      default: return add(static_cast<const P::RuleItemContext&>(item), phase);
    }
  }

  std::string_view text_;
  std::uint32_t source_;
  Findings& findings_;
  syntax::File& file_;
  std::size_t depth_ = 0;
};

}  // namespace

Refusal too_deep(Location location) {
  return {location, fmt::format("this is nested more than {} deep; give its parts names", kMaxNesting)};
}

void add_item(syntax::File& file, const P::ItemContext& item, std::string_view text, std::uint32_t source,
              Findings& findings) {
  TreeBuilder(file, text, source, findings).add(item, {});
}

}  // namespace regraft::lang
