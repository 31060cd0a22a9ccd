#pragma once

#include <vector>

#include "onnx/scope.hpp"
#include "regraft/model.hpp"

// Finds the values that parts which pass through as bytes refer to by name, and appends them to `held`.
namespace regraft::onnx {

/// The scales and zero points of a quantization annotation, which no node need read.
void hold_parameters(Scope& scope, Source annotation, std::vector<ValueId>& held);

/// What training graphs read of the main graph. The initializers that they assign to stop being constants.
void hold_for_training(Model& model, Scope& scope, Source training, std::vector<ValueId>& held);

}  // namespace regraft::onnx
