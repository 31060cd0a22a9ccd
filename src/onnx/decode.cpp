#include "onnx/decode.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/wire.hpp"

namespace regraft::onnx {
namespace {

namespace fs = std::filesystem;
using wire::Field;
using wire::Fields;

Dimension decode_dimension(Source message) {
  Dimension dimension;
  for (const Field& field : Fields(message)) {
    if (field.number == proto::dim::kValue) dimension = {.size = std::max<std::int64_t>(field.integer(), -1)};
    if (field.number == proto::dim::kParam) dimension = {.name = Symbol(field.bytes())};
  }
  return dimension;
}

std::span<const std::byte> as_bytes(std::string_view text) { return std::as_bytes(std::span(text)); }

template <class A, class B>
std::shared_ptr<const void> own_both(A first, B second) {
  return std::make_shared<const std::pair<A, B>>(std::move(first), std::move(second));
}

void require_size(std::size_t held, std::size_t needed, std::string_view unit) {
  if (held == needed) return;
  fail("is {} than its shape: it holds {} {} and needs {}", held < needed ? "shorter" : "longer", held, unit, needed);
}

/// The typed field of a tensor that has no raw_data.
std::uint32_t typed_field(DType dtype) {
  switch (dtype) {
    case DType::Float:
    case DType::Complex64: return proto::tensor::kFloatData;
    case DType::Double:
    case DType::Complex128: return proto::tensor::kDoubleData;
    case DType::Int64: return proto::tensor::kInt64Data;
    case DType::UInt32:
    case DType::UInt64: return proto::tensor::kUInt64Data;
    default: return proto::tensor::kInt32Data;
  }
}

std::span<std::byte> allocate_elements(Tensor::Storage& storage) {
  std::span<std::byte> bytes;
  storage.owner = own_both(Tensor::allocate(storage.dtype, storage.shape, bytes), std::move(storage.owner));
  storage.bytes = bytes;
  return bytes;
}

template <class Real>
void read_reals(Tensor::Storage& storage, std::size_t needed) {
  const std::uint32_t number = typed_field(storage.dtype);
  std::size_t held = 0;
  for (const Field& field : Fields(storage.source)) {
    if (field.number != number) continue;
    storage.bytes = as_bytes(field.reals<Real>());
    held += storage.bytes.size();
  }
  require_size(held / sizeof(Real), needed / sizeof(Real), "numbers");
  if (storage.bytes.size() == needed) return;  // One packed run is laid out as raw_data is.
  auto out = allocate_elements(storage).begin();
  for (const Field& field : Fields(storage.source)) {
    if (field.number == number) out = std::ranges::copy(as_bytes(field.reals<Real>()), out).out;
  }
}

/// Each integer holds the bits of one element, or one byte of elements that are narrower than that.
void read_integers(Tensor::Storage& storage, std::size_t needed) {
  const auto each_integer = [&, number = typed_field(storage.dtype)](auto visit) {
    for (const Field& field : Fields(storage.source)) {
      if (field.number == number) field.each_integer(visit);
    }
  };
  const std::size_t width = std::max(bit_width(storage.dtype) / 8, 1);
  std::size_t held = 0;
  each_integer([&](std::int64_t /*element*/) { ++held; });
  require_size(held, needed / width, "numbers");
  std::byte* out = allocate_elements(storage).data();
  each_integer([&](std::int64_t element) {
    if (storage.dtype == DType::Bool) element = element != 0 ? 1 : 0;
    std::memcpy(std::exchange(out, out + width), &element, width);
  });
}

void read_typed(Tensor::Storage& storage, std::size_t needed) {
  switch (typed_field(storage.dtype)) {
    case proto::tensor::kFloatData: return read_reals<float>(storage, needed);
    case proto::tensor::kDoubleData: return read_reals<double>(storage, needed);
    default: return read_integers(storage, needed);
  }
}

std::size_t external_number(Source tensor, std::string_view key) {
  const std::string_view text = find_entry(tensor, proto::tensor::kExternalData, key);
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (!text.empty() && (error != std::errc() || end != text.end()))
    fail("has the {} '{}', which is no size", key, text);
  return number;
}

bool lies_within(const fs::path& real_path, const fs::path& folder) {
  std::error_code error;
  const fs::path relative = real_path.lexically_relative(fs::canonical(folder, error));
  return !error && !relative.empty() && *relative.begin() != "..";
}

}  // namespace

TensorType decode_type(Source type) {
  TensorType decoded;
  for (const Field& field : Fields(wire::find_bytes(type, proto::type::kTensor))) {
    if (field.number == proto::tensor_type::kElementType) decoded.dtype = static_cast<DType>(field.integer());
    if (field.number != proto::tensor_type::kShape) continue;
    if (!decoded.shape) decoded.shape.emplace().reserve(std::min<std::size_t>(field.bytes().size() / 4, 8));
    for (const Field& dim : Fields(field.bytes())) {
      if (dim.number == proto::shape::kDim) decoded.shape->push_back(decode_dimension(dim.bytes()));
    }
  }
  return decoded;
}

AttributeContents decode_attribute(Source attribute) {
  using namespace proto::attribute;
  AttributeContents contents;
  Type held = Type::Undefined;
  std::int64_t integer = 0;
  float real = 0;
  std::string_view text;
  std::string_view reference;
  std::vector<std::int64_t> integers;
  std::vector<float> reals;
  std::vector<std::string> texts;
  for (const Field& field : Fields(attribute)) {
    switch (field.number) {
      case kName: contents.name = field.bytes(); break;
      case kType: contents.type = static_cast<Type>(field.integer()); break;
      case kReference: reference = field.bytes(); break;
      case kInt: integer = field.integer(); break;
      case kFloat: real = field.real32(); break;
      case kString: text = field.bytes(); break;
      case kInts: field.append_to(integers); break;
      case kFloats: field.append_to(reals); break;
      case kStrings: texts.emplace_back(field.bytes()); break;
      default: break;
    }
    if (field.number >= kFloat && field.number <= kGraphs) held = static_cast<Type>(field.number - 1);
  }
  if (contents.type == Type::Undefined) contents.type = held;  // The first version of the format had no such field.
  switch (contents.type) {
    case Type::Int: contents.value = integer; break;
    case Type::Float: contents.value = real; break;
    case Type::String: contents.value = std::string(text); break;
    case Type::Ints: contents.value = std::move(integers); break;
    case Type::Floats: contents.value = std::move(reals); break;
    case Type::Strings: contents.value = std::move(texts); break;
    default: break;
  }
  if (!reference.empty()) contents.value = AttributeReference{Symbol(reference)};
  return contents;
}

Tensor TensorDecoder::decode(Source tensor, std::string_view holder) {
  using namespace proto::tensor;
  Tensor::Storage storage{.owner = model_bytes_, .source = tensor};
  bool has_raw_data = false;
  std::string_view name;
  for (const Field& field : Fields(tensor)) {
    switch (field.number) {
      case kDims: field.append_to(storage.shape); break;
      case kDataType: storage.dtype = static_cast<DType>(field.integer()); break;
      case kName: name = field.bytes(); break;
      case kStringData: storage.strings.emplace_back(field.bytes()); break;
      case kDataLocation: storage.external = field.integer() == kExternal; break;
      case kRawData: storage.bytes = as_bytes(field.bytes()), has_raw_data = true; break;
      default: break;
    }
  }
  try {
    const std::optional<std::int64_t> needed = byte_count(storage.dtype, storage.shape);
    if (!needed) fail("has a negative dimension or too many elements");
    const bool is_sized = bit_width(storage.dtype) != 0;
    if (storage.dtype == DType::String) {
      if (storage.external || !storage.bytes.empty()) fail("holds strings as raw bytes, which ONNX does not allow");
      require_size(storage.strings.size(), element_count(storage.shape).value_or(0), "strings");
    } else if (storage.external) {
      read_external(storage, *needed);
    } else if (is_sized && !has_raw_data) {
      read_typed(storage, *needed);
    }
    if (is_sized) require_size(storage.bytes.size(), *needed, "bytes");
  } catch (const wire::Malformed&) {
    throw;
  } catch (const Error& error) {
    if (!holder.empty()) name = holder;
    throw NameError(fmt::format("the tensor '{}' ({}[{}]) {}", name, to_string(storage.dtype),
                                fmt::join(storage.shape, ","), error.what()),
                    name, NameError::Place::Definition);
  }
  return Tensor(std::move(storage));
}

void TensorDecoder::read_external(Tensor::Storage& storage, std::size_t needed) {
  const std::string_view location = find_entry(storage.source, proto::tensor::kExternalData, "location");
  const DataFile& file = open(location);
  const std::size_t size = file.bytes.size();
  const std::size_t offset = external_number(storage.source, "offset");
  std::size_t length = external_number(storage.source, "length");
  if (length == 0) length = bit_width(storage.dtype) != 0 ? needed : size - std::min(offset, size);
  if (offset > size || length > size - offset) {
    fail("needs {} bytes from offset {} of the data file {}, which has only {}: it is truncated, or another model's",
         length, offset, (origin_.folder / location).string(), size);
  }
  storage.bytes = as_bytes(file.bytes.substr(offset, length));
  storage.owner = file.owner;
}

const TensorDecoder::DataFile& TensorDecoder::open(std::string_view location) {
  if (const auto found = files_.find(location); found != files_.end()) return found->second;
  if (location.empty() || location.find('\0') != std::string_view::npos) fail("is external, but names no data file");
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.is_absolute()) fail("lies at '{}', an absolute path: data must be in the model's folder", location);
  if (*relative.begin() == "..") fail("lies at '{}', which is outside the model's folder", location);
  if (origin_.folder.empty()) fail("lies in the external data file '{}', but the model came with no folder", location);

