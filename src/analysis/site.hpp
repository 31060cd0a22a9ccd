#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/analysis.hpp"

namespace regraft::analysis {

/// Facts hold the elements of tensors up to this size.
constexpr std::int64_t kMostElements = 64;

/// Thrown by a shape rule or a kernel whose node cannot run on its inputs.
struct Invalid {};

inline void require(bool condition) {
  if (!condition) throw Invalid();
}

/// One standard operator applied to inputs of which something is known: what shape rules and kernels work on.
struct Site {
  Op op;
  std::int64_t opset = 0;
  std::span<const Attribute> attributes;
  std::span<const Facts* const> inputs;  ///< Null for one that is left out.
  DimAlgebra& dims;
  std::function<Tensor(std::size_t)> fetch;  ///< The value of a constant input, if it can be had.
  std::vector<Facts> outputs;
  /// Whether the model provably fails, here or elsewhere, on every run on which both sizes are 0.
  std::function<bool(Dim, Dim)> fails_if_both_zero = [](Dim, Dim) { return false; };

  // ---- Attributes. One of the wrong kind is Invalid. ----

  const Attribute* find(std::string_view name) const;
  template <class Kind>
  const Kind* attribute(std::string_view name) const {
    const Attribute* found = find(name);
    require(found == nullptr || std::holds_alternative<Kind>(found->value));
    return found != nullptr ? std::get_if<Kind>(&found->value) : nullptr;
  }
  std::int64_t integer(std::string_view name, std::int64_t fallback) const;
  std::string_view text(std::string_view name, std::string_view fallback) const;
  /// A list that must have `count` entries, which are all `fallback` if it is not set.
  Shape list(std::string_view name, std::size_t count, std::int64_t fallback) const;
  /// The attribute "axis", counted from the front.
  std::size_t axis(std::int64_t fallback, std::size_t rank) const;

  // ---- Inputs ----

  bool has(std::size_t slot) const { return slot < inputs.size() && inputs[slot] != nullptr; }
  DType dtype(std::size_t slot) const { return has(slot) ? inputs[slot]->dtype : DType::Unknown; }
  bool is_ranked(std::size_t slot) const { return has(slot) && inputs[slot]->shape; }
  const Dims& shape(std::size_t slot) const;  ///< Invalid unless `is_ranked`.
  Tensor constant(std::size_t slot) const;    ///< No tensor if the input is left out or is not constant.
  /// The elements of an integer input, with fresh unknowns for those of a small one that only a run can tell.
  std::optional<Dims> integers(std::size_t slot) const;
  std::optional<Shape> numbers(std::size_t slot) const;  ///< Its elements, if they are all known.
  Dim scalar(std::size_t slot) const;                    ///< Its one element. Invalid if it has another number of them.
  /// A list that is an attribute in some opsets and an input in others. Empty if it is neither here.
  std::optional<Dims> integers(std::string_view name, std::size_t slot) const;
  std::optional<Shape> numbers(std::string_view name, std::size_t slot) const;

  // ---- Results ----

  void set_shape(Dims shape, std::size_t slot = 0);  ///< Does nothing if there is no such output.
  void set_dtype(DType dtype, std::size_t slot = 0);
  /// Gives the first output, whose type is set, these elements, unless its type cannot hold them or none is known.
  void set_elements(Dims elements);
  Shape fixed_shape(std::size_t slot = 0) const;  ///< Of an output whose dimensions are all numbers.
  Dims unknown_sizes(std::size_t rank) const;
  Dim size(Dim dim) const;        ///< A computed dimension. Invalid if it is provably negative.
  Dim unify(Dim a, Dim b) const;  ///< Two sizes that must be equal. Invalid if they provably are not.
  Dims broadcast(std::span<const Dim> a, std::span<const Dim> b) const;
  /// Invalid if the input, where its shape is known, provably does not broadcast to `shape` without widening it.
  void require_broadcasts_to(std::size_t slot, std::span<const Dim> shape) const;
  /// Invalid if the input, where its shape is known, provably has another.
  void require_shape(std::size_t slot, const Dims& shape) const;
};

inline bool is_set_by_caller(const Attribute& attribute) {
  return std::holds_alternative<AttributeReference>(attribute.value);
}

/// An axis counted from the front. Invalid if there is no such axis.
std::size_t normalise_axis(std::int64_t axis, std::size_t rank);
/// Which of `rank` axes are among `axes`. Invalid if one is out of range.
std::vector<bool> axis_mask(std::span<const std::int64_t> axes, std::size_t rank);
/// The numbers, if all are.
std::optional<Shape> as_numbers(const std::optional<Dims>& dims);
/// How many elements a value has, if facts could hold them all.
std::optional<std::int64_t> small_size(const Facts& facts);
/// Whether facts can hold elements of this type.
bool is_countable(DType dtype);
/// A tensor's type and shape, as a constant without elements.
Facts outline_of(const Tensor& tensor);
/// The same with the elements, if facts can hold them.
Facts facts_of(const Tensor& tensor);
/// The tensor that a Constant node with these attributes makes, or none if it is sparse or set by a caller.
Tensor constant_attribute(std::span<const Attribute> attributes);

}  // namespace regraft::analysis
