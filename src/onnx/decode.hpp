#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "onnx/proto.hpp"
#include "regraft/attribute.hpp"
#include "regraft/error.hpp"

// The leaves of a model, from their messages: types, attributes and tensors.
namespace regraft::onnx {

/// A fault that concerns one named value, by which it can be placed in a model's text.
class NameError : public Error {
 public:
  enum class Place : std::uint8_t { Use, Definition };
  NameError(const std::string& message, std::string_view name, Place place)
      : Error(message), name(name), place(place) {}

  std::string name;
  Place place;
};

TensorType decode_type(Source type);

struct AttributeContents {
  std::string_view name;
  proto::attribute::Type type = proto::attribute::Type::Undefined;
  std::optional<AttributeValue> value;  ///< If it is a reference, or made of numbers or strings.
};
AttributeContents decode_attribute(Source attribute);

/// Makes tensors that point into a model's bytes, or into its data files.
class TensorDecoder {
 public:
  struct Origin {
    std::filesystem::path folder;       ///< What locations are relative to. If empty, external data is refused.
    std::filesystem::path real_folder;  ///< Where the model really is, if it was reached by a symbolic link.
  };

  TensorDecoder(std::shared_ptr<const void> model_bytes, Origin origin)
      : model_bytes_(std::move(model_bytes)), origin_(std::move(origin)) {}

  /// Throws NameError unless the data is what the type and shape need. `holder` names a nameless tensor's value.
  Tensor decode(Source tensor, std::string_view holder = {});
  bool has_opened_a_file() const { return !files_.empty(); }

 private:
  struct DataFile {
    std::string_view bytes;
    std::shared_ptr<const void> owner;  // Of the model's bytes too.
  };

  void read_external(Tensor::Storage& storage, std::size_t needed);
  const DataFile& open(std::string_view location);

  std::shared_ptr<const void> model_bytes_;
  Origin origin_;
  std::unordered_map<std::string_view, DataFile> files_;
};

bool is_external(Source tensor);
/// The value of a key among the StringStringEntry fields of that number, or empty.
std::string_view find_entry(Source message, std::uint32_t number, std::string_view key);
bool is_git_lfs_pointer(std::string_view bytes);

}  // namespace regraft::onnx
