#include "program/validate.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "program/limits.hpp"
#include "program/walk.hpp"
#include "support/overloaded.hpp"
#include "support/wire.hpp"

namespace regraft::program {
namespace {

void require(bool holds, const char* clause) {
  if (!holds) wire::malformed(clause);
}

/// What the expressions and patterns of one rule, function, param or declaration may refer to.
struct Owner {
  std::size_t slots = 0;
  std::size_t params = SIZE_MAX;
  std::size_t functions = SIZE_MAX;
  bool is_constant = false;  ///< It is evaluated without a model.
};
constexpr Owner kConstant{.functions = 0, .is_constant = true};

class Validator {
 public:
  explicit Validator(const Program& program)
      : program_(program), used_(program.expressions.size()), owners_(program.patterns.size()) {}

  void run() {
    for (const Domain& domain : program_.domains) {
      require(domain.name && domain.version >= 1 && domains_.insert(domain.name).second, "a domain is invalid");
    }
    // First the references, so that the depth can be measured; and only then anything recursive.
    for (std::size_t index = 0; index < program_.expressions.size(); ++index) check_references(ExprId(index));
    for (std::size_t index = 0; index < program_.patterns.size(); ++index) check_references(PatternId(index));
    require(!find_too_deep(program_), "it is nested too deeply");

    for (std::size_t index = 0; index < program_.params.size(); ++index) {
      check(program_.params[index].location);
      use(program_.params[index].value, {.params = index, .functions = 0, .is_constant = true});
    }
    for (std::size_t index = 0; index < program_.functions.size(); ++index) check(program_.functions[index], index);
    for (const OperatorDeclaration& declaration : program_.operators) check(declaration);
    std::unordered_set<std::string_view> names;
    for (const Rule& rule : program_.rules) {
      require(!rule.name.empty() && names.insert(rule.name).second, "a rule has no name of its own");
      require(std::ranges::any_of(rule.replacement, &Statement::replaces), "a rule replaces nothing");
      check(rule);
    }
    for (const Target& target : program_.targets) check(target);
    for (const Test& test : program_.tests) {
      for (const Location location : {test.model, test.expected, test.location}) check(location);
      for (const Op op : test.operators) check(op);
    }
    require(std::ranges::count(used_, false) + std::ranges::count(owners_, nullptr) == 0, "a part belongs to nothing");
  }

 private:
  template <class Form, class Id>
  const Form* as(Id id) const {
    return std::get_if<Form>(&program_[id].form);
  }

  void check(Location location) const {
    require(location.source < program_.sources.size() && location.begin <= location.end &&
                location.end <= program_.sources[location.source].text.size(),
            "a location is outside its source");
  }
  void check(Op op) const {
    require(!op.name().empty() && (!op.domain() || domains_.contains(op.domain())), "an operator is invalid");
  }
  static void check(Slot slot, const Owner& owner) { require(slot.index < owner.slots, "a variable does not exist"); }

  // Expressions

  void check_references(ExprId id) const {
    const Expr& expression = program_[id];
    check(expression.location);
    for (const ExprId part : parts(expression)) require(part < id, "an expression refers to a later one");
    std::visit(
        Overloaded{[&](const expr::Literal& literal) {
                     if (const Op* op = std::get_if<Op>(&literal.value)) check(*op);
                   },
                   [&](const expr::Param& param) {
                     require(param.index < program_.params.size() && program_.params[param.index].value < id,
                             "a param does not exist");
                   },
                   [&](const expr::BuiltinCall& call) {
                     const BuiltinInfo& info = builtins()[static_cast<std::size_t>(call.builtin)];
                     require(call.arguments.size() >= info.min_arguments && call.arguments.size() <= info.max_arguments,
                             "a built-in has the wrong number of arguments");
                   },
                   [&](const expr::FunctionCall& call) {
                     require(call.function < program_.functions.size(), "a function does not exist");
                     const Function& function = program_.functions[call.function];
                     require(!function.body || function.body < id, "a function calls a later one");
                     require(call.arguments.size() == function.parameter_count,
                             "a function has the wrong number of arguments");
                   },
                   [](const auto&) {}},
        expression.form);
  }

