// Facts for nodes that hold graphs or call local functions, and for the inputs of the bodies of loops.

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <utility>

#include "analysis/state.hpp"

namespace regraft::analysis {
namespace {

const Op kConstant("Constant"), kIf("If"), kLoop("Loop"), kScan("Scan");
const Symbol kBody("body"), kThen("then_branch"), kElse("else_branch"), kScanInputCount("num_scan_inputs");
const Symbol kScanInputAxes("scan_input_axes"), kScanOutputAxes("scan_output_axes");

constexpr int kMostGuesses = 3;  // For one loop, and for loops inside each other, whose costs multiply.
constexpr int kCallCost = 32;    // So the budget also bounds how deep calls go.

template <class Kind>
Kind attribute_of(const Model& model, NodeId node, Symbol name) {
  const Attribute* attribute = model.attribute(node, name);
  const Kind* value = attribute != nullptr ? std::get_if<Kind>(&attribute->value) : nullptr;
  return value != nullptr ? *value : Kind();
}

/// The entry `index` of a list of axes, counted from the front. Nothing if it is out of range or a caller sets it.
std::optional<std::size_t> scan_axis(const Model& model, NodeId node, Symbol name, std::size_t index,
                                     std::int64_t rank) {
  const auto axes = attribute_of<Shape>(model, node, name);
  if (model.attribute(node, name) != nullptr && index >= axes.size()) return std::nullopt;
  const std::int64_t axis = axes.empty() ? 0 : axes[index];
  return axis >= -rank && axis < rank ? std::optional<std::size_t>(axis < 0 ? axis + rank : axis) : std::nullopt;
}

Facts type_and_shape(const Facts& facts) { return {.dtype = facts.dtype, .shape = facts.shape}; }

/// Makes the guess for an input of a body cover `next`, which the body feeds back to it. Unknowns newer than `known`
/// stand for any size already. Returns whether the guess changed.
bool widen(Facts& guess, const Facts& next, std::uint32_t known, DimAlgebra& dims) {
  if (!guess.shape) return false;
  if (!next.shape || next.shape->size() != guess.shape->size()) {
    guess.shape.reset();
    return true;
  }
  bool changed = false;
  for (std::size_t axis = 0; axis < guess.shape->size(); ++axis) {
    Dim& dim = (*guess.shape)[axis];
    if (dim == (*next.shape)[axis] || dims.freshness(dim) > known) continue;
    dim = dims.fresh_size();
    changed = true;
  }
  return changed;
}

/// A node's attributes in one call of the function that holds it.
std::vector<Attribute> resolved(std::span<const Attribute> attributes, std::span<const Attribute> given,
                                std::span<const Attribute> defaults) {
  std::vector<Attribute> result;
  for (const Attribute& attribute : attributes) {
    const auto* reference = std::get_if<AttributeReference>(&attribute.value);
    if (reference == nullptr) {
      result.push_back(attribute);
      continue;
    }
    for (const std::span<const Attribute> source : {given, defaults}) {
      const auto found = std::ranges::find(source, reference->name, &Attribute::name);
      if (found == source.end()) continue;
      result.push_back({attribute.name, found->value});
      break;
    }
  }
  return result;
}

}  // namespace

NodeId Analysis::State::iterating_owner(ValueId value) const {
  const NodeId owner = model.is_input(value) ? model.graph(model.graph_of(value)).owner : NodeId();
  return owner && (model.op(owner) == kLoop || model.op(owner) == kScan) ? owner : NodeId();
}

Facts Analysis::State::join(const Facts& a, const Facts& b) {
  Facts both{.dtype = a.dtype != DType::Unknown ? a.dtype : b.dtype};
  if (!a.shape || !b.shape || a.shape->size() != b.shape->size()) return both;
  both.shape = a.shape;
  for (std::size_t axis = 0; axis < a.shape->size(); ++axis) {
    if ((*a.shape)[axis] != (*b.shape)[axis]) (*both.shape)[axis] = dims.fresh_size();
  }
  return both;
}

FactList Analysis::State::derive_nested(NodeId node) {
  const Op op = model.op(node);
  const auto body = attribute_of<GraphId>(model, node, kBody);
  FactList outputs;
  if (op == kIf) outputs = derive_if(node);
  if (op == kLoop && body) outputs = derive_loop(node, body);
  if (op == kScan && body && record_of(node).opset >= 9) outputs = derive_scan(node, body);
  outputs.resize(model.outputs(node).size(), nothing_known);
  return outputs;
}

FactList Analysis::State::derive_if(NodeId node) {
  auto first = attribute_of<GraphId>(model, node, kThen), second = attribute_of<GraphId>(model, node, kElse);
  const std::optional<Shape> condition = as_numbers(facts(model.input(node, 0)).elements);
  if (condition && condition->size() == 1) first = second = condition->front() != 0 ? first : second;
  if (!first || !second) return {};
  const std::vector<Port>&a = model.graph(first).outputs, &b = model.graph(second).outputs;
  FactList outputs;
  for (std::size_t slot = 0; slot < std::min(a.size(), b.size()); ++slot) {
    const Facts& one = facts(a[slot].value);
    outputs.push_back(intern(join(one, facts(b[slot].value))));
  }
  return outputs;
}

// By induction: a shape that the first iteration is given, and that the body hands on when it is given it, holds in
// all.
void Analysis::State::find_invariants(GraphId body, std::vector<Facts> inputs, std::size_t first, std::size_t count) {
  const Graph& graph = model.graph(body);
  if (std::ranges::any_of(graph.inputs, [&](const Port& port) { return known(port.value) != nullptr; })) return;
  const std::uint32_t outer_unknowns = dims.fresh_count();
  const std::size_t mark = trail.size();
  ++guesses;
  for (int round = 1;; ++round) {
    for (std::size_t i = 0; i < count && (round > kMostGuesses || guesses > kMostGuesses); ++i)
      inputs[first + i].shape.reset();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].dtype == DType::Unknown) inputs[i].dtype = declared(graph.inputs[i].value).dtype;
      set(graph.inputs[i].value, intern(inputs[i]));
    }
    bool changed = false;
    for (std::size_t i = 0; i < count; ++i)
      changed |= widen(inputs[first + i], facts(graph.outputs[i].value), outer_unknowns, dims);
    if (!changed) break;
    for (; trail.size() > mark; trail.pop_back()) forget(trail.back());
  }
  if (--guesses == 0) trail.clear();
}

