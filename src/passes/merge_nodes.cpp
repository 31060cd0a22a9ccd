// Makes nodes that compute the same from the same inputs one.

#include <algorithm>
#include <bit>
#include <boost/container_hash/hash.hpp>

#include "graph/gaps.hpp"
#include "onnx/schema.hpp"
#include "passes/pass.hpp"
#include "passes/scoped_table.hpp"
#include "support/overloaded.hpp"

namespace regraft::passes {
namespace {

const Op kIdentity("Identity");
const Op kDequantize("DequantizeLinear");

/// Floats are compared as bits, which tells 0 from -0.
bool is_same(const AttributeValue& a, const AttributeValue& b) {
  const auto bits = [](float number) { return std::bit_cast<std::uint32_t>(number); };
  if (a.index() != b.index()) return false;
  if (const auto* number = std::get_if<float>(&a)) return bits(*number) == bits(std::get<float>(b));
  if (const auto* list = std::get_if<std::vector<float>>(&a)) {
    return std::ranges::equal(*list, std::get<std::vector<float>>(b), {}, bits, bits);
  }
  return a == b;
}

bool is_default(const Model& model, NodeId node, const Attribute& attribute) {
  const Op op = model.op(node);
  const onnx::Schema* schema = onnx::find_schema(op, model.opset(model.graph_of(node), op.domain()));
  const onnx::AttributeSchema* formal = schema != nullptr ? schema->attribute(attribute.name) : nullptr;
  return formal != nullptr && formal->default_value && is_same(*formal->default_value, attribute.value);
}

std::size_t hash_attribute(const Attribute& attribute) {
  std::size_t seed = attribute.name.index();
  std::visit(Overloaded{[&](std::int64_t number) { boost::hash_combine(seed, number); },
                        [&](float number) { boost::hash_combine(seed, number); },
                        [&](const std::string& text) { boost::hash_combine(seed, text); },
                        [&](const std::vector<std::int64_t>& list) { boost::hash_combine(seed, list); },
                        [&](const Tensor& tensor) { boost::hash_combine(seed, tensor.shape()); }, [](const auto&) {}},
             attribute.value);
  return seed;
}

/// With three inputs or more, another order would round otherwise.
bool may_swap_inputs(const Model& model, NodeId node) {
  return model.inputs(node).size() == 2 && onnx::is_commutative(model.op(node));
}

std::size_t hash_node(const Model& model, NodeId node) {
  std::size_t seed = model.op(node).index();
  if (may_swap_inputs(model, node)) {
    boost::hash_combine(seed, std::min(model.input(node, 0), model.input(node, 1)).index);
    boost::hash_combine(seed, std::max(model.input(node, 0), model.input(node, 1)).index);
  } else {
    for (const ValueId input : without_trailing_gaps(model.inputs(node))) boost::hash_combine(seed, input.index);
  }
  for (const Attribute& attribute : model.attributes(node)) {
    if (!is_default(model, node, attribute)) seed += hash_attribute(attribute);
  }
  return seed;
}

bool has_attributes_of(const Model& model, NodeId node, NodeId other) {
  return std::ranges::all_of(model.attributes(other), [&](const Attribute& attribute) {
    const Attribute* own = model.attribute(node, attribute.name);
    return own != nullptr ? is_same(own->value, attribute.value) : is_default(model, other, attribute);
  });
}

bool compute_the_same(const Model& model, NodeId a, NodeId b) {
  const auto is_given = [](ValueId value) { return static_cast<bool>(value); };
  const auto are_swapped = [&] {
    return may_swap_inputs(model, a) && may_swap_inputs(model, b) && model.input(a, 0) == model.input(b, 1) &&
           model.input(a, 1) == model.input(b, 0);
  };
  return model.op(a) == model.op(b) && model.label(a).overload == model.label(b).overload &&
         (std::ranges::equal(without_trailing_gaps(model.inputs(a)), without_trailing_gaps(model.inputs(b))) ||
          are_swapped()) &&
         std::ranges::equal(model.outputs(a), model.outputs(b), {}, is_given, is_given) &&
         has_attributes_of(model, a, b) && has_attributes_of(model, b, a);
}

bool may_merge(const Model& model, NodeId node) {
  // Runtimes fuse an operator with the DequantizeLinears before it only if it has them to itself.
  if (model.op(node) == kDequantize || model.has_nested_graphs(node) || model.outputs(node).empty()) return false;
  // An Identity that names a graph output would only be made again.
  return model.op(node) != kIdentity || !model.is_output(model.output(node));
}

}  // namespace

std::size_t merge_nodes(Context& context) {
  Model& model = context.model;
  ScopedTable<NodeId> table(model);
  std::size_t count = 0;
  for (const GraphId graph : model.graphs()) {
    for (const NodeId node : model.nodes(graph)) {
      if (!may_merge(model, node)) continue;
      const NodeId first = table.find_or_add(graph, hash_node(model, node), node, [&](NodeId other) {
        return runs_before(model, other, node) && compute_the_same(model, other, node);
      });
      if (first == node || context.analysis.may_vary(node)) continue;
      const auto can_replace = [&](ValueId from, ValueId to) { return !from || context.can_replace(from, to); };
      if (!std::ranges::equal(model.outputs(node), model.outputs(first), can_replace)) continue;
      context.replace_node(node, first);
      ++count;
    }
  }
  return count;
}

}  // namespace regraft::passes
