#include "engine/convert.hpp"

#include <algorithm>
#include <cmath>

#include "support/overloaded.hpp"

namespace regraft::engine {
namespace {

using onnx::AttributeKind;

constexpr std::int64_t kLongestList = std::int64_t{1} << 20;

/// An integer as it would be written: an axis passes on even if its rank is unknown.
std::optional<std::int64_t> written_integer(const Datum& datum) {
  if (const auto* number = datum.as<Integer>(); number != nullptr && number->value.is_number()) {
    return number->value.number();
  }
  if (const auto* dtype = datum.as<DType>()) return static_cast<std::int64_t>(*dtype);
  if (const auto* real = datum.as<Real>()) {
    const bool whole = real->value == std::trunc(real->value) && std::abs(real->value) < 0x1p63;
    return whole ? std::optional(static_cast<std::int64_t>(real->value)) : std::nullopt;
  }
  return to_integer(datum);
}

std::optional<float> to_float(const Datum& datum) {
  const std::optional<double> real = to_real(datum);
  if (!real || std::isinf(static_cast<float>(*real)) != std::isinf(*real)) return std::nullopt;
  return static_cast<float>(*real);
}

std::optional<std::string> to_text(const Datum& datum) {
  const auto* text = datum.as<std::string_view>();
  return text != nullptr ? std::optional(std::string(*text)) : std::nullopt;
}

template <class T>
std::optional<std::vector<T>> convert_each(std::span<const Datum> items, std::optional<T> (*convert)(const Datum&)) {
  std::vector<T> converted;
  converted.reserve(items.size());
  for (const Datum& item : items) {
    std::optional<T> one = convert(item);
    if (!one) return std::nullopt;
    converted.push_back(std::move(*one));
  }
  return converted;
}

/// False if the lists are ragged.
bool flatten(Context& context, const Datum& datum, std::span<const std::int64_t> shape, std::vector<Datum>& flat) {
  context.spend(1);
  const List* list = datum.as<List>();
  if (shape.empty()) flat.push_back(datum);
  if (shape.empty() || list == nullptr) return shape.empty() && list == nullptr;
  return list->count == shape.front() && std::ranges::all_of(list->items(), [&](const Datum& item) {
           return flatten(context, item, shape.subspan(1), flat);
         });
}

std::optional<Tensor> tensor_from(std::span<const Datum> flat, DType dtype, const Shape& shape) {
  if (dtype == DType::String) {
    auto strings = convert_each(flat, to_text);
    return strings ? std::optional(Tensor({.dtype = dtype, .shape = shape, .strings = *strings})) : std::nullopt;
  }
  if (!is_floating(dtype)) {
    const auto integers = convert_each(flat, written_integer);
    return integers ? Tensor::from_numbers(dtype, shape, *integers) : std::nullopt;
  }
  const auto reals = convert_each(flat, to_real);
  return reals ? Tensor::from_numbers(dtype, shape, *reals) : std::nullopt;
}

AttributeKind suggested_kind(const Datum& datum) {
  if (datum.is<ValueId>()) return AttributeKind::Tensor;
  const bool many = datum.is<List>();
  switch (natural_dtype(datum)) {
    case DType::Float: return many ? AttributeKind::Floats : AttributeKind::Float;
    case DType::String: return many ? AttributeKind::Strings : AttributeKind::String;
    default: return many ? AttributeKind::Ints : AttributeKind::Int;
  }
}

std::optional<AttributeValue> to_tensor_attribute(Context& context, const Datum& datum) {
  const Shape one{1};  // ConstantOfShape's value must have rank 1.
  const Datum made = datum.is<ValueId>()
                         ? datum
                         : make_constant(context, datum, natural_dtype(datum), datum.is<List>() ? nullptr : &one);
  const Tensor tensor = made.is<ValueId>() ? context.analysis.constant(*made.as<ValueId>()) : Tensor();
  return tensor ? std::optional<AttributeValue>(tensor.reshaped(tensor.shape())) : std::nullopt;
}

}  // namespace

std::optional<DType> to_dtype(const Datum& datum) {
  if (const auto* dtype = datum.as<DType>()) return *dtype;
  const std::optional<std::int64_t> number = to_integer(datum);
  return number && *number > 0 && *number <= INT32_MAX ? std::optional(static_cast<DType>(*number)) : std::nullopt;
}

Datum dims_to_list(Context& context, std::span<const analysis::Dim> dims) {
  return context.list(dims, [](analysis::Dim dim) { return Integer{dim}; });
}

Datum element_of(const Tensor& tensor, std::int64_t index) {
  if (tensor.dtype() == DType::String) return Unknown{"strings are not read"};
  if (!is_arithmetic(tensor.dtype())) return Unknown{"elements of that type are not read"};
  if (is_floating(tensor.dtype())) return Real{tensor.real_at(index), tensor.dtype() != DType::Double};
  const std::int64_t number = tensor.integer_at(index);
  if (tensor.dtype() == DType::UInt64 && number < 0) return Unknown{"the number is beyond int64"};
  return tensor.dtype() == DType::Bool ? Datum(number != 0) : integer(number);
}

Tensor constant_of(Context& context, ValueId value, Datum& why) {
  if (!context.analysis.is_constant(value)) {
    const bool overridable = context.model.is_input(value) && context.model.initializer(value) != nullptr;
    why = context.unknown("{} is {}", value, overridable ? "an input that a caller can override" : "not constant");
    return {};
  }
  Tensor tensor = context.analysis.constant(value);
  if (!tensor) why = context.unknown("the constant {} cannot be computed", value);
  return tensor;
}

Datum elements_of(Context& context, const Datum& datum) {
  if (datum.is<List>() || datum.is<Unknown>()) return datum;
  if (to_real(datum)) return context.list({&datum, 1});
  const ValueId* value = datum.as<ValueId>();
  if (value == nullptr) return context.unknown("{} has no elements", datum);
  const analysis::Facts& facts = context.facts(*value);
  if (facts.elements && !facts.constant) return dims_to_list(context, *facts.elements);
  Datum why;
  const Tensor tensor = constant_of(context, *value, why);
  if (!tensor) return why;
  if (tensor.size() > kLongestList) return context.unknown("{} has too many elements for a list", datum);
  const std::span<Datum> items = context.allocate(tensor.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    items[i] = element_of(tensor, i);
    if (items[i].is<Unknown>()) return items[i];
  }
  return as_list(items);
}

Datum setting_from_input(Context& context, ValueId value) {
  const Datum elements = elements_of(context, value);
  const List* list = elements.as<List>();
  if (list == nullptr) return elements;
  const auto& shape = context.facts(value).shape;
  return shape && shape->empty() ? list->items().front() : Datum(List{list->first, list->count, value});
}

Datum from_attribute(Context& context, const AttributeValue& value) {
  const auto one = Overloaded{
      [](std::int64_t number) { return integer(number); }, [](float number) -> Datum { return Real{number, true}; },
      [&](const std::string& text) -> Datum { return context.keep(text); },
      [&](const Tensor& tensor) -> Datum { return context.model.draft_constant(context.graph, tensor); },
      [](GraphId) -> Datum { return Unknown{"a nested graph cannot be bound or passed on"}; }};
  return std::visit(
      Overloaded{one, [&]<class T>(const std::vector<T>& many) -> Datum { return context.list(many, one); },
                 [&](AttributeReference reference) -> Datum {
                   return context.unknown("it is the function's attribute @{}", reference.name);
                 },
                 [](OpaqueAttribute) -> Datum { return Unknown{"an attribute of that kind is not read"}; }},
      value);
}

DType natural_dtype(const Datum& datum) {
  if (const List* list = datum.as<List>()) {
    if (std::ranges::any_of(list->items(), &Datum::is<Real>)) return DType::Float;
    return list->count == 0 ? DType::Int64 : natural_dtype(list->items().front());
  }
  if (datum.is<Real>()) return DType::Float;
  if (datum.is<std::string_view>()) return DType::String;
  return datum.is<bool>() ? DType::Bool : DType::Int64;
}

Datum make_constant(Context& context, const Datum& datum, DType dtype, const Shape* shape) {
  Shape written;
  for (const List* list = datum.as<List>(); list != nullptr;
       list = list->count != 0 ? list->first->as<List>() : nullptr) {
    written.push_back(list->count);
  }
  std::vector<Datum> flat;
  if (!flatten(context, datum, written, flat)) return context.unknown("the lists in {} differ in length", datum);
  for (const Datum& item : flat) {
    if (item.is<Unknown>()) return item;
    if (const auto* number = item.as<Integer>(); number != nullptr && !number->value.is_number()) {
      const List* list = datum.as<List>();
      if (list != nullptr && list->origin && context.facts(list->origin).dtype == dtype) return list->origin;
      return context.unknown("{} is known only when the model runs", item);
    }
  }
  if (shape != nullptr) {
    const std::int64_t count = element_count(*shape).value_or(-1);
    if (flat.size() == 1 && count >= 0 && count <= kLongestList) flat.resize(count, Datum(flat.front()));
    if (count != std::ssize(flat)) return context.unknown("{} does not fill that shape", datum);
    written = *shape;
  }
  std::optional<Tensor> tensor = tensor_from(flat, dtype, written);
  if (!tensor) return context.unknown("{} does not fit {}", datum, dtype);
  const ValueId value = context.model.draft_constant(context.graph, std::move(*tensor));
  if (is_half(dtype)) context.unrounded.emplace_back(value, *tensor_from(flat, DType::Float, written));
  return value;
}

std::optional<AttributeValue> to_attribute(Context& context, const Datum& datum, std::optional<AttributeKind> kind) {
  if (!kind) kind = suggested_kind(datum);
  if (kind == AttributeKind::Tensor) return to_tensor_attribute(context, datum);
  const Datum plain = datum.is<ValueId>() ? elements_of(context, datum) : datum;
  const std::span<const Datum> items = plain.is<List>() ? plain.as<List>()->items() : std::span(&plain, 1);
  const Datum& single = datum.is<ValueId>() && items.size() == 1 ? items.front() : plain;
  switch (*kind) {
    case AttributeKind::Int: return written_integer(single);
    case AttributeKind::Float: return to_float(single);
    case AttributeKind::String: return to_text(single);
    case AttributeKind::Ints: return convert_each(items, written_integer);
    case AttributeKind::Floats: return convert_each(items, to_float);
    case AttributeKind::Strings: return convert_each(items, to_text);
    default: return std::nullopt;
  }
}

}  // namespace regraft::engine
