#include "lang/subsumption.hpp"

#include <algorithm>

#include "program/walk.hpp"

namespace regraft::lang {
namespace {

using namespace program;

/// Compares a general pattern `a` with a special one `b`. Whatever it cannot prove is false.
class Comparison {
 public:
  Comparison(const Program& program, std::size_t& budget) : program_(program), budget_(budget) {}

  bool same_nodes() const { return state_.same_nodes; }

  bool covers(PatternId a, PatternId b, bool is_root = false) {
    if (budget_ == 0) return false;
    --budget_;
    return std::visit([&](const auto& form) { return covers(form, b, is_root); }, program_[a].form);
  }

  /// Whether the two compute the same, given how the variables correspond.
  bool same(ExprId a, ExprId b) {
    if (!std::visit([&](const auto& x, const auto& y) { return alike(x, y); }, program_[a].form, program_[b].form))
      return false;
    return std::ranges::equal(parts(program_[a]), parts(program_[b]), [&](ExprId x, ExprId y) { return same(x, y); });
  }

 private:
  struct State {
    std::vector<std::pair<Slot, Slot>> variables;  ///< Of `a`, and of `b` where it has one.
    bool same_nodes = true;
  };

  bool alike(const expr::Literal& a, const expr::Literal& b) const { return a.value == b.value; }
  bool alike(const expr::Variable& a, const expr::Variable& b) const {
    return std::ranges::count(state_.variables, std::pair(a.slot, b.slot)) != 0;
  }
  bool alike(const expr::Param& a, const expr::Param& b) const { return a.index == b.index; }
  bool alike(const expr::List& /*a*/, const expr::List& /*b*/) const { return true; }
  bool alike(const expr::ShortCircuit& a, const expr::ShortCircuit& b) const { return a.connective == b.connective; }
  bool alike(const expr::BuiltinCall& a, const expr::BuiltinCall& b) const { return a.builtin == b.builtin; }
  bool alike(const expr::FunctionCall& a, const expr::FunctionCall& b) const { return a.function == b.function; }
  bool alike(const auto& /*a*/, const auto& /*b*/) const { return false; }

  /// The first pattern of that form among `id` and what it only names, types or guards.
  template <class Form>
  const Form* find(PatternId id) const {
    for (;;) {
      const auto& form = program_[id].form;
      if (const auto* found = std::get_if<Form>(&form)) return found;
      const bool wraps = std::holds_alternative<pattern::Bind>(form) || std::holds_alternative<pattern::Typed>(form) ||
                         std::holds_alternative<pattern::Guarded>(form);
      const auto below = parts(program_[id]);
      if (!wraps || below.empty()) return nullptr;
      id = below.front();
    }
  }
  template <class... Forms>
  bool is_any_of(PatternId id) const {
    return ((find<Forms>(id) != nullptr) || ...);
  }

  /// Runs a comparison that may fail without spoiling the next.
  bool attempt(const auto& compare) {
    State before = state_;
    budget_ -= std::min(budget_, before.variables.size());
    if (compare()) return true;
    state_ = std::move(before);
    return false;
  }

  bool bind(Slot a, Slot b) {
    const auto known = std::ranges::find(state_.variables, a, &std::pair<Slot, Slot>::first);
    if (a && known != state_.variables.end()) return b && known->second == b;
    if (a) state_.variables.emplace_back(a, b);
    return true;
  }

  bool all_cover(std::span<const PatternId> a, std::span<const PatternId> b) {
    if (const auto* rest = a.size() == 1 ? find<pattern::Rest>(a.front()) : nullptr; rest != nullptr && !b.empty()) {
      const auto* other = b.size() == 1 ? find<pattern::Rest>(b.front()) : nullptr;
      if (other != nullptr) return bind(rest->slot, other->slot);
      return bind(rest->slot, {}) &&
             std::ranges::all_of(b, [&](PatternId item) { return covers(pattern::Any{}, item, false); });
    }
    if (a.size() < b.size()) return false;
    return std::ranges::equal(a.first(b.size()), b, [&](PatternId x, PatternId y) { return covers(x, y); }) &&
           std::ranges::all_of(a.subspan(b.size()), [&](PatternId extra) {
             return is_any_of<pattern::Optional, pattern::Absent>(extra) && forget(extra);
           });
  }

  /// Passes over a part of `a` that stays unbound. False if one of its variables matters elsewhere too.
  bool forget(PatternId a) {
    for (const PatternId id : reachable(program_, a)) {
      for (const Slot slot : slots_of(program_[id])) {
        if (!bind(slot, {})) return false;
      }
    }
    return true;
  }

  bool covers(const pattern::Any& /*a*/, PatternId b, bool /*is_root*/) {
    using namespace pattern;
    if (const auto* choice = find<Alternatives>(b)) {
      state_.same_nodes = false;
      return std::ranges::all_of(choice->options,
                                 [&](PatternId option) { return !is_any_of<Absent, Optional, Alternatives>(option); });
    }
    if (is_any_of<Call, Output>(b)) state_.same_nodes = false;
    return !is_any_of<Absent, Optional, Rest, Each, Output>(b);
  }
  bool covers(const pattern::Absent& /*a*/, PatternId b, bool /*is_root*/) { return is_any_of<pattern::Absent>(b); }

  bool covers(const pattern::Bind& a, PatternId b, bool is_root) {
    const auto* other = find<pattern::Bind>(b);
    const bool seen = std::ranges::count(state_.variables, a.slot, &std::pair<Slot, Slot>::first) != 0;
    if (!bind(a.slot, other != nullptr ? other->slot : Slot())) return false;
    return seen || (a.inner ? covers(a.inner, b, is_root) : covers(pattern::Any{}, b, is_root));
  }

