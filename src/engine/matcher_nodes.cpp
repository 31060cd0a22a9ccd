// The Matcher's patterns for nodes: the operator, the outputs, the inputs, then the settings.

#include <algorithm>

#include "engine/matcher.hpp"
#include "engine/settings.hpp"
#include "graph/gaps.hpp"

namespace regraft::engine {
namespace {

namespace pattern = program::pattern;

bool has_list(const program::Program& program, const pattern::Call& call) {
  return std::ranges::any_of(call.inputs, [&](program::PatternId id) { return is_list_item(program, id); });
}

}  // namespace

NodeId Matcher::producer_of(const Datum& subject, std::size_t output, PatternId id) {
  const Model& model = context_.model;
  const auto* value = subject.as<ValueId>();
  const NodeId node = value != nullptr ? model.producer(*value) : NodeId();
  if (!node) {
    miss(id, subject.is<None>() ? "it is absent" : "{} is not made by a node", subject);
  } else if (model.graph_of(node) != context_.graph) {
    miss(id, "{} is made in an outer graph", subject);
  } else if (model.output(node, output) != *value) {
    miss(id, "{} is output {} of {}", subject, model.output_slot(*value), node);
  } else {
    return node;
  }
  return {};
}

bool Matcher::enter(const Call& call, PatternId id, NodeId node, std::uint32_t distance) {
  const Op op = context_.model.op(node);
  if (std::ranges::find(call.ops, op) == call.ops.end()) return miss(id, "found {}", node);
  const bool upgrading = context_.opset != context_.new_opset;  // Then a deprecated version may match too.
  if (const Context::Operator& known = context_.lookup(op); known.schema == nullptr && !known.is_custom && !upgrading) {
    return miss(id, "{} is not known in the model's opset", op);
  }
  NodeMarks& marks = marks_[node];
  if (marks.in_match) return miss(id, "{} is already another part of the match", node);
  if (marks.taken != NodeMarks::Taken::No && (marks.taken == NodeMarks::Taken::Consumed || !call.shared)) return false;
  if (is_excluded(*rule_->rule, node)) return miss(id, "this rule made {}", node);
  marks.note_reach(distance);
  marks.in_match = true;
  nodes_.push_back({node, call.shared, id});
  const bool is_plain = call.outputs.empty() && !call.more_outputs && context_.model.outputs(node).size() == 1;
  return is_plain || match_outputs(call, id, node);
}

bool Matcher::match_outputs(const Call& call, PatternId id, NodeId node) {
  const std::span<const ValueId> outputs = context_.model.outputs(node);
  const std::size_t count = without_trailing_gaps(outputs).size();
  const std::size_t written = call.outputs.empty() && !call.more_outputs ? 1 : call.outputs.size();
  if (count < written || (count > written && !call.more_outputs)) {
    return miss(id, "{} has {} output{}", node, count, count == 1 ? "" : "s");
  }
  for (std::size_t slot = 0; slot < call.outputs.size(); ++slot) {
    if (!call.outputs[slot]) continue;
    if (!outputs[slot]) return miss(id, "{} leaves out its output {}", node, slot);
    if (!unify(call.outputs[slot], outputs[slot], id)) return false;
  }
  return !call.more_slot ||
         unify(call.more_slot, context_.list(outputs.subspan(written, count - written), value_or_none), id);
}

bool Matcher::match_node(const Call& call, PatternId id, NodeId node, std::uint32_t distance, Next next) {
  if (!enter(call, id, node, distance)) return false;
  const std::span<const ValueId> inputs = context_.model.inputs(node);
  const auto settings = [&] { return match_settings(call, id, node, 0, next); };
  // A gap in the pattern, which takes three inputs, can stand for a setting too.
  const bool has_settings = !call.settings.empty() || call.others_slot || inputs.size() > call.inputs.size() ||
                            call.inputs.size() > 2 || !context_.model.attributes(node).empty();
  const Next then_settings = has_settings ? Next(settings) : next;
  const bool commutes = call.inputs.size() > 1 && context_.lookup(context_.model.op(node)).commutes;
  if (!commutes && !has_list(program(), call)) return match_inputs(call, node, 0, distance, then_settings);
  const std::span<Datum> subjects = context_.allocate(without_trailing_gaps(inputs).size());
  std::ranges::transform(inputs.first(subjects.size()), subjects.begin(), value_or_none);
  return match_operands(call.inputs, subjects, commutes, id, {node, distance + 1}, then_settings);
}

bool Matcher::match_inputs(const Call& call, NodeId node, std::size_t slot, std::uint32_t distance, Next next) {
  for (; slot < call.inputs.size(); ++slot) {  // A variable's first mention leaves no choice to come back to.
    const auto* variable = std::get_if<pattern::Bind>(&program()[call.inputs[slot]].form);
    const ValueId input = context_.model.input(node, slot);
    if (variable == nullptr || variable->inner || !input || !variables_[variable->slot.index].is<Unbound>()) break;
    bind(variable->slot, input);
  }
  if (slot == call.inputs.size()) return next();
  const auto later_inputs = [&] { return match_inputs(call, node, slot + 1, distance, next); };
  const Next rest = slot + 1 == call.inputs.size() ? next : Next(later_inputs);
  const PatternId id = call.inputs[slot];
  const Site site{node, distance + 1};
  const ValueId input = context_.model.input(node, slot);
  const bool wants_absent = std::holds_alternative<pattern::Absent>(program()[id].form);
  if (input && !wants_absent) return match(id, input, site, rest);

  const Symbol setting = setting_at(context_, node, slot);
  if (setting && is_gap(program(), call, slot)) return rest();
  if (!setting || input) return match(id, value_or_none(input), site, rest);
  // An attribute in this opset, or an input with a default: `b?` and `none` still see that it was left out.
  const bool left_out = context_.model.attribute(node, setting) == nullptr;
  const bool may_be_absent = wants_absent || std::holds_alternative<pattern::Optional>(program()[id].form);
  if (left_out && may_be_absent) return match(id, None{}, site, rest);
  return match(id, read_setting(context_, node, setting), {node, distance + 1, setting}, rest);
}

bool Matcher::match_settings(const Call& call, PatternId id, NodeId node, std::size_t index, Next next) {
  if (index < call.settings.size()) {
    const auto rest = [&] { return match_settings(call, id, node, index + 1, next); };
    const auto& [name, value] = call.settings[index];
    if (std::holds_alternative<pattern::Any>(program()[value].form)) return rest();
    return match(value, read_setting(context_, node, name), {node, 0, name}, rest);
  }
  const std::size_t input_count = context_.model.inputs(node).size();
  const std::size_t matched =
      input_count > call.inputs.size() && has_list(program(), call) ? input_count : call.inputs.size();
  const std::optional<Unknown> refusal = find_unmentioned(context_, node, call, matched);
  if (refusal) return miss(program()[id].location, *refusal);
  return (!call.others_slot || unify(call.others_slot, OtherAttributes{node, &call}, id)) && next();
}

bool Matcher::match(const Call& form, PatternId id, const Datum& subject, const Site& site, Next next) {
  if (form.repeat != pattern::Repeat::Once) return match_chain(form, id, subject, site, next);
  const NodeId node = producer_of(subject, 0, id);
  return node && match_node(form, id, node, site.distance, next);
}

bool Matcher::match_chain(const Call& call, PatternId id, const Datum& subject, const Site& site, Next next) {
  if (call.inputs.empty()) return false;
  if (call.repeat == pattern::Repeat::AtMostOnce) {
    const NodeId node = producer_of(subject, 0, id);
    return (node && attempt([&] { return match_node(call, id, node, site.distance, next); })) ||
           match(call.inputs.front(), subject, site, next);
  }
  struct Link {
    Snapshot before;
    Datum subject;
    Site site;
  };
  std::vector<Link> links{{save(), subject, site}};
  while (const NodeId node = producer_of(links.back().subject, 0, id)) {
    const std::uint32_t distance = links.back().site.distance;
    const auto then_settings = [&] { return match_settings(call, id, node, 0, [] { return true; }); };
    if (!enter(call, id, node, distance)) break;
    // The chain goes on through the first input, or through the second if the first is the other operand.
    std::size_t onward = 0;
    if (!attempt([&] { return match_inputs(call, node, 1, distance, then_settings); })) {
      const bool commutes = call.inputs.size() == 2 && context_.lookup(context_.model.op(node)).commutes;
      const Datum first = value_or_none(context_.model.input(node, onward++));
      if (!commutes || !match(call.inputs[1], first, {node, distance + 1}, then_settings)) break;
    }
    links.push_back({save(), value_or_none(context_.model.input(node, onward)), {node, distance + 1}});
  }
  for (; !links.empty(); links.pop_back()) {
    restore(links.back().before);
    if (match(call.inputs.front(), links.back().subject, links.back().site, next)) return true;
  }
  return false;
}

bool Matcher::match(const pattern::Output& form, PatternId id, const Datum& subject, const Site& site, Next next) {
  const Call& call = std::get<Call>(program()[form.call].form);
  const bool is_list = form.index == call.outputs.size();
  const program::Slot slot = is_list ? call.more_slot : call.outputs[form.index];
  if (slot && !variables_[slot.index].is<Unbound>()) return unify(slot, subject, id) && next();
  const List* list = subject.as<List>();
  if (is_list && (list == nullptr || list->count == 0)) return false;
  const NodeId node = producer_of(is_list ? *list->first : subject, form.index, id);
  return node && match_node(call, form.call, node, site.distance,
                            [&] { return (!slot || unify(slot, subject, id)) && next(); });
}

}  // namespace regraft::engine
