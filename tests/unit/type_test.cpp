#include <doctest/doctest.h>

#include <vector>

#include "regraft/tensor.hpp"

using namespace regraft;

TEST_CASE("a cast is lossless only if every value survives") {
  CHECK(is_lossless_cast(DType::Float16, DType::Float));
  CHECK(is_lossless_cast(DType::UInt8, DType::Int16));
  CHECK(is_lossless_cast(DType::Int16, DType::Float));
  CHECK(is_lossless_cast(DType::Bool, DType::Float16));
  CHECK_FALSE(is_lossless_cast(DType::Int32, DType::Float));
  CHECK_FALSE(is_lossless_cast(DType::Int8, DType::UInt64));
  CHECK_FALSE(is_lossless_cast(DType::BFloat16, DType::Float16));
  CHECK_FALSE(is_lossless_cast(DType::Float16, DType::BFloat16));
  CHECK_FALSE(is_lossless_cast(DType::Float16, DType::Int64));
  CHECK_FALSE(is_lossless_cast(DType::UInt8, DType::Bool));
}

TEST_CASE("numbers become a tensor only if they fit its type") {
  const auto convert = [](DType dtype, double number) { return Tensor::from_numbers(dtype, {}, std::vector{number}); };
  CHECK(convert(DType::Int8, -128)->integer_at(0) == -128);
  CHECK(convert(DType::Float16, 0.1)->real_at(0) == 0.0999755859375);
  CHECK_FALSE(convert(DType::Int8, 128));
  CHECK_FALSE(convert(DType::UInt8, -1));
  CHECK_FALSE(convert(DType::Int64, 0.5));
  CHECK_FALSE(convert(DType::Float16, 70000));
}
