#include "engine/declared.hpp"

#include <algorithm>

#include "engine/convert.hpp"
#include "engine/evaluate.hpp"
#include "engine/settings.hpp"

namespace regraft::engine {
namespace {

using program::OperatorDeclaration;

std::span<Datum> bind_arguments(Context& context, const OperatorDeclaration& declared, NodeId node) {
  const std::span<Datum> variables = context.allocate(declared.slot_count);
  std::size_t slot = 0;
  for (const OperatorDeclaration::Input& input : declared.inputs) {
    const std::span<const ValueId> inputs = context.model.inputs(node);
    variables[slot] = input.arity == onnx::Arity::Variadic
                          ? context.list(inputs.subspan(std::min(slot, inputs.size())), value_or_none)
                          : value_or_none(context.model.input(node, slot));
    ++slot;
  }
  for (const OperatorDeclaration::Attribute& attribute : declared.attributes) {
    variables[slot++] = read_setting(context, node, attribute.name);
  }
  return variables;
}

analysis::Facts result_facts(Context& context, OperatorDeclaration::Result result, std::span<Datum> variables) {
  analysis::Facts facts{.dtype = to_dtype(evaluate(context, result.dtype, variables)).value_or(DType::Unknown)};
  const Datum shape = result.shape ? evaluate(context, result.shape, variables) : None{};
  if (!shape.is<List>()) return facts;
  facts.shape.emplace();
  for (const Datum& item : shape.as<List>()->items()) {
    const std::optional<analysis::Dim> dim = to_dim(item);
    const bool is_size = dim && (!dim->is_number() || dim->number() >= 0);
    facts.shape->push_back(is_size ? *dim : context.analysis.dims().fresh_size());
  }
  return facts;
}

}  // namespace

std::optional<std::vector<analysis::Facts>> infer_declared(Model& model, analysis::Analysis& analysis,
                                                           const Units& units, NodeId node) {
  for (const auto& unit : units) {
    const OperatorDeclaration* declared = unit->declaration(model.op(node));
    if (declared == nullptr || declared->results.empty()) continue;
    Context context(model, analysis);  // Its own, since an attempt may be under way.
    context.begin(*unit, declared->op.name(), model.graph_of(node));
    const std::span<Datum> variables = bind_arguments(context, *declared, node);
    std::vector<analysis::Facts> outputs(model.outputs(node).size());
    for (std::size_t i = 0; i < std::min(outputs.size(), declared->results.size()); ++i) {
      outputs[i] = result_facts(context, declared->results[i], variables);
    }
    return outputs;
  }
  return std::nullopt;
}

}  // namespace regraft::engine
