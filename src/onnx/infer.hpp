#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "onnx/schema.hpp"
#include "regraft/model.hpp"

// The calls that need libonnx itself, which is loaded on first use.
namespace regraft::onnx {

struct InferenceInput {
  bool present = true;
  TensorType type;
  Tensor value;  ///< If it is a small constant.
};

/// libonnx's inference for one node without nested graphs. Nothing if it finds the node invalid.
std::optional<std::vector<TensorType>> infer_node(const Schema& schema, std::span<const Attribute> attributes,
                                                  std::span<const InferenceInput> inputs, std::size_t output_count);

/// What ONNX's full checker objects to, or nothing.
std::optional<std::string> check_model(const Model& model);

}  // namespace regraft::onnx
