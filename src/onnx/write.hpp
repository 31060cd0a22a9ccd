#pragma once

#include <cstddef>
#include <cstdint>

#include "onnx/encode.hpp"
#include "regraft/model.hpp"
#include "support/wire.hpp"

namespace regraft::onnx {

/// Protobuf's parsers refuse a longer message.
inline constexpr std::size_t kLongestMessage = INT32_MAX - 16;

/// A ModelProto, which borrows from the model's tensors and sources.
wire::Writer write_model(const Model& model, const PlaceTensor& place = {});

}  // namespace regraft::onnx
