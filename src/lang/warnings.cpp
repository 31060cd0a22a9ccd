#include "lang/warnings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "lang/operators.hpp"
#include "lang/subsumption.hpp"
#include "program/walk.hpp"

namespace regraft::lang {
namespace {

using program::Builtin;
using program::Program;
using program::Rule;

constexpr std::size_t kMostSteps = 20'000'000;  // Comparing rules in pairs is quadratic.

bool has_one_root(const Rule& rule) { return rule.roots.size() == 1 && !rule.siblings; }

/// The operator that an infix sign stands for on tensors, or none.
Op infix_operator(const program::Expr& expression) {
  const auto* call = std::get_if<expr::BuiltinCall>(&expression.form);
  if (call == nullptr) return {};
  switch (call->builtin) {
    case Builtin::add: return Op("Add");
    case Builtin::subtract: return Op("Sub");
    case Builtin::multiply: return Op("Mul");
    case Builtin::divide: return Op("Div");
    default: return {};
  }
}

/// Describes what a rule's replacement makes as patterns, which last as long as this does.
class Result {
 public:
  Result(Program& program, const Rule& rule) : program_(program), size_(program.patterns.size()) {
    for (const PatternId id : program::reachable(program, rule.roots.front())) {
      if (const auto* call = std::get_if<pattern::Call>(&program[id].form)) {
        for (const PatternId input : call->inputs) note_input(input);
      }
      const auto* bind = std::get_if<pattern::Bind>(&program[id].form);
      const auto* line =
          bind != nullptr && bind->inner ? std::get_if<pattern::Call>(&program[bind->inner].form) : nullptr;
      if (line != nullptr && line->repeat == pattern::Repeat::Once) operators_[bind->slot] = line->ops;
    }
    for (const program::Statement& statement : rule.replacement) {
      if (statement.replaces && statement.targets.size() == 1 && !statement.targets.front().is_list)
        describe(statement.value);
    }
  }
  Result(const Result&) = delete;
  Result& operator=(const Result&) = delete;
  ~Result() { program_.patterns.resize(size_); }

  /// A Call for each node that is sure to be made, and not folded.
  const std::vector<PatternId>& nodes() const { return nodes_; }

 private:
  struct Description {
    PatternId pattern;
    bool is_computed = false;  ///< When the model runs.
  };

  void note_input(PatternId id) {
    if (const auto* optional = std::get_if<pattern::Optional>(&program_[id].form)) return note_input(optional->inner);
    const auto* typed = std::get_if<pattern::Typed>(&program_[id].form);
    const auto* bind = std::get_if<pattern::Bind>(&program_[typed != nullptr ? typed->inner : id].form);
    if (bind == nullptr || bind->inner) return;
    if (typed != nullptr || !inputs_.contains(bind->slot))
      inputs_[bind->slot] = {id, typed == nullptr || !typed->constant};
  }

  template <class Form>
  PatternId add(Form form, ExprId origin) {
    program_.patterns.push_back({std::move(form), program_[origin].location});
    return PatternId(program_.patterns.size() - 1);
  }

  std::vector<Op> operators_of(const expr::OperatorCall& call, ExprId id) const {
    if (const Op op = program::called_operator(program_, id)) return {op};
    const auto* asked = std::get_if<expr::BuiltinCall>(&program_[call.op].form);
    if (asked == nullptr || asked->builtin != Builtin::op) return {};
    const auto* line = std::get_if<expr::Variable>(&program_[asked->arguments.front()].form);
    return line != nullptr && operators_.contains(line->slot) ? operators_.at(line->slot) : std::vector<Op>();
  }

  Description describe(ExprId id) {
    const auto& form = program_[id].form;
    if (const auto* variable = std::get_if<expr::Variable>(&form)) {
      return inputs_.contains(variable->slot) ? inputs_.at(variable->slot)
                                              : Description{add(pattern::Bind{variable->slot}, id)};
    }
    if (const auto* literal = std::get_if<expr::Literal>(&form)) {
      return {literal->value.index() == 0 ? add(pattern::Absent{}, id) : add(pattern::Equals{id}, id)};
    }
    if (std::holds_alternative<expr::Param>(form)) return {add(pattern::Equals{id}, id)};
    if (std::holds_alternative<expr::Spread>(form)) return {add(pattern::Rest{}, id)};
    if (const auto* list = std::get_if<expr::List>(&form)) {
      pattern::List items;
      for (const ExprId item : list->items) items.items.push_back(describe(item).pattern);
      return {add(std::move(items), id)};
    }
    if (const auto* call = std::get_if<expr::OperatorCall>(&form))
      return describe_node(id, operators_of(*call, id), call->arguments, call->keywords);
    if (const Op op = infix_operator(program_[id]))
      return describe_node(id, {op}, std::get<expr::BuiltinCall>(form).arguments, {});
    return {add(pattern::Any{}, id)};
  }

