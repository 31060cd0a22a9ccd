#include "lang/rules.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "lang/literals.hpp"
#include "lang/patterns.hpp"
#include "lang/structure.hpp"
#include "program/walk.hpp"
#include "support/text.hpp"

namespace regraft::lang {
namespace {

using program::Placement;
using program::Statement;
using Role = Variable::Role;

void check_modifiers(Context& context, const syntax::Rule& written, program::Rule& rule) {
  std::vector<std::string_view> seen;
  for (const Term& modifier : written.modifiers) {
    const std::string_view word = modifier.text;
    if (std::ranges::count(rule_modifiers(), word) == 0) {
      context.findings.error(modifier.location, fmt::format("a rule cannot be '{}'", word),
                             suggestion(word, rule_modifiers()));
      continue;
    }
    if (std::ranges::count(seen, word) != 0) {
      context.error(modifier.location, "'{}' is given twice", word);
      continue;
    }
    seen.push_back(word);
    if (word == "ordered" || word == "anywhere") {
      if (rule.placement != Placement::Connected)
        context.error(modifier.location, "a rule is 'ordered' or 'anywhere', not both");
      rule.placement = word == "ordered" ? Placement::Ordered : Placement::Anywhere;
    }
    rule.once |= word == "once";
    rule.approximate |= word == "approximate";
    rule.outline |= word == "outline";
    if (word == "priority") rule.priority = read_integer(modifier[0], context.findings);
  }
}

class RuleChecker {
 public:
  RuleChecker(Context& context, program::Rule& rule)
      : context_(context), rule_(rule), patterns_(context, variables_), errors_(context.findings.errors()) {}

  void check(const syntax::Body& body, std::span<const syntax::Line> replacement) {
    lines_ = &patterns_.check_lines(body.lines);
    if (is_clean()) {
      check_structure();
    } else {
      for (std::size_t index = 0; index < variables_.all().size(); ++index)
        variables_[Slot(index)].role = Role::Unknown;
    }
    pattern_is_clean_ = is_clean();
    const std::size_t pattern_variables = variables_.all().size();
    ExpressionChecker expressions(context_, variables_, patterns_.locals());
    if (body.condition) rule_.condition = expressions.check(*body.condition);
    for (const syntax::Line& statement : replacement) {
      rule_.replacement.push_back(check_statement(statement, expressions, &statement == &replacement.back()));
    }
    if (!replacement.empty()) check_replacement(replacement);
    if (!replacement.empty() && context_.warn && is_clean()) warn_of_unused(pattern_variables);
    for (const Variable& variable : variables_.all()) rule_.variables.emplace_back(variable.name);
  }

 private:
  bool is_clean() const { return context_.findings.errors() == errors_; }
  const program::Program& program() const { return context_.program; }

  void check_structure() {
    PatternOutline outline{.inner_lines = patterns_.inner_lines()};
    for (const PatternLine& line : *lines_) {
      outline.lines.push_back(line.pattern);
      if (line.syntax->each) outline.group = line.pattern;
      if (!line.mentioned) rule_.roots.push_back(line.pattern);
      if (!line.mentioned && !program::matches_a_node(program(), line.pattern)) {
        context_.findings.error(line.syntax->value.location, "this can match without any operator",
                                "a line that no other mentions must match at least one node");
      }
    }
    if (outline.group) rule_.siblings.emplace();
    bool repeats = rule_.siblings.has_value();
    for (const PatternId root : rule_.roots) {
      for (const PatternId id : program::reachable(program(), root)) {
        repeats |= std::holds_alternative<pattern::Each>(program()[id].form);
        const auto* call = std::get_if<pattern::Call>(&program()[id].form);
        if (call == nullptr) continue;
        const std::size_t outputs =
            call->more_outputs ? call->outputs.size() : std::max<std::size_t>(call->outputs.size(), 1);
        check_output_count(context_, call->ops, outputs, call->more_outputs, program()[id].location);
      }
    }
    if (repeats) collect_variables(context_.program, outline, variables_, rule_);
    if (rule_.siblings) check_group();
    check_placement();
  }

