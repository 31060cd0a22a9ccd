// Writing a model to a file: which tensors go to a data file, under what name, and in what order the files appear.

#include <algorithm>
#include <optional>
#include <set>

#include "onnx/decode.hpp"
#include "onnx/libonnx.hpp"
#include "onnx/scan.hpp"
#include "onnx/text.hpp"
#include "onnx/write.hpp"
#include "regraft/io.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/overwrite.hpp"

namespace regraft {
namespace {

namespace fs = std::filesystem;
namespace proto = onnx::proto;
using onnx::kLongestMessage;

/// Smaller tensors stay in the model, where shape inference can read them.
constexpr std::size_t kSmallestExternal = 1024;
/// Ends every data file that we write. Only such a file is ever removed.
constexpr std::string_view kTrailer = "\nwritten by regraft\n";

/// The data files that an encoded model names, as far as it can be read. Nothing if it is no model.
std::set<fs::path> locations_in(std::string_view model) {
  std::set<fs::path> locations;
  try {
    onnx::scan(onnx::Message::Model, model, [&](onnx::Message kind, Source tensor) {
      if (kind != onnx::Message::Tensor || !onnx::is_external(tensor)) return;
      locations.insert(fs::path(onnx::find_entry(tensor, proto::tensor::kExternalData, "location")).lexically_normal());
    });
  } catch (const Error&) {
    return locations;
  }
  return locations;
}

bool is_model(std::string_view bytes) try {
  return !wire::find_bytes(bytes, proto::model::kGraph).empty();
} catch (const wire::Malformed&) {
  return false;
}

std::string data_name(const fs::path& model, int attempt) {
  return model.filename().string() + (attempt == 0 ? ".data" : fmt::format(".{}.data", attempt));
}

/// The data files of the model that is about to be replaced.
class EarlierData {
 public:
  explicit EarlierData(fs::path model) : model_(std::move(model)) {}

  const std::set<fs::path>& locations() {
    if (locations_) return *locations_;
    std::error_code error;
    locations_.emplace();
    if (fs::is_regular_file(model_, error)) locations_ = locations_in(MappedFile::open(model_)->bytes());
    return *locations_;
  }

  /// Those that we wrote for it. Call before it is replaced.
  std::vector<fs::path> ours() {
    std::vector<fs::path> found;
    std::error_code error;
    // Looking for the usual names first spares reading a large model that has no data file.
    const auto exists = [&](int attempt) { return fs::exists(folder() / data_name(model_, attempt), error); };
    if (!locations_ && !exists(0) && !exists(1)) return found;
    for (const fs::path& location : locations()) {
      const fs::path path = folder() / location;
      if (location.has_parent_path() || !location.native().starts_with(model_.filename().native())) continue;
      if (fs::is_regular_file(fs::symlink_status(path, error)) && MappedFile::open(path)->bytes().ends_with(kTrailer)) {
        found.push_back(path);
      }
    }
    return found;
  }

  /// Removes a data file unless some file of its folder is a link to it or a model that names it, or may be one.
  void remove_if_unused(const fs::path& data) const try {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder())) {
      if (!entry.is_regular_file() || entry.path().filename() == data.filename()) continue;
      if (fs::equivalent(entry, data)) return;
      const auto file = MappedFile::open(entry);
      const bool names_it = onnx::is_text_path(entry)
                                ? file->bytes().find(data.filename().native()) != std::string::npos
                                : locations_in(file->bytes()).contains(data.filename());
      if (names_it) return;
    }
    fs::remove(data);
  } catch (const std::runtime_error&) {
    return;
  }

 private:
  fs::path folder() const { return folder_of(model_); }

  fs::path model_;
  std::optional<std::set<fs::path>> locations_;
};

/// The data file of the model that is being written.
class DataFile {
 public:
  /// `target` is that of the model's OutputFile.
  DataFile(const fs::path& path, fs::path target, EarlierData& earlier)
      : model_path_(path), target_(std::move(target)), earlier_(earlier) {}

  onnx::Placement add(const Tensor& tensor) {
    if (target_.empty()) fail("cannot write {}: a model with external data needs a folder", model_path_.string());
    if (name_.empty()) choose_name();
    // A runtime can map a tensor that starts on a page.
    constexpr std::size_t kPage = 4096;
    const std::size_t alignment = tensor.bytes().size() >= 16 * kPage ? kPage : 64;
    contents_.raw(std::string((alignment - contents_.size() % alignment) % alignment, '\0'));
    const std::size_t offset = contents_.size();
    contents_.borrow(onnx::as_text(tensor.bytes()));
    return {name_, offset};
  }