  Description describe_node(ExprId id, std::vector<Op> ops, std::span<const ExprId> inputs,
                            std::span<const expr::Keyword> keywords) {
    pattern::Call call{std::move(ops)};
    bool is_computed = false;
    for (const ExprId input : inputs) {
      const Description description = describe(input);
      call.inputs.push_back(description.pattern);
      is_computed |= description.is_computed;
    }
    for (const auto& [name, value] : keywords) {
      if (name) call.settings.push_back({name, describe(value).pattern});
      if (!name) call.others = pattern::Others::Any;
    }
    // What depends on no more than its input's shape may be folded too.
    const auto asks_shape = [](Op op) { return op == Op("Shape") || op == Op("Size") || op == Op("CastLike"); };
    if (!is_computed || call.ops.empty() || std::ranges::any_of(call.ops, asks_shape)) return {add(pattern::Any{}, id)};
    return {nodes_.emplace_back(add(std::move(call), id)), true};
  }

  Program& program_;
  std::size_t size_;
  std::unordered_map<Slot, Description> inputs_;
  std::unordered_map<Slot, std::vector<Op>> operators_;
  std::vector<PatternId> nodes_;
};

void warn_of_loop(Program& program, const Rule& rule, std::size_t& budget, Findings& findings) {
  if (rule.once || rule.condition) return;
  const Result result(program, rule);
  for (const PatternId node : result.nodes()) {
    if (covers(program, rule, node, {}, budget) == Coverage::None) continue;
    return findings.warning(program[node].location,
                            fmt::format("the rule '{}' matches its own result, so it never settles", rule.name),
                            "mark it 'once', or add a 'where'");
  }
}

std::vector<ExprId> replacement_parts(const Program& program, const Rule& rule) {
  std::vector<ExprId> all;
  for (const program::Statement& statement : rule.replacement) all.push_back(statement.value);
  for (std::size_t next = 0; next < all.size(); ++next) {
    for (const ExprId part : program::parts(program[all[next]])) all.push_back(part);
  }
  return all;
}

/// The operators of the first call in the pattern.
std::span<const Op> leading_operators(const Program& program, const Rule& rule) {
  PatternId id = rule.roots.front();
  while (!std::holds_alternative<pattern::Call>(program[id].form)) id = program::parts(program[id]).front();
  return std::get<pattern::Call>(program[id].form).ops;
}

Op operator_made_by(const Program& program, ExprId id) {
  const Op op = program::called_operator(program, id);
  return op ? op : infix_operator(program[id]);
}

/// The element types that the newest version takes first, as Formal::dtypes.
std::uint64_t first_input_types(Op op) {
  const auto versions = onnx::schema_versions(op);
  return versions.empty() || versions.back().inputs.empty() ? UINT64_MAX : versions.back().inputs.front().dtypes;
}

/// Whether a model could suit the `second` rule but not the first one's replacement, so that it is a fallback: because
/// an operator is missing from its opset or for its element type, or because something that is asked of it is unknown.
bool may_fall_back(const Program& program, const Rule& first, const Rule& second) {
  std::unordered_set<Op> available;
  std::uint64_t types = 0;
  for (const Op op : leading_operators(program, second)) types |= first_input_types(op);
  for (const ExprId id : replacement_parts(program, second)) {
    types &= first_input_types(*available.insert(operator_made_by(program, id)).first);
  }
  for (const PatternId id : program::reachable(program, second.roots.front())) {
    const auto* call = std::get_if<pattern::Call>(&program[id].form);
    if (call != nullptr && call->ops.size() == 1) available.insert(call->ops.front());
  }
  return std::ranges::any_of(replacement_parts(program, first), [&](ExprId id) {
    const auto& form = program[id].form;
    const Op op = operator_made_by(program, id);
    if (!op) return std::holds_alternative<expr::FunctionCall>(form) || std::holds_alternative<expr::BuiltinCall>(form);
    const auto versions = onnx::schema_versions(op);
    if (versions.empty() || available.contains(op)) return false;
    return versions.front().since > kOldestOpset || versions.back().deprecated || (types & ~first_input_types(op)) != 0;
  });
}

bool shadows(const Program& program, const Rule& first, const Rule& second, std::size_t& budget) {
  budget -= std::min<std::size_t>(budget, 1);
  const bool outranks = first.priority > second.priority;
  if (!outranks && (first.priority < second.priority || &first >= &second)) return false;
  if (first.phase != second.phase || first.once || (first.approximate && !second.approximate)) return false;
  const Coverage coverage = covers(program, first, second.roots.front(), second.condition, budget);
  return coverage >= (outranks ? Coverage::FewerNodes : Coverage::SameNodes) && !may_fall_back(program, first, second);
}

}  // namespace

void warn_of_futile_rules(Program& program, Findings& findings) {
  std::size_t budget = kMostSteps;
  std::unordered_map<Op, std::vector<const Rule*>> by_operator;
  for (const Rule& rule : program.rules) {
    if (!has_one_root(rule)) continue;
    warn_of_loop(program, rule, budget, findings);
    for (const Op op : leading_operators(program, rule)) by_operator[op].push_back(&rule);
  }
  for (const Rule& rule : program.rules) {
    if (!has_one_root(rule) || budget == 0) continue;
    for (const Rule* other : by_operator.at(leading_operators(program, rule).front())) {
      if (!shadows(program, *other, rule, budget)) continue;
      findings.warning(
          rule.location,
          fmt::format("the rule '{}' never fires, because '{}' always comes first", rule.name, other->name),
          "remove it, or give it a higher priority");
      findings.note(other->location, "this rule matches whatever it does");
      break;
    }
  }
}

}  // namespace regraft::lang