  void check_group() {
    for (const PatternLine& line : *lines_) {
      if (!line.syntax->each) continue;
      const Location location = line.syntax->location;
      if (line.mentioned || rule_.roots.size() > 1) {
        context_.error(location, "the line with 'each' must be the only one that no other line mentions");
      } else if (rule_.placement != Placement::Connected) {
        context_.error(location, "a rule with 'each' cannot be 'ordered' or 'anywhere'");
      } else if (rule_.siblings->anchor = find_anchor(program(), rule_, variables_); !rule_.siblings->anchor) {
        context_.findings.error(location, "these siblings have no input in common",
                                "mark one, as in MatMul(same x, ws)");
      }
    }
  }

  void check_placement() {
    if (rule_.placement == Placement::Connected && is_clean()) {
      if (const PatternId apart = find_unconnected(program(), rule_, variables_)) {
        context_.findings.error(program()[apart].location, "this line shares no value with the first",
                                "if that is meant, mark the rule 'anywhere' or 'ordered'");
      }
    }
    if (rule_.placement != Placement::Ordered) return;
    for (const PatternLine& line : *lines_) {
      const auto named = std::ranges::find_if(line.outputs, [](Slot slot) { return bool(slot); });
      if (named != line.outputs.end()) {
        rule_.line_order.push_back(*named);
      } else {
        context_.error(line.syntax->location, "in an 'ordered' rule, a line needs one name without a star");
      }
    }
  }

  Statement check_statement(const syntax::Line& written, ExpressionChecker& expressions, bool is_last) {
    Statement statement{
        .value = expressions.check(written.value), .replaces = !written.let, .location = written.location};
    if (written.targets.empty() && !is_last) {
      context_.findings.error(written.location, "only the last statement can be a bare expression",
                              "give it a name with 'let'");
    } else if (written.targets.empty()) {
      replace_last_line(statement);
    }
    for (const Term& target : written.targets) {
      const bool starred = target.kind == Kind::Spread;
      const Term& name = starred ? target[0] : target;
      if (name.text == "_") {
        statement.targets.push_back({Slot(), starred});
      } else {
        statement.targets.push_back(written.let ? let_target(name, starred, expressions)
                                                : assigned_target(name, starred, expressions));
      }
    }
    if (std::ranges::count(statement.targets, true, &Statement::Target::is_list) > 1) {
      context_.error(written.location, "a statement can assign to only one list");
    } else if (is_clean()) {
      check_count(statement, written.value);
    }
    return statement;
  }

  Statement::Target let_target(const Term& name, bool starred, ExpressionChecker& expressions) {
    if (const Local* local = expressions.find(name.text); local != nullptr && variables_[local->slot].is_line) {
      context_.findings.error(name.location, fmt::format("'{}' names a line of the pattern", name.text),
                              "to replace it, leave out 'let'");
    }
    return {expressions.declare(name), starred};
  }

  Statement::Target assigned_target(const Term& name, bool starred, ExpressionChecker& expressions) {
    const Local* local = expressions.find(name.text);
    if (local == nullptr || !variables_[local->slot].is_line) {
      context_.findings.error(name.location, fmt::format("'{}' does not name a line of the pattern", name.text),
                              "a new name starts with 'let'");
      return {expressions.declare(name), starred};
    }
    if (starred && variables_[local->slot].role == Role::Value)
      context_.error(name.location, "'{}' is not a list", name.text);
    return replace(local->slot, name.location);
  }

  Statement::Target replace(Slot slot, Location location) {
    if (std::ranges::count(replaced_, slot) != 0)
      context_.error(location, "'{}' is replaced twice", variables_[slot].name);
    replaced_.push_back(slot);
    return {slot, variables_[slot].role == Role::Values};
  }

  void replace_last_line(Statement& statement) {
    const PatternLine& line = lines_->back();
    if (!pattern_is_clean_) return;
    if (line.mentioned) {
      context_.findings.error(statement.location,
                              "this would replace the pattern's last line, which another line reads",
                              "say what it replaces, as in y = ...");
    }
    std::vector<Slot> slots = line.outputs;
    if (line.more_slot) slots.push_back(line.more_slot);
    if (std::ranges::count_if(slots, [](Slot slot) { return bool(slot); }) == 1) std::erase(slots, Slot());
    for (const Slot slot : slots)
      statement.targets.push_back(slot ? replace(slot, statement.location) : Statement::Target());
  }

