#pragma once

#include <vector>

#include "regraft/model.hpp"

namespace regraft::onnx {

/// The values of nested graphs that cannot be written under their names: each hides an outer value that is read
/// inside, or takes the name of a visible one where ONNX forbids it. A Model links values by id, so edits allow both.
std::vector<ValueId> clashing_values(const Model& model);

}  // namespace regraft::onnx
