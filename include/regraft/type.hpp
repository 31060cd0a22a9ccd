#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "regraft/symbol.hpp"

namespace regraft {

/// An element type, numbered as in ONNX. A number beyond these is a type of a newer ONNX, and is kept.
enum class DType : std::int32_t {
  Unknown,
  Float,
  UInt8,
  Int8,
  UInt16,
  Int16,
  Int32,
  Int64,
  String,
  Bool,
  Float16,
  Double,
  UInt32,
  UInt64,
  Complex64,
  Complex128,
  BFloat16,
  Float8E4M3FN,
  Float8E4M3FNUZ,
  Float8E5M2,
  Float8E5M2FNUZ,
  UInt4,
  Int4,
  Float4E2M1,
  Float8E8M0,
  UInt2,
  Int2,
};

/// The name in ONNX's text syntax and in rules: "float", "int64", "bfloat16".
std::string_view to_string(DType dtype);
std::optional<DType> dtype_named(std::string_view name);
/// Bits for each element; 0 for strings and for types that this release does not know.
int bit_width(DType dtype);
bool is_floating(DType dtype);
bool is_integer(DType dtype);
bool is_signed(DType dtype);
/// Whether Cast keeps every value of `from` exactly.
bool is_lossless_cast(DType from, DType to);

/// A dimension as a file declares it: a number, a name, or neither.
struct Dimension {
  std::int64_t size = -1;
  Symbol name;
  friend bool operator==(const Dimension&, const Dimension&) = default;
};

/// A declared type. Sequences, maps and optionals have neither an element type nor a shape here.
struct TensorType {
  DType dtype = DType::Unknown;
  std::optional<std::vector<Dimension>> shape;
  friend bool operator==(const TensorType&, const TensorType&) = default;
};

/// "float[N,3,?]"; "float[]" for a scalar and "float" where the rank is unknown.
std::string to_string(const TensorType& type);

}  // namespace regraft
