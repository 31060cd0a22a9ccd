#pragma once

#include <memory>
#include <string_view>

#include "onnx/decode.hpp"
#include "regraft/model.hpp"

namespace regraft::onnx {

/// A ModelProto as a Model that points into `bytes`, which `owner` keeps alive. Throws wire::Malformed if the bytes
/// are no such message, and Error with a clause that names the cause if they are not a well-formed model.
Model read_model(std::string_view bytes, const std::shared_ptr<const void>& owner, TensorDecoder::Origin origin);

}  // namespace regraft::onnx
