// The facts of one node's outputs, from those of its inputs.

#include <algorithm>
#include <utility>

#include "analysis/operators.hpp"
#include "analysis/state.hpp"

namespace regraft::analysis {
namespace {

const Op kCast("Cast"), kCastLike("CastLike"), kConstant("Constant"), kDequantizeLinear("DequantizeLinear");
const Op kDropout("Dropout");

bool same_attribute(const Attribute& a, const Attribute& b) { return a.name == b.name && a.value == b.value; }

/// Whether an attribute is cheap to copy and to compare, and means the same wherever it stands.
bool is_plain(const Attribute& attribute) {
  const auto* list = std::get_if<Shape>(&attribute.value);
  return std::holds_alternative<std::int64_t>(attribute.value) || std::holds_alternative<float>(attribute.value) ||
         std::holds_alternative<std::string>(attribute.value) ||
         (list != nullptr && std::ssize(*list) <= kMostElements);
}

/// Whether it turns stored weights of few bits into floating numbers.
bool dequantises(const Site& site) {
  if (site.op == kDequantizeLinear) return true;
  const int bits = bit_width(site.dtype(0));
  return (site.op == kCast || site.op == kCastLike) && bits <= 8 && site.dtype(0) != DType::Bool &&
         is_floating(site.outputs[0].dtype) && bit_width(site.outputs[0].dtype) > bits && !small_size(site.outputs[0]);
}

void decide_constness(Site& site) {
  if (site.op == kConstant) return;
  const auto operands =
      site.inputs.first(site.op == kCastLike ? std::min<std::size_t>(site.inputs.size(), 1) : site.inputs.size());
  const bool computable =
      std::ranges::all_of(operands, [](const Facts* input) { return input == nullptr || input->constant; }) &&
      std::ranges::none_of(site.attributes, is_set_by_caller) &&
      !draws_random_numbers(site.op, site.opset, [&] { return site.has(2) ? site.inputs[2] : nullptr; });
  const bool dequantised =
      computable &&
      (dequantises(site) || std::ranges::any_of(operands, [](const Facts* in) { return in && in->dequantised; }));
  for (Facts& output : site.outputs) {
    if (output.elements && std::ranges::all_of(*output.elements, &Dim::is_number)) {
      output.constant = true;
    } else if (computable && !output.invalid && output.dtype != DType::Unknown) {
      output.constant = true;
      output.dequantised = dequantised;
    }
  }
}

}  // namespace

bool draws_random_numbers(Op op, std::int64_t opset, const std::function<const Facts*()>& third_input) {
  if (op != kDropout) return onnx::is_random(op);
  const Facts* training = third_input();
  return opset < 7 || (training != nullptr && training->elements != Dims{0});
}

Analysis::State::OpRecord& Analysis::State::update_record(NodeId node) {
  const Op op = model.op(node);
  if (op.index() >= records.size()) records.resize(op.index() + 1);
  OpRecord& record = records[op.index()];
  if (record.opset < 0) record = {.is_standard = !onnx::schema_versions(op).empty(), .domain = op.domain(), .opset = 0};
  if (!record.is_standard) {
    record.graph = model.graph_of(node);
    return record;
  }
  if (const std::int64_t opset = model.opset(model.graph_of(node), record.domain); opset != record.opset) {
    record.opset = std::max<std::int64_t>(opset, 0);
    record.schema = onnx::find_schema(op, opset);
    record.output = nullptr;
  }
  record.graph = record.opset > 0 ? model.graph_of(node) : GraphId();  // A domain can be imported later.
  return record;
}

bool Analysis::State::repeats_attributes(NodeId node, const OpRecord& last) const {
  return std::ranges::equal(model.attributes(node), last.attributes, same_attribute);
}

FactList Analysis::State::apply(NodeId node, const FactList& inputs, std::span<const Attribute> attributes, Fetch fetch,
                                bool& inferred) {
  const OpRecord& record = record_of(node);
  const onnx::Schema& schema = *record.schema;
  Site site{model.op(node),
            record.opset,
            attributes,
            as_span(inputs),
            dims,
            std::move(fetch),
            std::vector<Facts>(model.outputs(node).size()),
            [this](Dim a, Dim b) { return fails_if_both_zero(a, b); }};
  inferred = infer_natively(site, schema);
  if (!inferred) infer_by_libonnx(site, schema);
  decide_constness(site);
  FactList outputs;
  for (Facts& output : site.outputs) outputs.push_back(intern(std::move(output)));
  return outputs;
}

FactList Analysis::State::derive(NodeId node) {
  if (record_of(node).schema == nullptr) return derive_custom(node);
  FactList outputs;
  bool inferred = false;
  if (model.has_nested_graphs(node)) {
    outputs = derive_nested(node);
  } else {
    FactList inputs;
    for (const ValueId input : model.inputs(node)) inputs.push_back(input ? &facts(input) : nullptr);
    const std::span<const Attribute> attributes = model.attributes(node);
    const std::uint32_t unknowns = dims.fresh_count();
    bool fetched = false;
    const auto fetch = [&](std::size_t slot) {
      fetched = true;
      return constant(model.input(node, slot));
    };
    outputs = apply(node, inputs, attributes, std::ref(fetch), inferred);
    // What came from the facts of the inputs alone holds for the next node with the same ones.
    if (inferred && !fetched && dims.fresh_count() == unknowns && outputs.size() == 1 &&
        std::ranges::count(inputs, nullptr) == 0 && std::ranges::all_of(attributes, is_plain)) {
      OpRecord& record = record_of(node);
      record.inputs = inputs;
      record.attributes.assign(attributes.begin(), attributes.end());
      record.output = outputs[0];
    }
  }
  for (std::size_t slot = 0; !inferred && slot < outputs.size(); ++slot) {
    if (outputs[slot]->dtype == DType::Unknown) outputs[slot] = or_declared(outputs[slot], model.output(node, slot));
  }
  return outputs;
}

FactList Analysis::State::derive_custom(NodeId node) {
  FactList outputs(model.outputs(node).size(), nothing_known);
  if (const std::optional<std::vector<Facts>> given = custom_inference ? custom_inference(node) : std::nullopt) {
    for (std::size_t slot = 0; slot < std::min(outputs.size(), given->size()); ++slot) {
      const Facts& one = (*given)[slot];
      outputs[slot] = intern({.dtype = one.dtype, .shape = one.shape, .invalid = one.invalid});
    }
  } else if (!model.functions().empty()) {
    FactList inputs;
    for (const ValueId input : model.inputs(node)) inputs.push_back(input ? &facts(input) : nullptr);
    int budget = kCallBudget;
    const auto fetch = [&](std::size_t slot) { return constant(model.input(node, slot)); };
    outputs = call(node, inputs, model.attributes(node), fetch, budget);
  }
  for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
    outputs[slot] = or_declared(outputs[slot], model.output(node, slot));
  }
  return outputs;
}

const Facts* Analysis::State::or_declared(const Facts* facts, ValueId value) {
  if (!value || facts->invalid || (facts->shape && facts->dtype != DType::Unknown) || !model.declared_type(value)) {
    return facts;
  }
  Facts filled = declared(value);
  if (facts->dtype != DType::Unknown) filled.dtype = facts->dtype;
  if (facts->shape) filled.shape = facts->shape;
  return intern(std::move(filled));
}

}  // namespace regraft::analysis
