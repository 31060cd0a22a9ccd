#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "regraft/model.hpp"

namespace regraft {

/// Reads a binary model with any external data, or ONNX text syntax if the name ends in ".onnxtxt". Weights stay in
/// the mapped files. Throws Error, naming the file and the cause, for anything that is not a well-formed model.
Model load_model(const std::filesystem::path& path);
/// The same from a serialised ModelProto. External data is looked for in `folder`, and refused without one.
Model model_from_bytes(std::string bytes, const std::filesystem::path& folder = {});
Model model_from_text(std::string_view text, std::string_view file_name = "<text>");

enum class ExternalData : std::uint8_t {
  Auto,  ///< If the model was read with external data, or would pass protobuf's limit of 2 GB.
  Always,
  Never,
};

struct SaveOptions {
  ExternalData external_data = ExternalData::Auto;
};

/// Writes binary, or text syntax if the name ends in ".onnxtxt". The file appears only when it is complete, and a
/// failure leaves every existing file as it was. The same model gives the same bytes.
void save_model(const Model& model, const std::filesystem::path& path, const SaveOptions& options = {});
std::string model_to_bytes(const Model& model);  ///< A serialised ModelProto that holds all its tensors.
std::string model_to_text(const Model& model);

/// The value of one of the node's metadata_props, or empty.
std::string_view metadata(const Model& model, NodeId node, std::string_view key);

}  // namespace regraft
