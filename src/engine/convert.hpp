#pragma once

#include <optional>

#include "engine/context.hpp"

// Between a rule's data and the graph's tensors and attributes. Each gives Unknown, or nothing, where it cannot.
namespace regraft::engine {

/// An integer or a bool. An axis that is counted from the back of an unknown rank is not one.
inline std::optional<analysis::Dim> to_dim(const Datum& datum) {
  if (const auto* truth = datum.as<bool>()) return analysis::Dim(*truth ? 1 : 0);
  const auto* number = datum.as<Integer>();
  if (number == nullptr || (number->rank == Integer::kUnknownRank && number->value.number() < 0)) return std::nullopt;
  return number->value;
}

inline std::optional<std::int64_t> to_integer(const Datum& datum) {
  const std::optional<analysis::Dim> dim = to_dim(datum);
  return dim && dim->is_number() ? std::optional(dim->number()) : std::nullopt;
}

inline std::optional<double> to_real(const Datum& datum) {
  if (const auto* real = datum.as<Real>()) return real->value;
  const std::optional<std::int64_t> number = to_integer(datum);
  return number ? std::optional(static_cast<double>(*number)) : std::nullopt;
}

/// An element type, or its number in ONNX.
std::optional<DType> to_dtype(const Datum& datum);

Datum dims_to_list(Context& context, std::span<const analysis::Dim> dims);
Datum element_of(const Tensor& tensor, std::int64_t index);
/// The tensor of a constant. No tensor, and the reason in `why`, for anything else.
Tensor constant_of(Context& context, ValueId value, Datum& why);
/// A list as it is; the elements of a constant or of a computed shape, flat.
Datum elements_of(Context& context, const Datum& datum);
/// An input that stands for an attribute: a number if its rank is 0, and otherwise its elements.
Datum setting_from_input(Context& context, ValueId value);
Datum from_attribute(Context& context, const AttributeValue& value);

/// The type that a number or nested list has if nothing asks for another: int64, float, bool or string.
DType natural_dtype(const Datum& datum);
/// A draft constant from a number or nested lists. With `shape`, a single number fills it.
Datum make_constant(Context& context, const Datum& datum, DType dtype, const Shape* shape = nullptr);
/// With no kind, the kind that the datum suggests.
std::optional<AttributeValue> to_attribute(Context& context, const Datum& datum,
                                           std::optional<onnx::AttributeKind> kind);

inline bool is_half(DType dtype) { return dtype == DType::Float16 || dtype == DType::BFloat16; }

}  // namespace regraft::engine
