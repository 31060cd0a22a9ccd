#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "regraft/type.hpp"

namespace regraft {

/// The encoded message that a part of a model was read from, or empty for a new part. Saving copies from it the
/// fields that regraft does not model, which is how doc strings, metadata and unknown fields pass through.
using Source = std::string_view;

using Shape = std::vector<std::int64_t>;

/// An immutable constant. Copies share the elements, which often lie in a mapped file.
class Tensor {
 public:
  struct Storage {
    DType dtype = DType::Unknown;
    Shape shape;
    std::span<const std::byte> bytes;   ///< Laid out as ONNX's raw_data. Not always aligned.
    std::vector<std::string> strings;   ///< The elements, if they are strings.
    std::shared_ptr<const void> owner;  ///< Keeps `bytes` and `source` alive.
    Source source;
    bool external = false;  ///< Read from an external data file.
  };

  Tensor() = default;  ///< No tensor; false.
  explicit Tensor(Storage storage) : storage_(std::make_shared<const Storage>(std::move(storage))) {}

  /// A tensor whose elements the caller writes through `bytes`, before anything reads them.
  static Tensor allocate(DType dtype, Shape shape, std::span<std::byte>& bytes);
  /// Copies `bytes`. Throws Error if they are not as many as the type and shape need.
  static Tensor from_bytes(DType dtype, Shape shape, std::span<const std::byte> bytes);
  /// Converts numbers to `dtype`, rounding to nearest for a floating type. Gives nothing if a number does not fit an
  /// integer type exactly, if a finite one would become infinite, or if the type is not `is_arithmetic`.
  static std::optional<Tensor> from_numbers(DType dtype, Shape shape, std::span<const double> numbers);
  static std::optional<Tensor> from_numbers(DType dtype, Shape shape, std::span<const std::int64_t> numbers);
  static Tensor of_ints(std::span<const std::int64_t> numbers);  ///< int64, of rank 1.

  explicit operator bool() const { return storage_ != nullptr; }
  const Storage& storage() const { return *storage_; }
  DType dtype() const { return storage_->dtype; }
  const Shape& shape() const { return storage_->shape; }
  std::span<const std::byte> bytes() const { return storage_->bytes; }
  std::int64_t size() const;  ///< The number of elements.

  /// One element of an `is_arithmetic` tensor. `integer_at` is for integers and bool; uint64 wraps.
  double real_at(std::int64_t index) const;
  std::int64_t integer_at(std::int64_t index) const;

  /// The same elements under another shape of the same size, without a copy.
  Tensor reshaped(Shape shape) const;
  /// This tensor, or a copy if its elements are not aligned for their type.
  Tensor aligned() const;
  /// The same type, shape and bits.
  friend bool operator==(const Tensor& a, const Tensor& b);

 private:
  std::shared_ptr<const Storage> storage_;
};

/// Bool, the integers of 8 bits and more, and the floating types of 16 bits and more.
bool is_arithmetic(DType dtype);
/// Nothing if a dimension is negative or the result overflows.
std::optional<std::int64_t> element_count(std::span<const std::int64_t> shape);
std::optional<std::int64_t> byte_count(DType dtype, std::span<const std::int64_t> shape);

}  // namespace regraft
