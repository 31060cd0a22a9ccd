#include "regraft/type.hpp"

#include <algorithm>
#include <iterator>

namespace regraft {
namespace {

enum class Family : std::uint8_t { Other, Bool, Unsigned, Signed, Floating };

struct Traits {
  std::string_view name;
  int bits = 0;
  Family family = Family::Other;
  int digits = 0;         // Binary digits of magnitude that it holds exactly.
  int exponent_bits = 0;  // Only for the types that have infinities and a negative zero.
};

constexpr Traits kTraits[] = {
    {"unknown"},
    {"float", 32, Family::Floating, 24, 8},
    {"uint8", 8, Family::Unsigned, 8},
    {"int8", 8, Family::Signed, 7},
    {"uint16", 16, Family::Unsigned, 16},
    {"int16", 16, Family::Signed, 15},
    {"int32", 32, Family::Signed, 31},
    {"int64", 64, Family::Signed, 63},
    {"string"},
    {"bool", 8, Family::Bool, 1},
    {"float16", 16, Family::Floating, 11, 5},
    {"double", 64, Family::Floating, 53, 11},
    {"uint32", 32, Family::Unsigned, 32},
    {"uint64", 64, Family::Unsigned, 64},
    {"complex64", 64},
    {"complex128", 128},
    {"bfloat16", 16, Family::Floating, 8, 8},
    {"float8e4m3fn", 8, Family::Floating, 4},
    {"float8e4m3fnuz", 8, Family::Floating, 4},
    {"float8e5m2", 8, Family::Floating, 3},
    {"float8e5m2fnuz", 8, Family::Floating, 3},
    {"uint4", 4, Family::Unsigned, 4},
    {"int4", 4, Family::Signed, 3},
    {"float4e2m1", 4, Family::Floating, 2},
    {"float8e8m0", 8, Family::Floating, 1},
    {"uint2", 2, Family::Unsigned, 2},
    {"int2", 2, Family::Signed, 1},
};

const Traits& traits(DType dtype) {
  const auto index = static_cast<std::size_t>(dtype);
  return kTraits[index < std::size(kTraits) ? index : 0];
}

}  // namespace

std::string_view to_string(DType dtype) { return traits(dtype).name; }

std::optional<DType> dtype_named(std::string_view name) {
  const auto* found = std::ranges::find(std::begin(kTraits) + 1, std::end(kTraits), name, &Traits::name);
  return found == std::end(kTraits) ? std::nullopt : std::optional(static_cast<DType>(found - kTraits));
}

int bit_width(DType dtype) { return traits(dtype).bits; }

bool is_floating(DType dtype) { return traits(dtype).family == Family::Floating; }

bool is_integer(DType dtype) {
  return traits(dtype).family == Family::Signed || traits(dtype).family == Family::Unsigned;
}

bool is_signed(DType dtype) {
  return traits(dtype).family == Family::Signed || (is_floating(dtype) && dtype != DType::Float8E8M0);
}

bool is_lossless_cast(DType from, DType to) {
  if (from == to) return from != DType::Unknown;
  const Traits& source = traits(from);
  const Traits& target = traits(to);
  if (source.family == Family::Other || source.digits > target.digits) return false;
  if (!is_floating(from)) return is_integer(to) ? is_signed(to) || !is_signed(from) : target.exponent_bits != 0;
  const int exponent_needed = source.exponent_bits != 0 ? source.exponent_bits : 8;
  return target.exponent_bits >= exponent_needed;
}

std::string to_string(const TensorType& type) {
  std::string text(to_string(type.dtype));
  if (!type.shape) return text;
  text += '[';
  for (const Dimension& dim : *type.shape) {
    if (text.back() != '[') text += ',';
    text += dim.size >= 0 ? std::to_string(dim.size) : std::string(dim.name ? dim.name.text() : "?");
  }
  return text + ']';
}

}  // namespace regraft