  void use(ExprId id, const Owner& owner, bool may_spread = false) {
    require(id.index < used_.size() && !used_[id.index], "an expression is missing, or has two uses");
    used_[id.index] = true;
    require(may_spread || as<expr::Spread>(id) == nullptr, "a spread is outside a list");
    if (const auto* variable = as<expr::Variable>(id)) check(variable->slot, owner);
    if (const auto* param = as<expr::Param>(id)) require(param->index < owner.params, "a param uses a later one");
    if (const auto* call = as<expr::FunctionCall>(id))
      require(call->function < owner.functions, "a function is called too early");
    if (const auto* loop = as<expr::Comprehension>(id)) {
      require(!loop->variables.empty(), "a comprehension has no variable");
      for (const Slot slot : loop->variables) check(slot, owner);
    }
    const auto* call = as<expr::OperatorCall>(id);
    require(call == nullptr || !owner.is_constant, "a constant calls an operator");
    std::size_t position = 0;
    for (const ExprId part : parts(program_[id])) {
      const bool is_input = call != nullptr && position >= 1 && position <= call->arguments.size();
      use(part, owner, is_input || as<expr::List>(id) != nullptr);
      ++position;
    }
  }

  // Patterns

  /// Whether it stands for any number of inputs or elements.
  bool is_run(PatternId id) const {
    const auto* output = as<pattern::Output>(id);
    return as<pattern::Rest>(id) != nullptr || as<pattern::Each>(id) != nullptr ||
           (output != nullptr && output->index == as<pattern::Call>(output->call)->outputs.size());
  }
  static bool has_several(const pattern::Call* call) {
    return call != nullptr && (!call->outputs.empty() || call->more_outputs);
  }

  void check_references(PatternId id) {
    const Pattern& pattern = program_[id];
    check(pattern.location);
    const auto* call = as<pattern::Call>(id);
    const auto* typed = as<pattern::Typed>(id);
    const auto* output = as<pattern::Output>(id);
    const bool is_list = as<pattern::List>(id) != nullptr;
    bool needs_value = call != nullptr || typed != nullptr || output != nullptr;
    std::size_t position = 0;
    for (const PatternId part : parts(pattern)) {
      require(part < id, "a pattern refers to a later one");
      const bool is_input = call != nullptr && position++ < call->inputs.size();
      require(is_input || is_list || !is_run(part), "a run of patterns is outside a list");
      const bool is_data = is_list || (call != nullptr && !is_input);
      require(!needs_value_[part.index] || !is_data, "an operator stands for an attribute");
      require(has_several(as<pattern::Call>(part)) == (output != nullptr), "a line with several outputs is misused");
      needs_value |= needs_value_[part.index];
    }
    needs_value_.push_back(needs_value);
    if (call != nullptr) check(*call);
    if (typed != nullptr) require(!typed->shape || as<pattern::List>(typed->shape) != nullptr, "a shape is not a list");
    if (const auto* choice = as<pattern::Alternatives>(id))
      require(!choice->options.empty(), "a choice has no options");
    if (output != nullptr) {
      const auto& line = *as<pattern::Call>(output->call);
      require(output->index < line.outputs.size() ? bool(line.outputs[output->index])
                                                  : output->index == line.outputs.size() && line.more_slot,
              "an output does not exist");
    }
  }

  void check(const pattern::Call& call) const {
    require(!call.ops.empty(), "a call has no operator");
    for (const Op op : call.ops) check(op);
    for (const pattern::Setting& setting : call.settings) require(bool(setting.name), "an attribute has no name");
    require((!call.others_slot || call.others == pattern::Others::Any) && (!call.more_slot || call.more_outputs),
            "a call binds what it does not accept");
    if (call.repeat == pattern::Repeat::Once) return;
    require(!call.inputs.empty() && !is_run(call.inputs.front()) && !has_several(&call), "a call cannot be repeated");
  }

  /// Only the patterns of named lines have several parents, so that matching costs no more than the text suggests.
  void use(PatternId id, const Rule& rule) {
    require(id.index < owners_.size(), "a pattern is missing");
    const auto* bind = as<pattern::Bind>(id);
    const auto* call = as<pattern::Call>(id);
    if (const Rule* before = std::exchange(owners_[id.index], &rule)) {
      return require(before == &rule && (bind != nullptr || has_several(call)), "a pattern has two uses");
    }
    require(++size_ <= kMaxPatternSize, "a pattern is too large");
    const Owner owner{rule.variables.size()};
    const bool defines = bind != nullptr && bind->inner;
    for (const Slot slot : slots_of(program_[id])) {
      check(slot, owner);
      if (defines || (call != nullptr && slot != call->others_slot)) is_line_[slot.index] = true;
    }
    if (const auto* equals = as<pattern::Equals>(id)) use(equals->value, kConstant);
    if (const auto* guarded = as<pattern::Guarded>(id)) use(guarded->condition, owner);
    if (const auto* each = as<pattern::Each>(id)) {
      for (const Slot slot : each->collected) check(slot, owner);
    }
    for (const PatternId part : parts(program_[id])) use(part, rule);
  }