FactList Analysis::State::derive_loop(NodeId node, GraphId body) {
  const Graph& graph = model.graph(body);
  const std::size_t given = std::max<std::size_t>(model.inputs(node).size(), 2);
  if (graph.inputs.size() != given || graph.outputs.size() + 1 < given) return {};
  std::vector<Facts> inputs;
  // The counter and the condition are scalars or vectors of one element, as the body declares them.
  for (const DType dtype : {DType::Int64, DType::Bool}) {
    const std::optional<Dims> shape = declared(graph.inputs[inputs.size()].value).shape;
    inputs.push_back({.dtype = dtype, .shape = shape == Dims() || shape == Dims{1} ? shape : std::nullopt});
  }
  for (std::size_t slot = 2; slot < given; ++slot) inputs.push_back(type_and_shape(facts(model.input(node, slot))));
  find_invariants(body, inputs, 1, given - 1);

  const std::optional<Dims>& limit = facts(model.input(node, 0)).elements;
  const bool starts = !model.input(node, 1) || facts(model.input(node, 1)).elements == Dims{1};
  const bool runs =
      starts && (!model.input(node, 0) || (limit && limit->size() == 1 && dims.less(0, limit->front()) == true));
  const Dim iterations = dims.fresh_size();
  FactList outputs;
  for (std::size_t slot = 1; slot < graph.outputs.size(); ++slot) {
    const ValueId value = graph.outputs[slot].value;
    const Facts& last = facts(value);
    // A loop that never runs gives its initial values, and stacks whose shapes a runtime takes from the declaration.
    Facts output = slot + 1 < given ? join(inputs[slot + 1], last)
                   : runs           ? type_and_shape(last)
                                    : join(last, declared(value));
    if (slot + 1 >= given && output.shape) {
      for (Dim& dim : *output.shape) dim = runs || dim.is_number() ? dim : dims.fresh_size();
      output.shape->insert(output.shape->begin(), iterations);
    }
    outputs.push_back(intern(std::move(output)));
  }
  return outputs;
}