  void clear() { contents_ = {}; }
  bool empty() const { return contents_.size() == 0; }
  fs::path path() const { return model_path_.parent_path() / name_; }

  void write() {
    contents_.raw(kTrailer);
    OutputFile file(path());
    file.take_permissions(model_path_);
    file.write(contents_.pieces());
    file.commit_as_new();
  }

 private:
  /// Neither the earlier model nor the new one, through a link or not, may ever find the wrong file under the name.
  void choose_name() {
    const auto is_taken = [&](const fs::path& beside) {
      std::error_code error;
      return fs::exists(fs::symlink_status(beside.parent_path() / name_, error));
    };
    int attempt = 0;
    do {
      name_ = data_name(model_path_, attempt++);
    } while (is_taken(model_path_) || is_taken(target_) || earlier_.locations().contains(name_));
  }

  const fs::path& model_path_;
  fs::path target_;
  EarlierData& earlier_;
  std::string name_;
  wire::Writer contents_;
};

/// Encodes the model, and gives `data` the tensors that go there.
wire::Writer encode(const Model& model, ExternalData choice, DataFile& data) {
  const auto encode_with = [&](const auto& is_external) {
    data.clear();
    return onnx::write_model(model, [&](const Tensor& tensor) {
      return is_external(tensor) ? std::optional(data.add(tensor)) : std::nullopt;
    });
  };
  const auto is_large = [](const Tensor& tensor) { return tensor.bytes().size() >= kSmallestExternal; };
  if (choice == ExternalData::Never) return onnx::write_model(model);
  if (choice == ExternalData::Auto) {
    // Each tensor stays where it was, and a new one goes with the weights.
    wire::Writer encoded = encode_with([&](const Tensor& tensor) {
      if (!tensor.storage().source.empty() || !is_large(tensor)) return tensor.storage().external;
      return model.came_with_data_file;
    });
    if (encoded.size() <= kLongestMessage) return encoded;
  }
  return encode_with(is_large);
}

void require_loadable(const wire::Writer& encoded) {
  if (encoded.size() <= kLongestMessage) return;
  fail("the model takes {} bytes, and ONNX allows 2 GB outside of external data", encoded.size());
}

}  // namespace

void save_model(const Model& model, const fs::path& path, const SaveOptions& options) {
  if (onnx::is_text_path(path)) {
    if (options.external_data == ExternalData::Always) {
      fail("cannot write {}: a model in text syntax holds all its tensors", path.string());
    }
    return write_file(path, model_to_text(model));
  }
  std::optional<OutputFile> file(path);
  refuse_to_overwrite_others(*file, {"a model", ".onnx", is_model});
  EarlierData earlier(path);
  DataFile data(path, file->target(), earlier);
  ExternalData choice = options.external_data;
  if (file->is_stream() && choice == ExternalData::Auto) choice = ExternalData::Never;
  const wire::Writer encoded = encode(model, choice, data);
  require_loadable(encoded);
  // The data goes beside the name given, where the target of a link into another folder would not find it.
  if (!data.empty() && !fs::equivalent(folder_of(path), folder_of(file->target()))) {
    file.emplace(path, OutputFile::Link::Replace);
  }
  file->write(encoded.pieces());
  const std::vector<fs::path> superseded = earlier.ours();
  if (!data.empty()) data.write();
  try {
    file->commit();
  } catch (const Error&) {
    std::error_code ignored;
    if (!data.empty()) fs::remove(data.path(), ignored);
    throw;
  }
  for (const fs::path& old_data : superseded) earlier.remove_if_unused(old_data);
}

std::string model_to_bytes(const Model& model) {
  const wire::Writer encoded = onnx::write_model(model);
  require_loadable(encoded);
  return encoded.str();
}

std::string model_to_text(const Model& model) {
  onnx::Outcome printed = onnx::libonnx().print_text(model_to_bytes(model));
  if (!printed.error.empty()) fail("cannot write the model as text: {}. Write it as .onnx instead", printed.error);
  return std::move(printed.bytes);
}

}  // namespace regraft
