// Opening a model, and saying what is wrong with a file that is not one.

#include <algorithm>

#include "onnx/read.hpp"
#include "onnx/text.hpp"
#include "regraft/io.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/wire.hpp"

namespace regraft {
namespace {

namespace fs = std::filesystem;
using Origin = onnx::TensorDecoder::Origin;

/// What a file is, if it is a kind that gets mistaken for a model.
std::optional<std::string_view> recognise(std::string_view bytes) {
  struct Signature {
    std::size_t offset;
    std::string_view magic, verdict;
  };
  static constexpr Signature kSignatures[] = {
      {0, "PK\3\4",
       "a zip archive, such as a PyTorch checkpoint or a Keras model, and not an ONNX model: export it to ONNX"},
      {0, "\x80\2", "a Python pickle, such as a PyTorch checkpoint, and not an ONNX model: export it to ONNX"},
      {0, "\x80\4", "a Python pickle, such as a PyTorch checkpoint, and not an ONNX model: export it to ONNX"},
      {0, "\x80\5", "a Python pickle, such as a PyTorch checkpoint, and not an ONNX model: export it to ONNX"},
      {8, "{\"", "a safetensors file, which has weights but no graph, and not an ONNX model"},
      {0, "GGUF", "a GGUF file and not an ONNX model"},
      {0, "\x89HDF", "an HDF5 file, such as a Keras model, and not an ONNX model: export it to ONNX"},
      {4, "TFL3", "a TensorFlow Lite model and not an ONNX model"},
      {4, "ORTM", "in ONNX Runtime's own .ort format: use the .onnx model that it was made from"},
      {0, "\x1f\x8b", "compressed with gzip: unpack it first"},
      {0, "<!", "a web page and not an ONNX model: the download went wrong"},
      {0, "<html", "a web page and not an ONNX model: the download went wrong"},
  };
  if (bytes.empty()) return "empty";
  if (onnx::is_git_lfs_pointer(bytes)) return "a Git LFS pointer and not the model: run `git lfs pull`";
  for (const Signature& signature : kSignatures) {
    if (bytes.substr(std::min(signature.offset, bytes.size())).starts_with(signature.magic)) return signature.verdict;
  }
  return std::nullopt;
}

bool looks_like_text(std::string_view bytes) {
  return std::ranges::all_of(bytes.substr(0, 256),
                             [](unsigned char c) { return c >= ' ' || (c >= '\t' && c <= '\r'); });
}

Model read_binary(std::string_view bytes, const std::shared_ptr<const void>& owner, std::string_view name,
                  Origin origin) {
  try {
    return onnx::read_model(bytes, owner, std::move(origin));
  } catch (const wire::Malformed& fault) {
    if (const auto verdict = recognise(bytes)) fail("{} is {}", name, *verdict);
    if (looks_like_text(bytes))
      fail("{} is text and not a binary ONNX model; for ONNX text syntax, name it *.onnxtxt", name);
    constexpr char kIrVersionTag = onnx::proto::model::kIrVersion << 3;
    fail("{} is {}: {}", name, bytes.starts_with(kIrVersionTag) ? "truncated or damaged" : "not an ONNX model",
         fault.what());
  } catch (const Error& fault) {
    fail("{}: {}", name, fault.what());
  }
}

}  // namespace

Model load_model(const fs::path& path) {
  const std::shared_ptr<const MappedFile> file = MappedFile::open(path);
  std::error_code error;
  Origin origin{folder_of(path), fs::canonical(path, error).parent_path()};
  if (!onnx::is_text_path(path)) return read_binary(file->bytes(), file, path.string(), std::move(origin));
  try {
    return onnx::read_text(file->bytes(), path.string(), std::move(origin));
  } catch (const Error&) {
    if (const auto verdict = recognise(file->bytes())) fail("{} is {}", path.string(), *verdict);
    throw;
  }
}

Model model_from_bytes(std::string bytes, const fs::path& folder) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return read_binary(*owner, owner, "the model", {folder});
}

Model model_from_text(std::string_view text, std::string_view file_name) {
  return onnx::read_text(text, file_name, {});
}

std::string_view metadata(const Model& model, NodeId node, std::string_view key) {
  return onnx::find_entry(model.label(node).source, onnx::proto::node::kMetadata, key);
}

}  // namespace regraft
