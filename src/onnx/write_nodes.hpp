#pragma once

#include <cstdint>

#include "onnx/encode.hpp"
#include "regraft/model.hpp"

namespace regraft::onnx {

/// Writes each node of a graph as a NodeProto in a field of that number.
void write_nodes(wire::Writer& out, std::uint32_t number, const Model& model, GraphId graph,
                 const AttributeEncoder& attributes);

}  // namespace regraft::onnx
