#include "view/rules.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "onnx/schema.hpp"
#include "program/walk.hpp"

// The recursion here follows a rule, whose depth the compiler and the plugin reader limit.
namespace regraft::view {
namespace {

using namespace program;

std::string on_one_line(std::string_view text) {
  std::string line;
  for (const char c : text) {
    const bool is_space = c == ' ' || c == '\t' || c == '\r' || c == '\n';
    if (!is_space || !line.ends_with(' ')) line += is_space ? ' ' : c;
  }
  return line;
}

/// What sketching a pattern and sketching a replacement share.
class RuleSketcher {
 protected:
  RuleSketcher(const Program& program, const Rule& rule) : program_(program), rule_(rule) {}

  template <class Part>
  std::string text(Part part) const {
    return on_one_line(program_.text(program_[part].location));
  }
  const std::string& name(Slot slot) const { return rule_.variables[slot.index]; }
  std::size_t input(std::string title) { return sketch_.add({.kind = Box::Kind::Input, .title = std::move(title)}); }

  void connect(std::span<const std::size_t> sources, std::size_t box, bool order_matters) {
    for (std::size_t i = 0; i < sources.size(); ++i) {
      sketch_.arrows.push_back({sources[i], box, order_matters && sources.size() > 1 ? fmt::format("#{}", i) : ""});
    }
  }
  void output(Slot slot, std::size_t source) {
    const std::string title = name(slot).empty() ? "result" : name(slot);
    sketch_.arrows.push_back({source, sketch_.add({.kind = Box::Kind::Output, .title = title})});
  }

  const Program& program_;
  const Rule& rule_;
  Sketch sketch_;
  std::unordered_map<Slot, std::size_t> box_of_slot_;
};

class PatternSketcher : RuleSketcher {
 public:
  PatternSketcher(const Program& program, const Rule& rule) : RuleSketcher(program, rule) {}

  Sketch run() && {
    for (const PatternId root : rule_.roots) box(root);
    for (const Statement& statement : rule_.replacement) {
      for (const Statement::Target& target : statement.targets) {
        if (statement.replaces && box_of_slot_.contains(target.slot)) output(target.slot, box_of_slot_[target.slot]);
      }
    }
    return std::move(sketch_);
  }

 private:
  std::size_t box(PatternId id) {
    if (const auto known = box_of_pattern_.find(id); known != box_of_pattern_.end()) return known->second;
    const std::size_t made = has_call(id) ? inner_box(id) : leaf(id);
    for (const Slot slot : slots_of(program_[id])) box_of_slot_.emplace(slot, made);
    return box_of_pattern_[id] = made;
  }

  bool has_call(PatternId id) const {
    return std::ranges::any_of(reachable(program_, id), [&](PatternId part) {
      return std::holds_alternative<pattern::Call>(program_[part].form);
    });
  }

  /// All mentions of a variable share a box, which shows the one that says most.
  std::size_t leaf(PatternId id) {
    PatternId core = id;
    while (std::holds_alternative<pattern::Typed>(program_[core].form) ||
           std::holds_alternative<pattern::Optional>(program_[core].form)) {
      core = parts(program_[core]).front();
    }
    const auto* bind = std::get_if<pattern::Bind>(&program_[core].form);
    if (bind == nullptr) return input(text(id));
    const auto [found, is_new] = box_of_slot_.emplace(bind->slot, sketch_.boxes.size());
    if (is_new) input({});
    Box& shared = sketch_.boxes[found->second];
    if (shared.kind == Box::Kind::Input && text(id).size() > shared.title.size()) shared.title = text(id);
    return found->second;
  }

  std::size_t inner_box(PatternId id) {
    const auto& form = program_[id].form;
    if (const auto* call = std::get_if<pattern::Call>(&form)) return call_box(*call);
    if (const auto* alternatives = std::get_if<pattern::Alternatives>(&form)) {
      return combine({.title = "either"}, alternatives->options, false);
    }
    if (const auto* each = std::get_if<pattern::Each>(&form))
      return combine({.title = "each"}, {&each->element, 1}, false);
    const std::size_t inner = box(parts(program_[id]).front());
    Box& shown = sketch_.boxes[inner];
    if (const auto* bind = std::get_if<pattern::Bind>(&form); bind != nullptr && shown.name.empty()) {
      shown.name = name(bind->slot);
    }
    if (const auto* guarded = std::get_if<pattern::Guarded>(&form)) {
      shown.lines.push_back("where " + text(guarded->condition));
    }
    if (std::holds_alternative<pattern::Optional>(form)) shown.lines.emplace_back("may be absent");
    return inner;
  }

