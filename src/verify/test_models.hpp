#pragma once

#include <span>

#include "engine/library.hpp"
#include "regraft/model.hpp"

namespace regraft::verify {

/// The model whose ONNX text is at `place` in a rule file. Without a header of its own it imports `opsets`, or by
/// default a recent standard opset and the unit's domains. Throws Error with the fault's place in the rule file.
Model read_test_model(const engine::Unit& unit, program::Location place, std::span<const OpsetImport> opsets = {});

}  // namespace regraft::verify