  bool covers(const pattern::Optional& a, PatternId b, bool /*is_root*/) {
    if (is_any_of<pattern::Absent>(b)) return forget(a.inner);
    const auto* other = find<pattern::Optional>(b);
    return covers(a.inner, other != nullptr ? other->inner : b);
  }

  bool covers(const pattern::Typed& a, PatternId b, bool is_root) {
    const pattern::Typed untyped{.constant = is_any_of<pattern::Equals>(b)};
    const pattern::Typed& other = is_any_of<pattern::Typed>(b) ? *find<pattern::Typed>(b) : untyped;
    const auto allowed = [&](DType dtype) { return std::ranges::count(a.dtypes, dtype) != 0; };
    return (!a.constant || other.constant) &&
           (a.dtypes.empty() || (!other.dtypes.empty() && std::ranges::all_of(other.dtypes, allowed))) &&
           (!a.shape || (other.shape && covers(a.shape, other.shape))) && covers(a.inner, b, is_root);
  }

  bool covers(const pattern::Equals& a, PatternId b, bool /*is_root*/) {
    const auto* other = find<pattern::Equals>(b);
    return other != nullptr && (a.approximate || !other->approximate) && same(a.value, other->value);
  }
  bool covers(const pattern::List& a, PatternId b, bool /*is_root*/) {
    const auto* other = find<pattern::List>(b);
    return other != nullptr && all_cover(a.items, other->items);
  }
  bool covers(const pattern::Rest& a, PatternId b, bool /*is_root*/) {
    const auto* other = find<pattern::Rest>(b);
    return other != nullptr && bind(a.slot, other->slot);
  }
  bool covers(const pattern::Guarded& a, PatternId b, bool is_root) {
    const auto* other = find<pattern::Guarded>(b);
    return other != nullptr && covers(a.inner, b, is_root) && same(a.condition, other->condition);
  }
  bool covers(const pattern::Each& /*a*/, PatternId /*b*/, bool /*is_root*/) { return false; }
  bool covers(const pattern::Output& /*a*/, PatternId /*b*/, bool /*is_root*/) { return false; }

  bool covers(const pattern::Alternatives& a, PatternId b, bool is_root) {
    const auto* other = find<pattern::Alternatives>(b);
    if (other != nullptr) {
      return std::ranges::equal(a.options, other->options,
                                [&](PatternId x, PatternId y) { return covers(x, y, is_root); });
    }
    // The engine may take another option, which has fewer nodes.
    if (is_any_of<pattern::Call>(b)) state_.same_nodes = false;
    return std::ranges::any_of(a.options,
                               [&](PatternId option) { return attempt([&] { return covers(option, b, is_root); }); });
  }

  bool covers(const pattern::Call& a, PatternId b, bool is_root) {
    const auto* other = find<pattern::Call>(b);
    if (a.repeat == pattern::Repeat::Once)
      return other != nullptr && other->repeat == a.repeat && covers_node(a, *other, is_root);
    if (other != nullptr && other->repeat == a.repeat && attempt([&] { return covers_node(a, *other, is_root); }))
      return true;
    state_.same_nodes = false;
    if (other != nullptr && other->repeat == pattern::Repeat::Once &&
        attempt([&] { return covers_node(a, *other, is_root); }))
      return true;
    return covers(a.inputs.front(), b, is_root);
  }

  bool covers_node(const pattern::Call& a, const pattern::Call& b, bool is_root) {
    const auto count = [](const pattern::Call& call) {
      return call.more_outputs ? call.outputs.size() : std::max<std::size_t>(call.outputs.size(), 1);
    };
    if (a.more_outputs ? count(a) > count(b) : b.more_outputs || count(a) != count(b)) return false;
    if (b.shared && !a.shared && !is_root) return false;
    if (!std::ranges::all_of(b.ops, [&](Op op) { return std::ranges::count(a.ops, op) != 0; })) return false;
    if (!covers_attributes(a, b)) return false;
    if (b.inputs.size() != 2 || !std::ranges::all_of(b.ops, onnx::is_commutative)) return all_cover(a.inputs, b.inputs);
    const PatternId swapped[] = {b.inputs[1], b.inputs[0]};
    return attempt([&] { return all_cover(a.inputs, b.inputs); }) || all_cover(a.inputs, swapped);
  }

  bool covers_attributes(const pattern::Call& a, const pattern::Call& b) {
    for (const pattern::Setting& setting : a.settings) {
      const auto other = std::ranges::find(b.settings, setting.name, &pattern::Setting::name);
      if (other == b.settings.end() || !covers(setting.value, other->value)) return false;
    }
    if (a.others == pattern::Others::Default) return b.others == a.others && a.settings.size() == b.settings.size();
    for (const pattern::Setting& setting : b.settings) {
      if (std::ranges::count(a.settings, setting.name, &pattern::Setting::name) != 0) continue;
      for (const Op op : b.ops) {  // `**` takes no inputs.
        const auto is_input = [&](const onnx::Schema& schema) { return schema.input_slot(setting.name).has_value(); };
        if (std::ranges::any_of(onnx::schema_versions(op), is_input)) return false;
      }
    }
    return bind(a.others_slot, a.settings.size() == b.settings.size() ? b.others_slot : Slot());
  }

  const Program& program_;
  std::size_t& budget_;
  State state_;
};

}  // namespace

Coverage covers(const Program& program, const Rule& general, PatternId special, ExprId given, std::size_t& budget) {
  Comparison comparison(program, budget);
  if (general.condition && !given) return Coverage::None;
  if (!comparison.covers(general.roots.front(), special, true)) return Coverage::None;
  if (general.condition && !comparison.same(general.condition, given)) return Coverage::None;
  return comparison.same_nodes() ? Coverage::SameNodes : Coverage::FewerNodes;
}

}  // namespace regraft::lang