  // Items

  void check(const Function& function, std::size_t index) {
    check(function.location);
    require(function.parameter_count <= function.slot_count && function.slot_count <= kMaxSlots,
            "a function has too many variables");
    if (function.body) use(function.body, {.slots = function.slot_count, .functions = index});
  }

  void check(const OperatorDeclaration& declaration) {
    check(declaration.location);
    check(declaration.op);
    require(declaration.inputs.size() + declaration.attributes.size() <= declaration.slot_count &&
                declaration.slot_count <= kMaxSlots && !declaration.results.empty(),
            "an operator's declaration is invalid");
    for (const auto& input : declaration.inputs) {
      require(input.arity != onnx::Arity::Variadic || &input == &declaration.inputs.back(),
              "a starred input is not the last");
    }
    for (const auto& attribute : declaration.attributes) {
      if (attribute.default_value) use(attribute.default_value, kConstant);
    }
    for (const auto& result : declaration.results) {
      use(result.dtype, {declaration.slot_count});
      if (result.shape) use(result.shape, {declaration.slot_count});
    }
  }

  void check(const Target& target) {
    check(target.location);
    for (const Rule& entry : target.entries) {
      require(entry.roots.size() == 1 && entry.replacement.empty() && !entry.siblings, "a target's entry is invalid");
      check(entry);
    }
  }

  void check(const Rule& rule) {
    check(rule.location);
    require(!rule.roots.empty() && rule.variables.size() <= kMaxSlots, "a rule has no pattern, or too many variables");
    const Owner owner{rule.variables.size()};
    size_ = 0;
    is_line_.assign(owner.slots, false);
    for (const PatternId root : rule.roots) {
      require(root.index < owners_.size() && owners_[root.index] == nullptr, "a root is missing, or has two uses");
      use(root, rule);
      const bool is_line = as<pattern::Bind>(root) != nullptr || has_several(as<pattern::Call>(root));
      require(is_line && matches_a_node(program_, root), "a root need not match a node");
    }
    require(rule.line_order.empty() == (rule.placement != Placement::Ordered), "the order of lines is invalid");
    for (const Slot slot : rule.line_order) check_line(slot);
    if (rule.siblings) {
      require(rule.roots.size() == 1 && rule.placement == Placement::Connected, "a sibling group has other roots");
      check(rule.siblings->anchor, owner);
      for (const Slot slot : rule.siblings->collected) check(slot, owner);
      require(std::ranges::count(rule.siblings->collected, rule.siblings->anchor) == 0,
              "siblings have nothing in common");
    }
    if (rule.condition) use(rule.condition, owner);
    for (const Statement& statement : rule.replacement) check(statement, owner);
    if (rule.outline) {
      require(rule.replacement.size() == 1 && called_operator(program_, rule.replacement.front().value).domain(),
              "an outlined rule does not call one custom operator");
    }
  }

  void check_line(Slot slot) const {
    require(slot.index < is_line_.size() && is_line_[slot.index], "a line does not exist");
  }

  void check(const Statement& statement, const Owner& owner) {
    check(statement.location);
    use(statement.value, owner);
    require(!statement.targets.empty() && std::ranges::count(statement.targets, true, &Statement::Target::is_list) <= 1,
            "a statement's targets are invalid");
    for (const Statement::Target& target : statement.targets) {
      if (!target.slot) continue;
      check(target.slot, owner);
      if (statement.replaces) check_line(target.slot);
    }
  }

  const Program& program_;
  std::unordered_set<Symbol> domains_;
  std::vector<bool> used_;           ///< By expression.
  std::vector<const Rule*> owners_;  ///< By pattern.
  std::vector<bool> needs_value_;    ///< By pattern: it cannot match an attribute or a dimension.
  std::vector<bool> is_line_;        ///< By slot of the rule at hand.
  std::size_t size_ = 0;             ///< Of its pattern.
};

}  // namespace

void validate(const Program& program) { Validator(program).run(); }

}  // namespace regraft::program
