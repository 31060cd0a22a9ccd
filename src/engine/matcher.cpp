// The Matcher's state, and the patterns that test one subject.

#include "engine/matcher.hpp"

#include <algorithm>

#include "engine/compare.hpp"
#include "engine/convert.hpp"
#include "engine/evaluate.hpp"
#include "engine/literal.hpp"
#include "engine/settings.hpp"
#include "support/fail.hpp"

namespace regraft::engine {
namespace {

namespace pattern = program::pattern;

constexpr std::size_t kDeepestMatch = 2000;

}  // namespace

void Matcher::begin(const CompiledRule& rule, GraphId graph) {
  restore({});
  context_.begin(*rule.unit, rule.rule->name, graph);
  rule_ = &rule;
  depth_ = 0;
  variables_.assign(rule.rule->variables.size(), Unbound{});
  marks_.cover(context_.model.node_limit());
}

void Matcher::restore(Snapshot snapshot) {
  for (; trail_.size() > snapshot.bindings; trail_.pop_back()) variables_[trail_.back().index] = Unbound{};
  for (; nodes_.size() > snapshot.nodes; nodes_.pop_back()) marks_[nodes_.back().node].in_match = false;
}

bool Matcher::miss(program::Location location, const Unknown& reason) {
  if (!context_.explaining) return false;
  if (nearest_ && std::pair(nearest_->nodes.size(), nearest_->progress) >= std::pair(nodes_.size(), depth_))
    return false;
  nearest_ = {.progress = depth_,
              .location = reason.where ? program()[reason.where].location : location,
              .why = std::string(reason.why)};
  for (const MatchedNode& matched : nodes_) nearest_->nodes.push_back(matched.node);
  return false;
}

bool Matcher::match_root(std::size_t root, NodeId node, Next next) {
  const PatternId id = rule_->rule->roots[root];
  if (const auto* call = std::get_if<Call>(&program()[id].form)) return match_node(*call, id, node, 0, next);
  return match(id, value_or_none(context_.model.output(node)), {}, next);
}

bool Matcher::match(PatternId id, const Datum& subject, const Site& site, Next next) {
  context_.spend(1);
  if (++depth_ > kDeepestMatch) fail("the pattern of '{}' has more than {} parts", context_.subject, kDeepestMatch);
  const bool matched =
      std::visit([&](const auto& form) { return match(form, id, subject, site, next); }, program()[id].form);
  --depth_;
  return matched;
}

bool Matcher::unify(program::Slot slot, const Datum& subject, PatternId id, const Site& site) {
  const Datum& bound = variables_[slot.index];
  if (bound.is<Unbound>()) {
    bind(slot, subject);
    return true;
  }
  const std::optional<bool> same =
      site.setting ? same_setting(context_, context_.model.op(site.reader), site.setting, bound, subject)
                   : equal(context_, bound, subject);
  return same == true || miss(id, "this is {} here and {} elsewhere in the pattern", subject, bound);
}

bool Matcher::match(const pattern::Any& /*form*/, PatternId id, const Datum& subject, const Site& /*site*/, Next next) {
  return subject.is<None>() ? miss(id, "it is absent") : next();
}

bool Matcher::match(const pattern::Absent& /*form*/, PatternId id, const Datum& subject, const Site& /*site*/,
                    Next next) {
  return subject.is<None>() ? next() : miss(id, "it is {}", subject);
}

bool Matcher::match(const pattern::Bind& form, PatternId id, const Datum& subject, const Site& site, Next next) {
  if (subject.is<None>() && !form.inner) return miss(id, "it is absent");
  if (const auto* unknown = subject.as<Unknown>()) return miss(program()[id].location, *unknown);
  const bool is_first = variables_[form.slot.index].is<Unbound>();
  if (!unify(form.slot, subject, id, site)) return false;
  return is_first && form.inner ? match(form.inner, subject, site, next) : next();
}

bool Matcher::match(const pattern::Optional& form, PatternId id, const Datum& subject, const Site& site, Next next) {
  if (!subject.is<None>()) return match(form.inner, subject, site, next);
  PatternId inner = form.inner;
  while (const auto* typed = std::get_if<pattern::Typed>(&program()[inner].form)) inner = typed->inner;
  const auto* variable = std::get_if<pattern::Bind>(&program()[inner].form);
  return (variable == nullptr || unify(variable->slot, subject, id)) && next();
}

bool Matcher::match(const pattern::Typed& form, PatternId id, const Datum& subject, const Site& site, Next next) {
  const auto check = [&] {
    if (subject.is<None>()) return next();  // The inner pattern has allowed that.
    // A setting that is an attribute in this opset is tested as the constant that it is in another.
    const Datum tensor = subject.is<ValueId>() ? subject : make_constant(context_, subject, natural_dtype(subject));
    if (const auto* unknown = tensor.as<Unknown>()) return miss(program()[id].location, *unknown);
    const ValueId value = *tensor.as<ValueId>();
    if (form.constant && !context_.analysis.is_constant(value)) {
      Datum why;
      constant_of(context_, value, why);
      return miss(program()[id].location, *why.as<Unknown>());
    }
    if (form.dtypes.empty() && !form.shape) return next();
    const analysis::Facts& facts = context_.facts(value);
    if (!form.dtypes.empty() && std::ranges::count(form.dtypes, facts.dtype) == 0) {
      return miss(id, "the element type of {} is {}", subject, facts.dtype);
    }
    if (!form.shape) return next();
    if (!facts.shape) return miss(id, "rank unknown for {}", subject);
    return match(form.shape, dims_to_list(context_, *facts.shape), {}, next);
  };
  return match(form.inner, subject, site, check);
}

bool Matcher::match(const pattern::Equals& form, PatternId id, const Datum& subject, const Site& site, Next next) {
  if (const auto* unknown = subject.as<Unknown>()) return miss(program()[id].location, *unknown);
  const Datum wanted = evaluate(context_, form.value, {});
  if (const auto* value = subject.as<ValueId>()) {
    const std::optional<Unknown> refusal = refute_literal(context_, *value, wanted, form.approximate, site.reader);
    return refusal ? miss(program()[id].location, *refusal) : next();
  }
  const bool close = form.approximate && to_real(subject) && to_real(wanted) &&
                     is_close(*to_real(subject), *to_real(wanted), kApproximately);
  if (close || equal(context_, subject, wanted) == true) return next();
  return site.setting ? miss(id, "{} is {}", site.setting, subject) : miss(id, "it is {}", subject);
}

bool Matcher::match(const pattern::List& form, PatternId id, const Datum& subject, const Site& site, Next next) {
  if (const auto* value = subject.as<ValueId>()) {
    const analysis::Facts& facts = context_.facts(*value);
    if (!facts.shape || facts.shape->size() != 1) return miss(id, "{} is {}, not a list", subject, facts);
  } else if (!subject.is<List>() && !subject.is<Unknown>()) {
    return miss(id, "it is {}", subject);
  }
  const Datum list = elements_of(context_, subject);
  if (const auto* unknown = list.as<Unknown>()) return miss(program()[id].location, *unknown);
  const bool any_order = site.setting && is_axis_set(context_.model.op(site.reader), site.setting);
  const std::span<Datum> subjects = context_.allocate(list.as<List>()->count);
  std::ranges::copy(list.as<List>()->items(), subjects.begin());
  if (attempt([&] { return match_operands(form.items, subjects, any_order, id, {}, next); })) return true;
  // Say what the whole list is, rather than which element differs.
  if (nearest_ && nearest_->location.begin >= program()[id].location.begin &&
      nearest_->location.end <= program()[id].location.end && nearest_->nodes.size() == nodes_.size()) {
    nearest_->why = fmt::format("{} is {}", site.setting ? site.setting.text() : "it", context_.show(list));
  }
  return false;
}

bool Matcher::match(const pattern::Alternatives& form, PatternId /*id*/, const Datum& subject, const Site& site,
                    Next next) {
  return std::ranges::any_of(
      form.options, [&](PatternId option) { return attempt([&] { return match(option, subject, site, next); }); });
}

bool Matcher::match(const pattern::Guarded& form, PatternId id, const Datum& subject, const Site& site, Next next) {
  return match(form.inner, subject, site, [&] {
    const std::optional<Unknown> refusal = refute(context_, form.condition, variables_);
    return refusal ? miss(program()[id].location, *refusal) : next();
  });
}

}  // namespace regraft::engine
