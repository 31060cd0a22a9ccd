// NumPy's .npz: a zip file of .npy arrays, each a header in Python's syntax followed by the elements.

#include <miniz/miniz.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <regex>

#include "regraft/compare.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"

namespace regraft {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Header {
  DType dtype = DType::Unknown;
  bool big_endian = false;
  bool column_major = false;
  Shape shape;
};

Header parse_header(const std::string& text) {
  static const std::map<std::string, DType> types = {
      {"b1", DType::Bool},   {"i1", DType::Int8},    {"i2", DType::Int16},  {"i4", DType::Int32},
      {"i8", DType::Int64},  {"u1", DType::UInt8},   {"u2", DType::UInt16}, {"u4", DType::UInt32},
      {"u8", DType::UInt64}, {"f2", DType::Float16}, {"f4", DType::Float},  {"f8", DType::Double}};
  static const std::regex layout(R"('descr': *'([<>|=])(\w+)', *'fortran_order': *(\w+), *'shape': *\(([0-9, ]*)\))");
  static const std::regex number("[0-9]{1,18}");
  std::smatch parts;
  if (!std::regex_search(text, parts, layout)) fail("it is not a plain array of numbers");
  const auto type = types.find(parts[2]);
  if (type == types.end()) fail("its element type '{}' is not a number or bool", parts.str(2));
  Header header{type->second, parts[1] == ">", parts[3] == "True"};
  for (std::sregex_iterator size(parts[4].first, parts[4].second, number), end; size != end; ++size) {
    header.shape.push_back(std::stoll(size->str()));
  }
  return header;
}

/// Copies the elements into ONNX's layout: row-major and little-endian.
Tensor to_tensor(const Header& header, std::string_view data) {
  if (byte_count(header.dtype, header.shape) != std::ssize(data)) fail("its size does not match its shape");
  std::span<std::byte> bytes;
  Tensor tensor = Tensor::allocate(header.dtype, header.shape, bytes);
  const std::int64_t width = bit_width(header.dtype) / 8;
  for (std::int64_t stored = 0, count = tensor.size(); stored < count; ++stored) {
    std::int64_t place = header.column_major ? 0 : stored;
    for (std::int64_t axis = 0, rest = stored; header.column_major && axis < std::ssize(header.shape); ++axis) {
      place = place * header.shape[axis] + rest % header.shape[axis];
      rest /= header.shape[axis];
    }
    const std::span<std::byte> element = bytes.subspan(place * width, width);
    std::memcpy(element.data(), data.data() + stored * width, width);
    if (header.big_endian) std::ranges::reverse(element);
  }
  return tensor;
}

Tensor parse_npy(std::string_view file) {
  constexpr std::string_view kMagic = "\x93NUMPY";
  constexpr std::size_t kLengthAt = 8;
  constexpr std::size_t kLongestHeader = 4096;
  if (!file.starts_with(kMagic) || file.size() < kLengthAt + 4) fail("it is not in NumPy's format");
  const std::size_t header_at = kLengthAt + (file[kMagic.size()] == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, file.data() + kLengthAt, header_at - kLengthAt);
  if (length > kLongestHeader || length > file.size() - header_at) fail("it is not a plain array of numbers");
  return to_tensor(parse_header(std::string(file.substr(header_at, length))), file.substr(header_at + length));
}

}  // namespace

NamedTensors load_npz(const std::filesystem::path& path) {
  const std::string file = read_file(path);
  mz_zip_archive zip{};
  const auto reason = [&] { return mz_zip_get_error_string(mz_zip_get_last_error(&zip)); };
  if (!mz_zip_reader_init_mem(&zip, file.data(), file.size(), 0)) {
    fail("{}: not an .npz file ({}); write one with numpy.savez(file, NAME=array, ...)", path.string(), reason());
  }
  const std::unique_ptr<mz_zip_archive, decltype(&mz_zip_reader_end)> closer(&zip, mz_zip_reader_end);
  NamedTensors arrays;
  for (mz_uint index = 0; index < mz_zip_reader_get_num_files(&zip); ++index) {
    std::string name(mz_zip_reader_get_filename(&zip, index, nullptr, 0), '\0');
    name.resize(std::max(mz_zip_reader_get_filename(&zip, index, name.data(), name.size()), 1U) - 1);
    if (name.ends_with(".npy")) name.resize(name.size() - std::strlen(".npy"));
    std::size_t size = 0;
    const std::unique_ptr<void, decltype(&mz_free)> data(mz_zip_reader_extract_to_heap(&zip, index, &size, 0), mz_free);
    try {
      if (!data) fail("{}", reason());
      arrays.emplace_back(name, parse_npy({static_cast<const char*>(data.get()), size}));
    } catch (const Error& error) {
      fail("{}: cannot read the array '{}': {}", path.string(), name, error.what());
    }
  }
  return arrays;
}

}  // namespace regraft
