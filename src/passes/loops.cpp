// Takes out of a Loop what is the same in every iteration: carried values, and the nodes that need none of the others.

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "onnx/schema.hpp"
#include "passes/pass.hpp"
#include "regraft/clone.hpp"
#include "regraft/traverse.hpp"

namespace regraft::passes {
namespace {

using analysis::Dim;
using analysis::Dims;
using analysis::Facts;

const Op kLoop("Loop");
const Op kIdentity("Identity");
const Op kMatMul("MatMul");
// An Identity names a result of the body, and the other two belong with the operator that they stand round.
const std::array kStayInside{kIdentity, Op("QuantizeLinear"), Op("DequantizeLinear")};
const std::array kDivide{Op("Div"), Op("Mod")};
/// These run on any first input, given its rank and their other inputs.
const std::array kTotal{Op("Abs"),     Op("Cast"),      Op("Ceil"),       Op("Clip"),      Op("Cos"),       Op("Erf"),
                        Op("Exp"),     Op("Flatten"),   Op("Floor"),      Op("Gelu"),      Op("LeakyRelu"), Op("Log"),
                        Op("Neg"),     Op("Not"),       Op("Reciprocal"), Op("ReduceSum"), Op("Relu"),      Op("Shape"),
                        Op("Sigmoid"), Op("Sign"),      Op("Sin"),        Op("Size"),      Op("Slice"),     Op("Sqrt"),
                        Op("Tanh"),    Op("Transpose"), Op("Unsqueeze")};
/// These run if the analysis could tell each element of the result.
const std::array kRearrange{Op("Concat"), Op("Gather"), Op("Reshape"), Op("Squeeze")};

constexpr std::size_t kFirstCarried = 2;  // Among the inputs of the node and of its body.
constexpr std::int64_t kMayCarryNothing = 11;

bool is_among(Op op, std::span<const Op> ops) { return std::ranges::find(ops, op) != ops.end(); }

/// The body of a well-formed Loop.
GraphId body_of(const Model& model, NodeId node) {
  if (model.op(node) != kLoop || model.nested_graphs(node).size() != 1) return {};
  const GraphId body = model.nested_graphs(node).front();
  const std::size_t inputs = model.inputs(node).size();
  const std::size_t outputs = model.outputs(node).size();
  const bool fits = inputs >= kFirstCarried && inputs - kFirstCarried <= outputs &&
                    model.graph(body).inputs.size() == inputs && model.graph(body).outputs.size() == outputs + 1;
  return fits ? body : GraphId();
}

/// Makes the body and the readers of the Loop read the initial value of a carried value. Returns whether they do.
bool capture(Context& context, NodeId loop, GraphId body, std::size_t carried) {
  Model& model = context.model;
  const ValueId initial = model.input(loop, kFirstCarried + carried);
  const ValueId parameter = model.graph(body).inputs[kFirstCarried + carried].value;
  const ValueId result = model.output(loop, carried);
  // An input of the body that is another of its outputs as well cannot go.
  const std::vector<Port>& ports = model.graph(body).outputs;
  const bool comes_back = ports[carried + 1].value == parameter;
  if (!initial || std::ranges::count(ports, parameter, &Port::value) != (comes_back ? 1 : 0)) return false;
  if (result && !context.can_replace(result, initial)) return false;
  for (const Use use : std::vector(model.readers(parameter).begin(), model.readers(parameter).end())) {
    context.set_input(use.node, use.slot, initial);
  }
  if (result) context.replace(result, initial);
  return true;
}

/// Returns how many carried values went. `loop` is then the node that has taken its place, if one is needed.
std::size_t capture_invariants(Context& context, NodeId& loop, GraphId body) {
  Model& model = context.model;
  const std::size_t count = model.inputs(loop).size() - kFirstCarried;
  const std::size_t fewest = model.opset(body) < kMayCarryNothing ? 1 : 0;
  std::vector<std::size_t> gone;
  for (std::size_t carried = 0; carried < count && count - gone.size() > fewest; ++carried) {
    if (is_loop_invariant(model, loop, carried) && capture(context, loop, body, carried)) gone.push_back(carried);
  }
  if (gone.empty()) return 0;

  std::vector<ValueId> inputs(model.inputs(loop).begin(), model.inputs(loop).end());
  std::vector<ValueId> outputs(model.outputs(loop).begin(), model.outputs(loop).end());
  std::vector<Port> parameters = model.graph(body).inputs;
  std::vector<Port> results = model.graph(body).outputs;
  for (const std::size_t carried : gone | std::views::reverse) {
    inputs.erase(inputs.begin() + kFirstCarried + carried);
    parameters.erase(parameters.begin() + kFirstCarried + carried);
    outputs.erase(outputs.begin() + carried);
    results.erase(results.begin() + 1 + carried);
  }
  model.set_ports(body, std::move(parameters), std::move(results));
  if (outputs.empty()) {
    model.erase(std::exchange(loop, NodeId()));
  } else {
    loop = context.rebuild(loop, inputs, outputs);
  }
  return gone.size();
}

bool runs_at_least_once(Context& context, NodeId loop) {
  const auto is_absent_or_positive = [&](ValueId value) {
    if (!value) return true;
    const std::optional<Dims>& elements = context.analysis.facts(value).elements;
    return elements && elements->size() == 1 && context.analysis.dims().less(0, elements->front()) == true;
  };
  return is_absent_or_positive(context.model.input(loop, 0)) && is_absent_or_positive(context.model.input(loop, 1));
}

bool broadcasts_to(const Dims& from, const Dims& to) {
  return from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(),
                                                [](Dim size, Dim whole) { return size == whole || size == Dim(1); });
}

/// Whether the node runs on whatever its inputs may be, so that it does no harm before a Loop that never would run it.
bool cannot_fail(Context& context, NodeId node) {
  analysis::Analysis& analysis = context.analysis;
  const std::span<const ValueId> inputs = context.model.inputs(node);
  const Op op = context.model.op(node);
  const auto is_known = [&](ValueId value) {
    const Facts* facts = value ? &analysis.facts(value) : nullptr;
    return facts != nullptr && facts->shape && !facts->invalid && facts->dtype != DType::Unknown &&
           facts->dtype != DType::String;
  };
  if (!is_known(context.model.input(node, 0)) || !is_known(context.model.output(node))) return false;
  const Facts& result = analysis.facts(context.model.output(node));
  if (is_among(op, kTotal)) {
    return std::ranges::all_of(inputs.subspan(1), [&](ValueId input) { return !input || analysis.is_constant(input); });
  }
  if (!std::ranges::all_of(inputs, is_known)) return false;
  if (is_among(op, kRearrange)) return result.elements.has_value();
  if (op == kMatMul && inputs.size() == 2) {
    const Dims& left = *analysis.facts(inputs[0]).shape;
    const Dims& right = *analysis.facts(inputs[1]).shape;
    return !left.empty() && right.size() == 2 && left.back() == right.front();
  }
  return onnx::is_broadcasting(op) && (!is_among(op, kDivide) || is_floating(result.dtype)) &&
         std::ranges::all_of(inputs,
                             [&](ValueId input) { return broadcasts_to(*analysis.facts(input).shape, *result.shape); });
}

std::size_t hoist(Context& context, NodeId loop, GraphId body) {
  Model& model = context.model;
  const bool runs = runs_at_least_once(context, loop);
  std::vector<NodeId> nodes;
  std::unordered_set<NodeId> chosen;
  const auto is_invariant = [&](ValueId value) {
    return !value || model.graph_of(value) != body || chosen.contains(model.producer(value)) ||
           (model.initializer(value) != nullptr && !model.is_input(value));
  };
  const auto can_be_outside = [&](ValueId value) {
    return !value || !model.is_output(value) || context.analysis.facts(value).dtype != DType::Unknown;
  };
  for (const NodeId node : model.nodes(body)) {
    if (is_among(model.op(node), kStayInside) || model.has_nested_graphs(node) || !is_any_output_read(model, node))
      continue;
    if (!std::ranges::all_of(model.inputs(node), is_invariant) ||
        !std::ranges::all_of(model.outputs(node), can_be_outside))
      continue;
    if (context.analysis.may_vary(node) || (!runs && !cannot_fail(context, node))) continue;
    nodes.push_back(node);
    chosen.insert(node);
  }
  if (nodes.empty()) return 0;

  const CloneMap copies = copy_nodes(model, {model.graph_of(loop), loop}, model, nodes);
  for (const NodeId node : nodes | std::views::reverse) context.replace_node(node, copies.nodes.at(node));
  return nodes.size();
}

}  // namespace

std::size_t simplify_loops(Context& context) {
  const Model& model = context.model;
  const std::vector<GraphId> graphs = model.graphs();
  std::size_t count = 0;
  for (const GraphId graph : graphs | std::views::reverse) {
    NodeId loop = model.graph(graph).owner;
    if (!loop || body_of(model, loop) != graph) continue;
    count += capture_invariants(context, loop, graph);
    if (loop) count += hoist(context, loop, graph);
  }
  return count;
}

}  // namespace regraft::passes
