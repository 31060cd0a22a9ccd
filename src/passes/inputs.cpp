#include "passes/inputs.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "analysis/analysis.hpp"
#include "analysis/placeholder.hpp"
#include "graph/ir_version.hpp"
#include "graph/lists.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace regraft::passes {
namespace {

using Sizes = std::unordered_map<Symbol, std::int64_t>;

std::vector<ValueId> fed_inputs(const Model& model) { return port_values(true_inputs(model, Model::main_graph())); }

[[noreturn]] void fail_unknown(std::string_view kind, std::string_view name, std::span<const std::string_view> known) {
  constexpr std::size_t kMostListed = 12;
  std::string hint = suggestion(name, known);
  if (known.empty()) hint = "it has none";
  if (hint.empty()) {
    hint = fmt::format("it has '{}'{}", fmt::join(known.first(std::min(known.size(), kMostListed)), "', '"),
                       known.size() > kMostListed ? " and more" : "");
  }
  fail("the model has no {} '{}'; {}", kind, name, hint);
}

ValueId find_input(const Model& model, std::string_view name) {
  std::vector<std::string_view> names;
  for (const ValueId input : fed_inputs(model)) {
    if (model.name(input) == name) return input;
    names.push_back(model.name(input));
  }
  fail_unknown("input", name, names);
}

Sizes check_dims(const Model& model, const std::map<std::string, std::int64_t>& dims) {
  std::set<std::string_view> names;
  for (const ValueId input : fed_inputs(model)) {
    const TensorType* type = model.declared_type(input);
    if (type == nullptr || !type->shape) continue;
    for (const Dimension& dimension : *type->shape) {
      if (dimension.name) names.insert(dimension.name.text());
    }
  }
  Sizes sizes;
  for (const auto& [name, size] : dims) {
    if (!names.contains(name)) fail_unknown("input dimension", name, std::vector(names.begin(), names.end()));
    if (size < 0) fail("the dimension '{}' cannot have the size {}", name, size);
    sizes[Symbol(name)] = size;
  }
  return sizes;
}

/// Adds to `sizes` what the shape says of named dimensions. Returns whether it contradicts the declared shape, rather
/// than only narrowing it.
bool set_shape(Model& model, ValueId input, std::vector<Dimension> shape, Sizes& sizes) {
  const TensorType* declared = model.declared_type(input);
  if (declared == nullptr || declared->dtype == DType::Unknown)
    fail("the input '{}' is not a tensor", model.name(input));
  if (declared->shape && declared->shape->size() != shape.size()) {
    fail("the input '{}' is {}, which has {} dimensions, not {}", model.name(input), to_string(*declared),
         declared->shape->size(), shape.size());
  }
  bool contradicts = false;
  for (std::size_t axis = 0; declared->shape && axis < shape.size(); ++axis) {
    const Dimension old = (*declared->shape)[axis];
    if (shape[axis] == Dimension()) shape[axis] = old;
    if (shape[axis] == old) continue;
    const bool is_named = !analysis::is_placeholder(old.name.text());
    contradicts |= old.size >= 0 || (is_named && shape[axis].name);
    if (!is_named || shape[axis].size < 0) continue;
    const std::int64_t size = sizes.emplace(old.name, shape[axis].size).first->second;
    if (size != shape[axis].size) {
      fail("the dimension '{}' cannot be both {} and, in the input '{}', {}", old.name.text(), size, model.name(input),
           shape[axis].size);
    }
  }
  model.declare_type(input, {declared->dtype, std::move(shape)});
  return contradicts;
}

/// Puts the sizes into every declared shape. If `stale`, only those of the inputs keep more than their rank.
void update_declarations(Model& model, const Sizes& sizes, bool stale) {
  for (std::size_t index = 0; index < model.value_limit(); ++index) {
    const ValueId value(index);
    const TensorType* declared = model.is_live(value) ? model.declared_type(value) : nullptr;
    if (declared == nullptr || !declared->shape) continue;
    const bool is_given =
        model.initializer(value) != nullptr || (model.is_input(value) && model.graph_of(value) == Model::main_graph());
    TensorType type = *declared;
    for (Dimension& dimension : *type.shape) {
      if (const auto size = sizes.find(dimension.name); size != sizes.end()) dimension = {size->second};
      if (stale && !is_given) dimension = {};
    }
    if (type != *declared) model.declare_type(value, type);
  }
}

void check_defaults(const Model& model) {
  for (const ValueId input : fed_inputs(model)) {
    const Tensor* tensor = model.initializer(input);
    const TensorType* type = model.declared_type(input);
    if (tensor == nullptr || type == nullptr || !type->shape || !model.is_type_redeclared(input)) continue;
    const auto admits = [](Dimension dimension, std::int64_t size) {
      return dimension.size < 0 || dimension.size == size;
    };
    if (std::ranges::equal(*type->shape, tensor->shape(), admits)) continue;
    fail("the input '{}' cannot be {}: its default has the shape [{}]", model.name(input), to_string(*type),
         fmt::join(tensor->shape(), ","));
  }
}

void check_nodes(analysis::Analysis& analysis) {
  const Model& model = analysis.model();
  for (const NodeId node : model.nodes(Model::main_graph())) {
    if (!model.output(node) || !analysis.facts(model.output(node)).invalid) continue;
    std::vector<std::string> inputs;
    for (const ValueId input : model.inputs(node)) {
      if (input) inputs.push_back(analysis.to_string(analysis.facts(input)));
    }
    fail("the model cannot run on those shapes: {} would get {}", describe(model, node), fmt::join(inputs, ", "));
  }
}

/// Inferred sizes overrule the declared ones, which a dynamic dimension may have let stand although they were stale.
void redeclare(Model& model, analysis::Analysis& analysis, ValueId value) {
  const TensorType* declared = model.declared_type(value);
  if (declared == nullptr || declared->dtype == DType::Unknown) return;
  const TensorType inferred = analysis.tensor_type(analysis.facts(value));
  if (!inferred.shape) return;
  TensorType type{declared->dtype, inferred.shape};
  if (declared->shape && declared->shape->size() == type.shape->size()) {
    for (std::size_t axis = 0; axis < type.shape->size(); ++axis) {
      const Dimension old = (*declared->shape)[axis];
      if ((*type.shape)[axis].size < 0 && old != Dimension()) (*type.shape)[axis] = old;
    }
  }
  if (type != *declared) model.declare_type(value, type);
}

void redeclare_results(Model& model, analysis::Analysis& analysis) {
  for (const GraphId graph : model.graphs()) {
    if (model.outermost(graph) != Model::main_graph()) continue;
    for (const NodeId node : model.nodes(graph)) {
      for (const ValueId output : model.outputs(node)) {
        if (output) redeclare(model, analysis, output);
      }
    }
  }
}

}  // namespace

std::size_t freeze_initializers(Model& model) {
  const Graph& graph = model.graph(Model::main_graph());
  std::vector<Port> inputs = graph.inputs;
  const std::size_t count = std::erase_if(inputs, [&](const Port& port) {
    return model.is_overridable(port.value) && model.initializer(port.value) != nullptr;
  });
  model.set_ports(Model::main_graph(), std::move(inputs), graph.outputs);
  return count;
}

void set_input_shapes(Model& model, const std::map<std::string, std::vector<Dimension>>& shapes,
                      const std::map<std::string, std::int64_t>& dims) {
  Sizes sizes = check_dims(model, dims);
  bool stale = false;
  for (const auto& [name, shape] : shapes) stale |= set_shape(model, find_input(model, name), shape, sizes);
  update_declarations(model, sizes, stale);
  check_defaults(model);
  analysis::Analysis analysis(model);
  check_nodes(analysis);
  redeclare_results(model, analysis);
}

}  // namespace regraft::passes
