#include "engine/literal.hpp"

#include <algorithm>

#include "engine/compare.hpp"
#include "engine/convert.hpp"

namespace regraft::engine {
namespace {

/// Whether each of the value's dimensions is 1 or one that the reader's other inputs have anyway.
bool keeps_shape(Context& context, ValueId value, NodeId reader) {
  const auto& shape = context.facts(value).shape;
  if (!shape) return false;
  if (shape->empty()) return true;
  std::vector<ValueId> others(context.model.inputs(reader).begin(), context.model.inputs(reader).end());
  if (const auto self = std::ranges::find(others, value); self != others.end()) others.erase(self);
  for (std::size_t from_back = 1; from_back <= shape->size(); ++from_back) {
    const auto covers = [&](ValueId other) {
      if (!other || !context.facts(other).shape || context.facts(other).shape->size() < from_back) return false;
      return broadcasts_to(context, {&*(shape->end() - from_back), 1},
                           {&*(context.facts(other).shape->end() - from_back), 1}) == true;
    };
    if (std::ranges::none_of(others, covers)) return false;
  }
  return true;
}

/// A relative tolerance: the usual one, or the type's own rounding if that is coarser.
double tolerance(DType dtype) {
  return dtype == DType::Float16 ? 0x1p-11 : dtype == DType::BFloat16 ? 0x1p-8 : kApproximately;
}

/// The first element that is not the number, or the size.
std::int64_t first_difference(const Tensor& tensor, const Datum& wanted, bool approximate) {
  const std::optional<std::int64_t> whole = to_integer(wanted);
  const double real = *to_real(wanted);
  const std::optional<Tensor> exact = whole ? Tensor::from_numbers(tensor.dtype(), {}, std::span(&*whole, 1))
                                            : Tensor::from_numbers(tensor.dtype(), {}, std::span(&real, 1));
  const auto fits = [&](std::int64_t i) {
    if (approximate && is_close(tensor.real_at(i), real, tolerance(tensor.dtype()))) return true;
    if (!exact) return false;
    return is_floating(tensor.dtype()) ? tensor.real_at(i) == exact->real_at(0)
                                       : tensor.integer_at(i) == exact->integer_at(0);
  };
  std::int64_t i = 0;
  for (const std::int64_t size = tensor.size(); i < size && fits(i);) ++i;
  return i;
}

}  // namespace

std::optional<Unknown> refute_literal(Context& context, ValueId value, const Datum& wanted, bool approximate,
                                      NodeId reader) {
  if (!to_real(wanted)) {
    if (equal(context, setting_from_input(context, value), wanted) == true) return std::nullopt;
    return context.unknown("{} is not {}", value, wanted);
  }
  Datum why;
  const Tensor tensor = constant_of(context, value, why);
  if (!tensor) return *why.as<Unknown>();
  if (tensor.size() == 0 || !is_arithmetic(tensor.dtype()))
    return context.unknown("{} is {}", value, context.facts(value));
  if (const std::int64_t i = first_difference(tensor, wanted, approximate); i < tensor.size()) {
    return context.unknown(tensor.size() == 1 ? "{} is {}" : "{} holds {}", value, element_of(tensor, i));
  }
  const Op op = reader ? context.model.op(reader) : Op();
  const bool may_broadcast = reader && context.model.inputs(reader).size() > 1 &&
                             (onnx::is_broadcasting(op) || onnx::schema_versions(op).empty());
  if (!may_broadcast || tensor.shape().empty() || keeps_shape(context, value, reader)) return std::nullopt;
  return context.unknown("{} is {}, which may widen the result by broadcasting", value, context.facts(value));
}

}  // namespace regraft::engine
