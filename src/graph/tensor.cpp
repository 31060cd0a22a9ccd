#include "regraft/tensor.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "graph/element.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"

namespace regraft {
namespace {

/// Rules may rewrite every weight of a model that is larger than the machine's memory, so past a budget large
/// tensors go where the system can write them out.
std::shared_ptr<std::byte[]> allocate_elements(std::size_t size) {
  constexpr std::size_t kLarge = std::size_t{256} << 10;
  constexpr std::size_t kBudget = std::size_t{128} << 20;
  static std::atomic<std::size_t> on_heap = 0;
  if (size < kLarge) return std::shared_ptr<std::byte[]>(new std::byte[size]);
  note_bytes_touched(size);  // A new tensor is computed from about as many stored bytes.
  if (on_heap + size > kBudget) {
    if (std::shared_ptr<std::byte[]> memory = allocate_on_disk(size)) return memory;
  }
  auto* const memory = new std::byte[size];
  on_heap += size;
  return {memory, [size](const std::byte* elements) {
            delete[] elements;
            on_heap -= size;
          }};
}

template <class Element>
std::optional<Element> convert(std::int64_t number);

template <class Element>
std::optional<Element> convert(double number) {
  if constexpr (std::is_same_v<Element, Boolean>) {
    return number == 0 || number == 1 ? std::optional(Boolean(number)) : std::nullopt;
  } else if constexpr (std::is_integral_v<Element>) {
    const double limit = std::ldexp(1.0, std::numeric_limits<Element>::digits);
    const bool fits =
        number == std::trunc(number) && number < limit && number >= (std::is_signed_v<Element> ? -limit : 0);
    return fits ? std::optional(static_cast<Element>(number)) : std::nullopt;
  } else {
    const auto rounded = static_cast<Element>(number);
    const bool overflows = std::isfinite(number) && !std::isfinite(static_cast<double>(rounded));
    return overflows ? std::nullopt : std::optional(rounded);
  }
}

template <class Element>
std::optional<Element> convert(std::int64_t number) {
  if constexpr (std::is_integral_v<Element>) {
    return std::in_range<Element>(number) ? std::optional(static_cast<Element>(number)) : std::nullopt;
  } else {
    return convert<Element>(static_cast<double>(number));
  }
}

template <class Number>
std::optional<Tensor> convert_all(DType dtype, Shape shape, std::span<const Number> numbers) {
  if (!is_arithmetic(dtype) || element_count(shape) != std::ssize(numbers)) return std::nullopt;
  std::span<std::byte> bytes;
  Tensor tensor = Tensor::allocate(dtype, std::move(shape), bytes);
  const bool fits = visit_element_type(dtype, [&]<class Element>(std::type_identity<Element>) {
    auto* out = reinterpret_cast<Element*>(bytes.data());
    return std::ranges::all_of(numbers, [&](Number number) {
      const std::optional<Element> element = convert<Element>(number);
      if (element) *out++ = *element;
      return element.has_value();
    });
  });
  return fits ? std::optional(std::move(tensor)) : std::nullopt;
}

template <class Number>
Number element_at(const Tensor& tensor, std::int64_t index) {
  return visit_element_type(tensor.dtype(), [&]<class Element>(std::type_identity<Element>) {
    Element element{};
    std::memcpy(static_cast<void*>(&element), tensor.bytes().data() + index * sizeof element, sizeof element);
    return static_cast<Number>(element);
  });
}

}  // namespace

bool is_arithmetic(DType dtype) {
  return dtype == DType::Bool || bit_width(dtype) >= (is_integer(dtype) ? 8 : is_floating(dtype) ? 16 : INT32_MAX);
}

std::optional<std::int64_t> element_count(std::span<const std::int64_t> shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(count, size, &count)) return std::nullopt;
  }
  return count;
}

std::optional<std::int64_t> byte_count(DType dtype, std::span<const std::int64_t> shape) {
  const std::optional<std::int64_t> count = element_count(shape);
  std::int64_t bits = 0;
  if (!count || __builtin_mul_overflow(*count, bit_width(dtype), &bits)) return std::nullopt;
  return bits / 8 + (bits % 8 != 0 ? 1 : 0);
}

Tensor Tensor::allocate(DType dtype, Shape shape, std::span<std::byte>& bytes) {
  const std::optional<std::int64_t> size = byte_count(dtype, shape);
  if (!size) fail("a tensor's shape has a negative dimension or too many elements");
  const std::shared_ptr<std::byte[]> memory = allocate_elements(*size);
  bytes = {memory.get(), static_cast<std::size_t>(*size)};
  return Tensor({.dtype = dtype, .shape = std::move(shape), .bytes = bytes, .owner = memory});
}

Tensor Tensor::from_bytes(DType dtype, Shape shape, std::span<const std::byte> bytes) {
  if (byte_count(dtype, shape) != std::ssize(bytes)) {
    fail("{} bytes do not make a {} tensor of that shape", bytes.size(), to_string(dtype));
  }
  std::span<std::byte> copy;
  Tensor tensor = allocate(dtype, std::move(shape), copy);
  std::ranges::copy(bytes, copy.begin());
  return tensor;
}

std::optional<Tensor> Tensor::from_numbers(DType dtype, Shape shape, std::span<const double> numbers) {
  return convert_all(dtype, std::move(shape), numbers);
}

std::optional<Tensor> Tensor::from_numbers(DType dtype, Shape shape, std::span<const std::int64_t> numbers) {
  return convert_all(dtype, std::move(shape), numbers);
}

Tensor Tensor::of_ints(std::span<const std::int64_t> numbers) {
  return from_bytes(DType::Int64, {std::ssize(numbers)}, std::as_bytes(numbers));
}

std::int64_t Tensor::size() const { return element_count(shape()).value_or(0); }

double Tensor::real_at(std::int64_t index) const { return element_at<double>(*this, index); }

std::int64_t Tensor::integer_at(std::int64_t index) const { return element_at<std::int64_t>(*this, index); }

Tensor Tensor::reshaped(Shape shape) const {
  return Tensor({.dtype = dtype(),
                 .shape = std::move(shape),
                 .bytes = bytes(),
                 .strings = storage_->strings,
                 .owner = storage_->owner});
}

Tensor Tensor::aligned() const {
  const std::size_t alignment = std::clamp(bit_width(dtype()) / 8, 1, 8);
  return reinterpret_cast<std::uintptr_t>(bytes().data()) % alignment == 0 ? *this
                                                                           : from_bytes(dtype(), shape(), bytes());
}

bool operator==(const Tensor& a, const Tensor& b) {
  if (a.storage_ == b.storage_) return true;
  if (!a || !b || a.dtype() != b.dtype() || a.shape() != b.shape() || a.bytes().size() != b.bytes().size()) {
    return false;
  }
  if (a.dtype() == DType::String) return a.storage().strings == b.storage().strings;
  if (bit_width(a.dtype()) == 0) return false;  // Its elements can lie in a field that we do not read.
  return a.bytes().empty() || std::memcmp(a.bytes().data(), b.bytes().data(), a.bytes().size()) == 0;
}

}  // namespace regraft
