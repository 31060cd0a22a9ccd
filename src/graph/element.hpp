#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <type_traits>

#include "regraft/type.hpp"

namespace regraft {

/// ONNX stores a bool in one byte, and a file can hold any byte there.
struct Boolean {
  std::uint8_t byte = 0;
  Boolean() = default;
  template <class Number>
  explicit Boolean(Number number) : byte(number != Number(0)) {}
  template <class Number>
  explicit operator Number() const {
    return Number(byte != 0);
  }
};

/// Calls `visit(std::type_identity<T>())` with the C++ type of an element type that `is_arithmetic`.
template <class Visitor>
auto visit_element_type(DType dtype, Visitor&& visit) {
  switch (dtype) {
    case DType::Float: return visit(std::type_identity<float>());
    case DType::Double: return visit(std::type_identity<double>());
    case DType::Float16: return visit(std::type_identity<Eigen::half>());
    case DType::BFloat16: return visit(std::type_identity<Eigen::bfloat16>());
    case DType::Int8: return visit(std::type_identity<std::int8_t>());
    case DType::Int16: return visit(std::type_identity<std::int16_t>());
    case DType::Int32: return visit(std::type_identity<std::int32_t>());
    case DType::Int64: return visit(std::type_identity<std::int64_t>());
    case DType::UInt8: return visit(std::type_identity<std::uint8_t>());
    case DType::UInt16: return visit(std::type_identity<std::uint16_t>());
    case DType::UInt32: return visit(std::type_identity<std::uint32_t>());
    case DType::UInt64: return visit(std::type_identity<std::uint64_t>());
    default: return visit(std::type_identity<Boolean>());
  }
}

}  // namespace regraft
