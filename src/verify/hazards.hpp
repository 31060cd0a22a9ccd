#pragma once

#include <map>
#include <optional>
#include <string>

#include "regraft/model.hpp"

namespace regraft::verify {

/// The model with those shapes as the declared ones of its inputs.
Model with_fixed_shapes(Model model, const std::map<ValueId, Shape>& shapes);

/// Why ONNX Runtime is no judge of a model with fixed shapes, or nothing: it would crash, hang or read stray memory.
std::optional<std::string> find_hazard(const Model& model);
/// The one kind of hazard that is ONNX Runtime's fault alone, and so is no fault of a rule that brings it about.
bool has_empty_hazard(const Model& model);
/// Whether it has an operator with which ONNX Runtime 1.24 misorders integers that do not fit 32 bits.
bool orders_int64(const Model& model);

}  // namespace regraft::verify