  std::size_t call_box(const pattern::Call& call) {
    std::vector<std::string> ops(call.ops.size());
    std::ranges::transform(call.ops, ops.begin(), [](Op op) { return to_string(op); });
    Box shown{.title = fmt::to_string(fmt::join(ops, " | "))};
    if (call.repeat != pattern::Repeat::Once) {
      shown.lines.emplace_back(call.repeat == pattern::Repeat::Any ? "any number" : "at most one");
    }
    if (call.shared) shown.lines.emplace_back("shared");
    for (const pattern::Setting& setting : call.settings) {
      shown.lines.push_back(fmt::format("{} = {}", setting.name.text(), text(setting.value)));
    }
    if (call.others == pattern::Others::Any)
      shown.lines.push_back("**" + (call.others_slot ? name(call.others_slot) : "_"));
    return combine(std::move(shown), call.inputs, !std::ranges::all_of(call.ops, onnx::is_commutative));
  }

  std::size_t combine(Box shown, std::span<const PatternId> inputs, bool order_matters) {
    std::vector<std::size_t> sources;
    for (const PatternId part : inputs) {
      sources.push_back(std::holds_alternative<pattern::Absent>(program_[part].form) ? input("none") : box(part));
    }
    const std::size_t made = sketch_.add(std::move(shown));
    connect(sources, made, order_matters);
    return made;
  }

  std::unordered_map<PatternId, std::size_t> box_of_pattern_;
};

class ReplacementSketcher : RuleSketcher {
 public:
  ReplacementSketcher(const Program& program, const Rule& rule) : RuleSketcher(program, rule) {}

  Sketch run() && {
    for (const Statement& statement : rule_.replacement) {
      if (!statement.replaces && !has_operator(statement.value)) continue;  // Its name stands for it.
      const std::size_t made = box(statement.value);
      for (const Statement::Target& target : statement.targets) {
        if (!target.slot) continue;
        if (statement.replaces) {
          output(target.slot, made);
        } else if (sketch_.boxes[made].name.empty()) {
          sketch_.boxes[made].name = name(target.slot);
        }
        box_of_slot_[target.slot] = made;
      }
    }
    return std::move(sketch_);
  }

 private:
  bool has_operator(ExprId id) const {
    const Expr& expression = program_[id];
    if (const auto* variable = std::get_if<expr::Variable>(&expression.form)) {
      const auto known = box_of_slot_.find(variable->slot);
      return known != box_of_slot_.end() && sketch_.boxes[known->second].kind == Box::Kind::Operator;
    }
    return std::holds_alternative<expr::OperatorCall>(expression.form) ||
           std::ranges::any_of(parts(expression), [&](ExprId part) { return has_operator(part); });
  }

  std::size_t box(ExprId id) {
    const Expr& expression = program_[id];
    if (const auto* variable = std::get_if<expr::Variable>(&expression.form)) {
      const auto [found, is_new] = box_of_slot_.emplace(variable->slot, sketch_.boxes.size());
      return is_new ? input(text(id)) : found->second;
    }
    if (!has_operator(id)) return input(text(id));
    Box shown;
    const auto all_parts = parts(expression);
    std::vector<ExprId> operands(all_parts.begin(), all_parts.end());
    if (const auto* call = std::get_if<expr::OperatorCall>(&expression.form)) {
      shown.title = text(call->op);
      operands = call->arguments;
      for (const auto& [keyword, value] : call->keywords) {
        shown.lines.push_back(keyword ? fmt::format("{} = {}", keyword.text(), text(value)) : "**" + text(value));
      }
    } else if (const auto* builtin = std::get_if<expr::BuiltinCall>(&expression.form)) {
      shown.title = builtins()[static_cast<std::size_t>(builtin->builtin)].name;
    } else {
      shown.title = text(id);
      std::erase_if(operands, [&](ExprId part) { return !has_operator(part); });
    }
    std::vector<std::size_t> sources(operands.size());
    std::ranges::transform(operands, sources.begin(), [&](ExprId operand) { return box(operand); });
    const std::size_t made = sketch_.add(std::move(shown));
    connect(sources, made, true);
    return made;
  }
};

}  // namespace

std::string rule_text(const Program& program, const Rule& rule) {
  std::string text;
  for (const auto line : std::views::split(rule.doc, '\n')) {
    text += fmt::format("# {}\n", std::string_view(line.begin(), line.end()));
  }
  const std::string_view source = program.sources[rule.location.source].text;
  const Location last = rule.replacement.empty() ? rule.location : rule.replacement.back().location;
  const std::size_t end = std::min(source.find('}', last.end), source.size());
  return fmt::format("{}rule {}}}", text, source.substr(rule.location.begin, end - rule.location.begin));
}

std::vector<Sketch> sketch_rule(const Program& program, const Rule& rule) {
  return {PatternSketcher(program, rule).run(), ReplacementSketcher(program, rule).run()};
}

}  // namespace regraft::view