  /// Whether the value has as many parts as there are targets, where that can be seen.
  void check_count(const Statement& statement, const Term& value) {
    const bool or_more = std::ranges::any_of(statement.targets, &Statement::Target::is_list);
    const std::size_t count = statement.targets.size() - (or_more ? 1 : 0);
    if (const Op op = program::called_operator(program(), statement.value))
      return check_output_count(context_, {&op, 1}, count, or_more, value.location);
    if (value.kind != Kind::List || std::ranges::count(value.parts, Kind::Spread, &Term::kind) != 0) return;
    if (or_more ? value.parts.size() < count : count > 1 && value.parts.size() != count) {
      context_.error(value.location, "{} cannot be assigned to {}", counted(value.parts.size(), "value"),
                     counted(count, "name"));
    }
  }

  void check_replacement(std::span<const syntax::Line> written) {
    if (!is_clean()) return;
    if (replaced_.empty()) {
      context_.findings.error(written.back().location, "this rule replaces nothing",
                              "end with an expression, or assign to a line's name");
    }
    if (!rule_.outline) return;
    const Op op = program::called_operator(program(), rule_.replacement.front().value);
    if (written.size() > 1 || onnx::newest_opset(op.domain()) != 0) {
      context_.error(written.front().location, "an 'outline' rule's replacement is one call of a custom operator");
    }
  }

  void warn_of_unused(std::size_t pattern_variables) {
    for (const Variable& variable : std::span(variables_.all()).first(pattern_variables)) {
      if (variable.uses != 1 || variable.is_line || variable.same || variable.name.empty() ||
          variable.name.starts_with('_'))
        continue;
      if (is_loop_variable(variable)) continue;
      context_.findings.warning(variable.location, fmt::format("the variable '{}' is never used", variable.name),
                                "write '_' if that is meant");
    }
  }

  /// The variables of a guard's comprehension lie among the pattern's, but have no role.
  static bool is_loop_variable(const Variable& variable) { return variable.role == Role::Unknown; }

  Context& context_;
  program::Rule& rule_;
  Variables variables_;
  PatternChecker patterns_;
  const std::deque<PatternLine>* lines_ = nullptr;
  std::vector<Slot> replaced_;
  std::size_t errors_;
  bool pattern_is_clean_ = false;
};

}  // namespace

std::span<const std::string_view> rule_modifiers() {
  static constexpr std::string_view kWords[] = {"ordered", "anywhere", "once", "approximate", "outline", "priority"};
  return kWords;
}

std::string comment_above(std::string_view text, std::size_t position) {
  const auto last_line = [](std::string_view lines) {
    const std::string_view line = lines.substr(lines.rfind('\n') + 1);
    return line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
  };
  std::string_view above = text.substr(0, position);
  const std::size_t indent = above.find_last_not_of(" \t");
  if (indent == std::string_view::npos || above[indent] != '\n') return {};
  std::vector<std::string_view> lines;
  for (std::size_t end = indent; end != std::string_view::npos; end = above.rfind('\n')) {
    above = above.substr(0, end);
    const std::string_view line = last_line(above);
    if (!line.starts_with('#')) break;
    lines.push_back(line.substr(line.starts_with("# ") ? 2 : 1));
  }
  return fmt::format("{}", fmt::join(lines.rbegin(), lines.rend(), "\n"));
}

program::Rule check_rule(Context& context, const syntax::Rule& written) {
  program::Rule rule{
      .name = std::string(written.name.text),
      .location = written.name.location,
      .doc = comment_above(context.sources.units[written.location.source].source.text, written.location.begin),
      .phase = std::string(written.phase)};
  check_modifiers(context, written, rule);
  RuleChecker(context, rule).check(written.pattern, written.replacement);
  return rule;
}

program::Target check_target(Context& context, const syntax::Target& written) {
  program::Target target{.name = std::string(written.name.text), .location = written.name.location};
  for (const syntax::Body& entry : written.entries) {
    const syntax::Line& line = entry.lines.front();
    if (line.each) context.error(line.location, "'each' belongs in a rule, not in a target");
    program::Rule& rule = target.entries.emplace_back(program::Rule{.name = target.name, .location = line.location});
    RuleChecker(context, rule).check(entry, {});
  }
  return target;
}

}  // namespace regraft::lang
