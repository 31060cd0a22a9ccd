#pragma once

#include <filesystem>
#include <string_view>

#include "onnx/decode.hpp"
#include "regraft/model.hpp"

namespace regraft::onnx {

bool is_text_path(const std::filesystem::path& path);

/// A model from ONNX text syntax. Throws Error with a diagnostic.
Model read_text(std::string_view text, std::string_view file_name, TensorDecoder::Origin origin);

}  // namespace regraft::onnx
