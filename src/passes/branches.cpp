// Replaces an If whose condition is known by the branch that it takes.

#include <algorithm>

#include "passes/pass.hpp"
#include "regraft/clone.hpp"

namespace regraft::passes {
namespace {

const Op kIf("If");
const Symbol kThen("then_branch");
const Symbol kElse("else_branch");

GraphId taken_branch(Context& context, NodeId node) {
  const Model& model = context.model;
  if (model.op(node) != kIf || !model.input(node, 0)) return {};
  const Tensor condition = context.analysis.constant(model.input(node, 0));
  if (!condition || condition.dtype() != DType::Bool || condition.size() != 1) return {};
  const Attribute* branch = model.attribute(node, condition.integer_at(0) != 0 ? kThen : kElse);
  const GraphId* body = branch != nullptr ? std::get_if<GraphId>(&branch->value) : nullptr;
  return body != nullptr && model.graph(*body).outputs.size() == model.outputs(node).size() ? *body : GraphId();
}

std::size_t sweep(Context& context, GraphId graph) {
  Model& model = context.model;
  std::size_t count = 0;
  for (const NodeId node : model.nodes(graph)) {
    if (!model.has_nested_graphs(node)) continue;
    const GraphId taken = taken_branch(context, node);
    for (const GraphId body : model.nested_graphs(node)) {
      if (!taken || body == taken) count += sweep(context, body);
    }
    if (!taken) continue;
    context.replace_node(node, inline_body(model, {graph, node}, model, taken, {}).results);
    ++count;
  }
  return count;
}

}  // namespace

std::size_t inline_branches(Context& context) {
  std::size_t count = sweep(context, Model::main_graph());
  for (const Function& function : context.model.functions()) {
    if (!function.erased) count += sweep(context, function.body);
  }
  return count;
}

}  // namespace regraft::passes
