#include "onnx/infer.hpp"

#include <algorithm>

#include "onnx/decode.hpp"
#include "onnx/libonnx.hpp"
#include "onnx/write.hpp"

namespace regraft::onnx {
namespace {

std::string encode_node(Op op, std::span<const Attribute> attributes, std::span<const InferenceInput> inputs,
                        std::size_t output_count) {
  using namespace proto::node;
  wire::Writer node;
  for (const InferenceInput& input : inputs) node.bytes(kInput, input.present ? "input" : "");
  for (std::size_t slot = 0; slot < output_count; ++slot) node.bytes(kOutput, "output");
  node.bytes(kOpType, op.name());
  node.bytes(kDomain, op.domain().text());
  const AttributeEncoder encoder{.write_graph = [](GraphId) {}};
  for (const Attribute& attribute : attributes) node.message(kAttribute, [&] { encoder.encode(node, op, attribute); });
  return node.str();
}

InferenceRequest::Input encode_input(const InferenceInput& input) {
  wire::Writer type;
  wire::Writer value;
  if (input.present) encode_type(type, input.type);
  if (input.value) encode_tensor(value, input.value, std::nullopt, {});
  return {type.str(), value.str()};
}

/// Invalid nodes on which libonnx reads out of bounds or divides by zero, where it should object.
bool crashes_libonnx(Op op, std::span<const Attribute> attributes, std::span<const InferenceInput> inputs) {
  const Tensor second = inputs.size() > 1 ? inputs[1].value : Tensor();
  if (op.name() == "OneHot") return second && second.size() != 1;
  if (op.name() == "SplitToSequence") {
    return second && second.shape().empty() && is_arithmetic(second.dtype()) && second.integer_at(0) <= 0;
  }
  return op.name() == "GatherND" && std::ranges::any_of(attributes, [](const Attribute& batch_dims) {
           const auto* count = std::get_if<std::int64_t>(&batch_dims.value);
           return count != nullptr && *count < 0;
         });
}

}  // namespace

std::optional<std::vector<TensorType>> infer_node(const Schema& schema, std::span<const Attribute> attributes,
                                                  std::span<const InferenceInput> inputs, std::size_t output_count) {
  const auto is_reference = [](const Attribute& one) { return std::holds_alternative<AttributeReference>(one.value); };
  if (std::ranges::any_of(attributes, is_reference)) return std::vector<TensorType>(output_count);
  if (crashes_libonnx(schema.op, attributes, inputs)) return std::nullopt;
  InferenceRequest request{encode_node(schema.op, attributes, inputs, output_count), schema.since};
  std::ranges::transform(inputs, std::back_inserter(request.inputs), encode_input);
  const Outcome outcome = libonnx().infer(request);
  if (!outcome.error.empty()) return std::nullopt;
  std::vector<TensorType> types;
  for (const wire::Field& field : wire::Fields(outcome.bytes)) types.push_back(decode_type(field.bytes()));
  return types;
}

std::optional<std::string> check_model(const Model& model) {
  // The checker takes a location that starts with '#' on trust, so the weights need not be copied.
  constexpr std::size_t kLargestCopied = std::size_t{64} << 10;
  const wire::Writer encoded = write_model(model, [](const Tensor& tensor) {
    return tensor.bytes().size() > kLargestCopied ? std::optional(Placement{"#weights"}) : std::nullopt;
  });
  Outcome outcome = libonnx().check(encoded.str());
  return outcome.error.empty() ? std::nullopt : std::optional(std::move(outcome.error));
}

}  // namespace regraft::onnx
