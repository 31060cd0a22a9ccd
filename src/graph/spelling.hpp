#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "regraft/symbol.hpp"
#include "regraft/tensor.hpp"
#include "regraft/type.hpp"

// Between the forms in which types and operators are held, declared and written.
namespace regraft {

inline TensorType fixed_type(DType dtype, const Shape& shape) {
  TensorType type{dtype, std::vector<Dimension>()};
  for (const std::int64_t size : shape) type.shape->push_back({.size = size});
  return type;
}

inline TensorType type_of(const Tensor& tensor) { return fixed_type(tensor.dtype(), tensor.shape()); }

/// "float[2,3]".
inline std::string show_type(const Tensor& tensor) { return to_string(type_of(tensor)); }

/// The inverse of `to_string`. An operator's own name has no dot.
inline Op parse_op(std::string_view text) {
  const std::size_t dot = text.rfind('.');
  return dot == std::string_view::npos ? Op(text) : Op(text.substr(0, dot), text.substr(dot + 1));
}

}  // namespace regraft
