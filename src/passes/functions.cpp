// Replaces the calls of local functions by their bodies.

#include <algorithm>
#include <unordered_map>

#include "graph/lists.hpp"
#include "onnx/schema.hpp"
#include "passes/pass.hpp"
#include "regraft/clone.hpp"
#include "regraft/traverse.hpp"
#include "support/fail.hpp"

namespace regraft::passes {
namespace {

constexpr std::size_t kMostNodes = 20'000'000;
constexpr std::size_t kDeepestCall = 200;

bool has_same_meaning(Op op, std::int64_t from, std::int64_t to) {
  const onnx::Schema* schema = onnx::find_schema(op, from);
  return from == to || (schema != nullptr && schema == onnx::find_schema(op, to));
}

std::vector<NodeId> all_nodes(const Model& model, GraphId graph) {
  return with_nested_nodes(model, node_list(model, graph));
}

/// How many nodes a graph has once every call is inlined, up to kMostNodes.
std::size_t inlined_size(const Model& model, GraphId graph, std::unordered_map<GraphId, std::size_t>& sizes,
                         std::size_t depth) {
  if (const auto known = sizes.find(graph); known != sizes.end()) return known->second;
  std::size_t size = 0;
  for (const NodeId node : all_nodes(model, graph)) {
    const Function* callee = model.callee(node);
    if (callee != nullptr && depth == kDeepestCall) {
      fail("the function {} calls itself, or is called through more than {} others", to_string(callee->op),
           kDeepestCall);
    }
    size =
        std::min(kMostNodes, size + 1 + (callee != nullptr ? inlined_size(model, callee->body, sizes, depth + 1) : 0));
  }
  return sizes[graph] = size;
}

/// Whether every node of the body means in `graph` what it means in the function.
bool suits(const Model& model, GraphId body, GraphId graph) {
  return std::ranges::all_of(all_nodes(model, body), [&](NodeId node) {
    const Symbol domain = model.op(node).domain();
    const std::int64_t version = model.opset(graph, domain);
    return version == 0 || has_same_meaning(model.op(node), model.opset(body, domain), version);
  });
}

}  // namespace

std::size_t inline_functions(Model& model, std::span<const Symbol> kept) {
  if (model.functions().empty()) return 0;
  std::unordered_map<GraphId, std::size_t> sizes;
  if (inlined_size(model, Model::main_graph(), sizes, 0) == kMostNodes) {
    fail("inlining the model's functions would make more than {} nodes; skip inline_functions to keep them",
         kMostNodes);
  }
  std::size_t count = 0;
  std::vector<NodeId> pending = all_nodes(model, Model::main_graph());
  for (std::size_t i = 0; i < pending.size(); ++i) {
    const NodeId node = pending[i];
    const Function* callee = model.is_live(node) ? model.callee(node) : nullptr;
    if (callee == nullptr || std::ranges::find(kept, callee->op.domain()) != kept.end()) continue;
    // Runtimes prefer their own operator to a function of the same name.
    if (!onnx::schema_versions(callee->op).empty() || !suits(model, callee->body, model.graph_of(node))) continue;
    const std::size_t first_new = model.node_limit();
    inline_call(model, node, {.same_meaning = has_same_meaning});
    for (std::size_t index = first_new; index < model.node_limit(); ++index) pending.emplace_back(index);
    ++count;
  }
  return count;
}

}  // namespace regraft::passes
