#pragma once

#include "engine/context.hpp"

// The defaults that ONNX states only in prose, since they depend on the node.
namespace regraft::engine {

/// Whether `computed_default` speaks for this setting.
bool has_computed_default(Op op, Symbol name);
Datum computed_default(Context& context, NodeId node, Symbol name);
bool is_reduction(Op op);

}  // namespace regraft::engine
