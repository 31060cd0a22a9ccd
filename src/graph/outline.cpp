// Making a local function from nodes.

#include <algorithm>
#include <string>
#include <unordered_set>
#include <utility>

#include "graph/copier.hpp"
#include "graph/ir_version.hpp"
#include "graph/require.hpp"
#include "regraft/clone.hpp"
#include "regraft/isomorphism.hpp"
#include "regraft/traverse.hpp"

namespace regraft {
namespace {

const Op kIdentity("Identity");

/// A constant that goes into the body. It has no tensor if the model stores it.
struct Enclosed {
  ValueId value;
  Tensor computed;
};

std::vector<Enclosed> enclosed_constants(const Model& model, const Outline& outline, std::span<const NodeId> nodes) {
  std::unordered_set<ValueId> known(outline.inputs.begin(), outline.inputs.end());
  for (const NodeId node : nodes) {
    if (has_attribute_references(model, node)) {
      fail("cannot outline {}: it refers to an attribute of its function", describe(model, node));
    }
    known.insert(model.outputs(node).begin(), model.outputs(node).end());
  }
  std::vector<ValueId> needed = free_values(model, nodes);
  needed.insert(needed.end(), outline.outputs.begin(), outline.outputs.end());
  std::vector<Enclosed> constants;
  for (const ValueId value : needed) {
    require_live(model, value);
    if (!known.insert(value).second) continue;
    const bool is_stored = static_cast<bool>(stored_constant(model, value));
    constants.push_back({value, is_stored || !outline.constant ? Tensor() : outline.constant(value)});
    if (!is_stored && !constants.back().computed) {
      fail("cannot outline {}: '{}' is neither one of its inputs nor a constant", to_string(outline.op),
           model.name(value));
    }
  }
  return constants;
}

/// Builds the body, which belongs to nothing yet.
std::pair<GraphId, CloneMap> make_body(Model& model, const Outline& outline) {
  const std::vector<NodeId> nodes = in_execution_order(model, outline.nodes);
  if (nodes.empty()) fail("cannot outline {}: it has no nodes", to_string(outline.op));
  for (const ValueId input : outline.inputs) {
    if (input) require_live(model, input);
  }
  const std::vector<Enclosed> constants = enclosed_constants(model, outline, nodes);

  const GraphId body = model.add_graph(outline.op.name());
  const CloneOptions options;
  Copier copier(model, model, options, Copier::Names::Kept);
  copier.keeps_types = false;
  const std::unordered_set<NodeId> inside(nodes.begin(), nodes.end());
  for (const ValueId input : outline.inputs) {
    // An input that the nodes make as well must leave its name to their copy.
    const bool is_plain = input && !copier.map.values.contains(input) && !inside.contains(model.producer(input));
    const ValueId parameter = model.draft_value(body, is_plain ? model.name(input) : model.fresh_name("input"));
    model.attach_input(parameter);
    if (input) copier.map.values.emplace(input, parameter);
  }
  for (const auto& [value, computed] : constants) {
    if (computed) {
      copier.add_constant(value, computed, body);
    } else {
      copier.copy_constant(value, {body});
    }
  }
  for (const NodeId node : nodes) copier.copy_node(node, {body});
  for (const ValueId output : outline.outputs) {
    ValueId result = copier.mapped(output);
    if (model.is_input(result) || model.is_output(result)) {
      result = model.output(model.add_node(body, {}, kIdentity, {&result, 1}));
    }
    model.add_output(body, result);
  }

  const GraphId home = model.graph_of(nodes.front());
  for (const NodeId node : with_nested_nodes(model, node_list(model, body))) {
    const Symbol domain = model.op(node).domain();
    const std::int64_t version = model.opset(home, domain);
    if (version != 0) model.import_opset(body, domain, version);
  }
  return {body, std::move(copier.map)};
}

void import_domain(Model& model, const Outline& outline) {
  const Symbol domain = outline.op.domain();
  const GraphId home = model.graph_of(outline.nodes.front());
  const std::int64_t version =
      std::max({model.opset(home, domain), model.opset(Model::main_graph(), domain), std::int64_t{1}});
  for (const GraphId graph : {Model::main_graph(), home}) {
    if (model.opset(graph, domain) == 0) model.import_opset(graph, domain, version);
  }
}

void declare_function(Model& model, const Outline& outline, GraphId body) {
  model.attach_function({.op = outline.op, .body = body, .defaults = outline.defaults});
  import_domain(model, outline);
  require_ir_version(model, kIrWithFunctions);
  if (!outline.defaults.empty()) require_ir_version(model, kIrWithAttributeDefaults);
}

}  // namespace

bool has_attribute_references(const Model& model, NodeId node) {
  return std::ranges::any_of(with_nested_nodes(model, {&node, 1}), [&](NodeId inner) {
    return std::ranges::any_of(model.attributes(inner), [](const Attribute& attribute) {
      return std::holds_alternative<AttributeReference>(attribute.value);
    });
  });
}

CloneMap add_function(Model& model, const Outline& outline) {
  auto [body, map] = make_body(model, outline);
  declare_function(model, outline, body);
  return std::move(map);
}

bool is_variant_of(Op op, Op original) {
  if (op.domain() != original.domain() || !op.name().starts_with(original.name())) return false;
  const std::string_view suffix = op.name().substr(original.name().size());
  return suffix.empty() || (suffix.starts_with("_v") && suffix.find_first_not_of("0123456789", 2) == std::string::npos);
}

Op find_or_add_function(Model& model, Outline outline) {
  const GraphId body = make_body(model, outline).first;
  // A nested graph declares shapes, which an isomorphism does not compare.
  const bool can_share =
      std::ranges::none_of(outline.nodes, [&](NodeId node) { return model.has_nested_graphs(node); });
  const Op wanted = outline.op;
  std::unordered_set<Op> taken;
  for (const Function& function : model.functions()) {
    if (function.erased || !is_variant_of(function.op, wanted)) continue;
    taken.insert(function.op);
    if (can_share && function.overload.empty() &&
        std::ranges::equal(function.defaults, outline.defaults, {}, &Attribute::name, &Attribute::name) &&
        find_isomorphism(model, function.body, model, body, {.tolerance = 0})) {
      discard_graph(model, body);
      import_domain(model, outline);
      return function.op;
    }
  }
  for (std::size_t number = taken.size() + 1; taken.contains(outline.op); ++number) {
    outline.op = Op(wanted.domain().text(), fmt::format("{}_v{}", wanted.name(), number));
  }
  declare_function(model, outline, body);
  return outline.op;
}

}  // namespace regraft
