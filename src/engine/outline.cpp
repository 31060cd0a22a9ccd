#include "engine/outline.hpp"

#include <algorithm>

#include "engine/commit.hpp"
#include "regraft/clone.hpp"

namespace regraft::engine {

std::optional<Unknown> refute_outline(Context& context, Matcher& matcher, const Replacement& replacement) {
  const Model& model = context.model;
  const NodeId call = replacement.nodes.empty() ? NodeId() : replacement.nodes.back().node;
  const auto is_result = [&](const Substitution& one) { return model.producer(one.new_value) == call; };
  if (replacement.nodes.size() != 1 || model.outputs(call).size() != replacement.substitutions.size() ||
      !std::ranges::all_of(replacement.substitutions, is_result)) {
    return Unknown{"an outlined replacement must be one node that makes every replaced value"};
  }
  const Function* enclosing = model.function_with_body(model.outermost(context.graph));
  if (enclosing != nullptr && is_variant_of(enclosing->op, model.op(call)))
    return Unknown{"this is the body of the function itself"};

  const auto is_inside = [&](ValueId value) {
    return value && model.is_live(value) && model.producer(value) && matcher.marks()[model.producer(value)].in_match;
  };
  if (std::ranges::any_of(model.inputs(call), is_inside)) return Unknown{"the function would read what its body makes"};
  for (const MatchedNode& matched : matcher.nodes()) {
    if (has_attribute_references(model, matched.node)) {
      return context.unknown("{} refers to an attribute of its function", matched.node);
    }
    std::vector<ValueId> read = model.captures(matched.node);
    std::ranges::copy(model.inputs(matched.node), std::back_inserter(read));
    for (const ValueId value : read) {
      if (!value || is_inside(value) || std::ranges::count(model.inputs(call), value) != 0) continue;
      if (context.facts(value).dequantised || !context.analysis.constant(value)) {
        return context.unknown("the match reads {}, so {} must take it as an input", value, model.op(call));
      }
    }
  }
  return std::nullopt;
}

void add_outline(Context& context, const Matcher& matcher, Replacement& replacement) {
  Model& model = context.model;
  const NodeId call = replacement.nodes.back().node;
  Outline outline{.op = model.op(call),
                  .defaults = {model.attributes(call).begin(), model.attributes(call).end()},
                  .constant = [&](ValueId value) { return context.analysis.constant(value); }};
  for (const MatchedNode& matched : matcher.nodes()) outline.nodes.push_back(matched.node);
  for (const ValueId input : model.inputs(call))
    outline.inputs.push_back(input && model.is_live(input) ? input : ValueId());
  outline.outputs.resize(replacement.substitutions.size());
  for (const Substitution& one : replacement.substitutions) {
    outline.outputs[model.output_slot(one.new_value)] = one.old_value;
  }
  import_domain(context, outline.op.domain());
  const Op op = find_or_add_function(model, outline);
  const std::vector<ValueId> outputs(model.outputs(call).begin(), model.outputs(call).end());
  replacement.nodes.back().node = model.draft_node(context.graph, op, model.inputs(call), outputs, outline.defaults);
}

}  // namespace regraft::engine