FactList Analysis::State::derive_scan(NodeId node, GraphId body) {
  const Graph& graph = model.graph(body);
  const std::size_t given = model.inputs(node).size();
  const auto scanned = static_cast<std::size_t>(attribute_of<std::int64_t>(model, node, kScanInputCount));
  if (scanned == 0 || scanned > given || graph.inputs.size() != given || graph.outputs.size() < given - scanned)
    return {};
  const std::size_t carried = given - scanned;
  Dim length = dims.fresh_size();
  std::vector<Facts> inputs;
  for (std::size_t slot = 0; slot < given; ++slot) {
    std::optional<Dims>& shape = inputs.emplace_back(type_and_shape(facts(model.input(node, slot)))).shape;
    if (slot < carried || !shape) continue;
    if (const auto axis = scan_axis(model, node, kScanInputAxes, slot - carried, std::ssize(*shape))) {
      length = dims.simpler(length, (*shape)[*axis]);
      shape->erase(shape->begin() + *axis);
    } else {
      shape.reset();
    }
  }
  find_invariants(body, inputs, 0, carried);
  FactList outputs;
  for (std::size_t slot = 0; slot < graph.outputs.size(); ++slot) {
    const Facts& last = facts(graph.outputs[slot].value);
    Facts output = slot < carried ? join(inputs[slot], last) : type_and_shape(last);
    if (slot >= carried && output.shape) {
      const auto axis = scan_axis(model, node, kScanOutputAxes, slot - carried, std::ssize(*output.shape) + 1);
      if (axis) output.shape->insert(output.shape->begin() + *axis, length);
      if (!axis) output.shape.reset();
    }
    outputs.push_back(intern(std::move(output)));
  }
  return outputs;
}

// The values of a body have facts that hold for every caller, so those of one call are kept apart.
FactList Analysis::State::call(NodeId node, const FactList& inputs, std::span<const Attribute> attributes,
                               const Fetch& fetch, int& budget) {
  FactList outputs(model.outputs(node).size(), nothing_known);
  const Function* function = model.callee(node);
  budget -= kCallCost;
  if (function == nullptr || budget < 0) return outputs;
  const Graph& body = model.graph(function->body);
  boost::unordered_flat_map<std::uint32_t, const Facts*> local;
  boost::unordered_flat_map<std::uint32_t, Tensor> literals;
  for (std::size_t i = 0; i < body.inputs.size(); ++i)
    local[body.inputs[i].value.index] = i < inputs.size() ? inputs[i] : nullptr;
  const auto local_facts = [&](ValueId value) {
    const auto found = local.find(value.index);
    return found != local.end() ? found->second : value ? &facts(value) : nullptr;
  };
  const auto local_constant = [&](ValueId value) {
    const auto port = std::ranges::find(body.inputs, value, &Port::value);
    if (port != body.inputs.end()) return fetch(port - body.inputs.begin());
    return stored_constant(value) != nullptr ? *stored_constant(value) : literals[value.index];
  };
  for (const NodeId inner : model.nodes(function->body)) {
    if (--budget < 0) return outputs;
    FactList operands, results(model.outputs(inner).size(), nothing_known);
    for (const ValueId input : model.inputs(inner)) operands.push_back(local_facts(input));
    const std::vector<Attribute> settings = resolved(model.attributes(inner), attributes, function->defaults);
    const Fetch fetch_inner = [&](std::size_t slot) { return local_constant(model.input(inner, slot)); };
    if (record_of(inner).schema == nullptr) {
      results = call(inner, operands, settings, fetch_inner, budget);
    } else if (bool inferred = false; !model.has_nested_graphs(inner)) {
      results = apply(inner, operands, settings, fetch_inner, inferred);
    }
    if (model.op(inner) == kConstant) literals[model.output(inner).index] = constant_attribute(settings);
    for (std::size_t slot = 0; slot < results.size(); ++slot) {
      if (const ValueId output = model.output(inner, slot)) local[output.index] = results[slot];
    }
  }
  for (std::size_t slot = 0; slot < std::min(outputs.size(), body.outputs.size()); ++slot) {
    const Facts* result = local_facts(body.outputs[slot].value);
    if (result == nullptr) continue;
    outputs[slot] = intern({result->dtype, result->shape, result->elements, as_numbers(result->elements).has_value()});
  }
  return outputs;
}

bool Analysis::State::may_vary(NodeId node) {
  std::vector<GraphId> unvisited;
  boost::unordered_flat_set<std::uint32_t> called;
  const auto varies_itself = [&](NodeId each) {
    if (model.has_nested_graphs(each)) std::ranges::copy(model.nested_graphs(each), std::back_inserter(unvisited));
    if (record_of(each).schema == nullptr) {
      const Function* function = model.callee(each);
      if (function != nullptr && called.insert(function->body.index).second) unvisited.push_back(function->body);
      return function == nullptr;
    }
    return draws_random_numbers(model.op(each), record_of(each).opset,
                                [&] { return model.input(each, 2) ? &facts(model.input(each, 2)) : nullptr; });
  };
  if (varies_itself(node)) return true;
  while (!unvisited.empty()) {
    const GraphId graph = unvisited.back();
    unvisited.pop_back();
    for (const NodeId inner : model.nodes(graph)) {
      if (varies_itself(inner)) return true;
    }
  }
  return false;
}

}  // namespace regraft::analysis
