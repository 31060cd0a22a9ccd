#include "analysis/evaluate.hpp"

#include <algorithm>
#include <ranges>
#include <string>
#include <utility>

#include "analysis/operators.hpp"
#include "regraft/error.hpp"
#include "runtime/session.hpp"

namespace regraft::analysis {
namespace {

std::int64_t byte_limit(const Computation& computation) {
  std::int64_t limit = computation.byte_limit;
  for (const Tensor& input : computation.inputs) {
    if (input) limit = std::max<std::int64_t>(limit, std::ssize(input.bytes()));
  }
  return limit;
}

bool is_too_large(const Facts& output, std::int64_t limit) {
  const std::optional<Shape> shape = as_numbers(output.shape);
  const DType like = bit_width(output.dtype) == 0 ? DType::Complex128 : output.dtype;  // A string takes at least that.
  return shape && byte_count(like, *shape).value_or(INT64_MAX) > limit;
}

bool fits(const Tensor& tensor, const Facts& facts) {
  const auto can_be = [](Dim dim, std::int64_t size) { return !dim.is_number() || dim == size; };
  return (facts.dtype == DType::Unknown || facts.dtype == tensor.dtype()) &&
         (!facts.shape || std::ranges::equal(*facts.shape, tensor.shape(), can_be));
}

bool needs_64_bits(const Tensor& tensor) {
  if (!tensor || tensor.dtype() != DType::Int64) return false;
  return std::ranges::any_of(std::views::iota(std::int64_t{0}, tensor.size()),
                             [&](std::int64_t i) { return !std::in_range<std::int32_t>(tensor.integer_at(i)); });
}

}  // namespace

std::optional<std::vector<Tensor>> evaluate(const Computation& computation) {
  const onnx::Schema* schema = onnx::find_schema(computation.op, computation.opset);
  if (schema == nullptr) return std::nullopt;
  std::vector<Facts> outlines(computation.inputs.size());
  std::vector<const Facts*> inputs(outlines.size());
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    if (computation.inputs[slot]) inputs[slot] = &(outlines[slot] = outline_of(computation.inputs[slot]));
  }
  DimAlgebra dims;
  Site site{computation.op,
            computation.opset,
            computation.attributes,
            inputs,
            dims,
            [&](std::size_t slot) { return computation.inputs[slot]; },
            std::vector<Facts>(computation.output_count)};
  infer_natively(site, *schema);
  const std::int64_t limit = byte_limit(computation);
  if (std::ranges::any_of(site.outputs, [&](const Facts& out) { return out.invalid || is_too_large(out, limit); })) {
    return std::nullopt;
  }
  const Kernel* kernel = find_kernel(computation.op, computation.opset);
  if (kernel != nullptr &&
      std::ranges::all_of(site.outputs, [](const Facts& out) { return !!as_numbers(out.shape); })) {
    try {
      if (std::vector<Tensor> outputs = kernel->run(site, computation.inputs); !outputs.empty()) return outputs;
    } catch (const Invalid&) {
      return std::nullopt;
    }
  }
  // On empty data, ONNX Runtime's TopK divides by zero and its reductions ignore their axes.
  if (!inputs.empty() && computation.inputs[0] && computation.inputs[0].size() == 0) return std::nullopt;
  // Its Clip, Relu, Sign and ReduceMin misorder such integers, and its Pow rounds them.
  const auto is_risky = [&](const Tensor& tensor) { return !only_moves_data(computation.op) && needs_64_bits(tensor); };
  if (std::ranges::any_of(computation.inputs, is_risky)) return std::nullopt;
  std::optional<std::vector<Tensor>> outputs = evaluate_in_runtime(computation);
  const auto is_acceptable = [&](const Tensor& output, const Facts& expected) {
    return std::ssize(output.bytes()) <= limit && fits(output, expected) && !is_risky(output);
  };
  return outputs && std::ranges::equal(*outputs, site.outputs, is_acceptable) ? std::move(outputs) : std::nullopt;
}

std::optional<std::vector<Tensor>> evaluate_in_runtime(const Computation& computation) {
  const auto needs_model = [](const Attribute& attribute) {
    return std::holds_alternative<GraphId>(attribute.value) ||
           std::holds_alternative<AttributeReference>(attribute.value) ||
           std::holds_alternative<std::vector<GraphId>>(attribute.value);
  };
  if (std::ranges::any_of(computation.attributes, needs_model)) return std::nullopt;
  try {
    Model model;
    const GraphId graph = Model::main_graph();
    model.import_opset(graph, computation.op.domain(), computation.opset);
    runtime::Feed feed;
    std::vector<ValueId> inputs;
    for (const Tensor& tensor : computation.inputs) {
      inputs.emplace_back();
      if (!tensor) continue;
      // With no shapes declared, ONNX Runtime skips its shape inference, which some nodes crash.
      feed.emplace_back("input" + std::to_string(inputs.size()), tensor);
      inputs.back() = model.add_input(graph, model.keep(feed.back().first), {.dtype = tensor.dtype()});
    }
    const NodeId node =
        model.add_node(graph, {}, computation.op, inputs,
                       {computation.attributes.begin(), computation.attributes.end()}, computation.output_count);
    for (std::size_t slot = 0; slot < computation.output_count; ++slot)
      model.add_output(graph, model.output(node, slot));
    return runtime::Session(model).run(feed);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace regraft::analysis
