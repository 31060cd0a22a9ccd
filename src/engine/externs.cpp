#include "engine/externs.hpp"

#include "engine/convert.hpp"
#include "support/overloaded.hpp"

namespace regraft::engine {
namespace {

std::optional<ExternValue> list_to_extern(Context& context, List list) {
  std::vector<std::int64_t> integers;
  std::vector<double> reals;
  for (const Datum& item : list.items()) {
    if (!to_real(item)) return std::nullopt;
    reals.push_back(*to_real(item));
    if (to_integer(item)) integers.push_back(*to_integer(item));
  }
  context.spend(list.count);
  return integers.size() == reals.size() ? ExternValue(integers) : ExternValue(reals);
}

std::optional<ExternValue> to_extern(Context& context, const Datum& datum) {
  if (datum.is<None>()) return std::monostate();
  if (const auto* truth = datum.as<bool>()) return *truth;
  if (const auto number = to_integer(datum)) return *number;
  if (const auto* real = datum.as<Real>()) return real->value;
  if (const auto* text = datum.as<std::string_view>()) return std::string(*text);
  if (const auto* dtype = datum.as<DType>()) return static_cast<std::int64_t>(*dtype);
  if (const auto* op = datum.as<Op>()) return to_string(*op);
  if (const auto* list = datum.as<List>()) return list_to_extern(context, *list);
  const auto* value = datum.as<ValueId>();
  if (value == nullptr) return std::nullopt;
  const analysis::Facts& facts = context.facts(*value);
  const Tensor tensor = facts.constant && !facts.dequantised ? context.analysis.constant(*value) : Tensor();
  return tensor ? ExternValue(tensor.aligned()) : ExternValue(context.analysis.tensor_type(facts));
}

}  // namespace

Datum call_extern(Context& context, std::size_t function, std::span<const Datum> arguments) {
  const std::string_view name = context.program().functions[function].name;
  std::vector<ExternValue> converted;
  for (const Datum& argument : arguments) {
    if (argument.is<Unknown>()) return argument;
    std::optional<ExternValue> value = to_extern(context, argument);
    if (!value) return context.unknown("{} cannot be passed to {}", argument, name);
    converted.push_back(std::move(*value));
  }
  return std::visit(
      Overloaded{[&](std::monostate) -> Datum { return context.unknown("{} gave no result", name); },
                 [&](const TensorType&) -> Datum { return context.unknown("{} gave a type, not a tensor", name); },
                 [](bool truth) -> Datum { return truth; }, [](std::int64_t number) { return integer(number); },
                 [](double number) -> Datum { return Real{number}; },
                 [&](const std::string& text) -> Datum { return context.keep(text); },
                 [&](const std::vector<std::int64_t>& numbers) -> Datum { return context.list(numbers, integer); },
                 [&](const std::vector<double>& numbers) -> Datum {
                   return context.list(numbers, [](double number) { return Real{number}; });
                 },
                 [&](const Tensor& tensor) -> Datum {
                   if (!tensor) return context.unknown("{} gave no result", name);
                   return context.model.draft_constant(context.graph, tensor.reshaped(tensor.shape()));
                 }},
      context.unit->externs[function](converted));
}

}  // namespace regraft::engine