  const fs::path path = origin_.folder / location;
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  if (error) fail("lies in the data file {}, which is missing: {}", path.string(), error.message());
  if (!lies_within(real, origin_.folder) && !lies_within(real, origin_.real_folder)) {
    fail("lies in {}, a link to {}, which is outside the model's folder", path.string(), real.string());
  }
  if (!fs::is_regular_file(real, error)) fail("lies in {}, which is not a regular file", path.string());
  std::shared_ptr<const MappedFile> file;
  try {
    file = MappedFile::open(path);
  } catch (const Error& cause) {
    fail("is external: {}", cause.what());
  }
  if (is_git_lfs_pointer(file->bytes())) {
    fail("lies in {}, which is a Git LFS pointer and not the data: run `git lfs pull`", path.string());
  }
  return files_[location] = {file->bytes(), own_both(file, model_bytes_)};
}

bool is_external(Source tensor) {
  return wire::find_integer(tensor, proto::tensor::kDataLocation) == proto::tensor::kExternal;
}

std::string_view find_entry(Source message, std::uint32_t number, std::string_view key) {
  std::string_view value;
  for (const Field& field : Fields(message)) {
    if (field.number != number || wire::find_bytes(field.bytes(), proto::entry::kKey) != key) continue;
    value = wire::find_bytes(field.bytes(), proto::entry::kValue);
  }
  return value;
}

bool is_git_lfs_pointer(std::string_view bytes) { return bytes.starts_with("version https://git-lfs"); }

}  // namespace regraft::onnx
