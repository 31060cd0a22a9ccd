// The Builder's attributes and dimensions, each of which is held as a tensor.

#include <algorithm>

#include "support/overloaded.hpp"
#include "verify/builder.hpp"

namespace regraft::verify {
namespace {

namespace pattern = program::pattern;

bool is_numeric(const Tensor& tensor) { return tensor && is_arithmetic(tensor.dtype()); }

bool is_spread(const program::Pattern& item) {
  return std::holds_alternative<pattern::Rest>(item.form) || std::holds_alternative<pattern::Each>(item.form);
}

}  // namespace

Shape to_shape(const Tensor& tensor) {
  if (!is_numeric(tensor) || is_floating(tensor.dtype())) throw Rejection{"a list of integers is something else"};
  const std::vector<long double> numbers = numbers_of(tensor);
  return {numbers.begin(), numbers.end()};
}

std::vector<long double> padded_numbers(const Tensor& tensor) {
  return is_numeric(tensor) && tensor.size() != 0 ? numbers_of(tensor) : std::vector<long double>{0};
}

Tensor Builder::data_of(const Binding& binding) const {
  const Tensor* stored = binding.value ? model.initializer(binding.value) : nullptr;
  return stored != nullptr ? *stored : binding.data;
}

Tensor Builder::setting(PatternId id, const Tensor& proposal) {
  return std::visit(
      Overloaded{
          [&](const pattern::Absent&) { return Tensor(); },
          [&](const pattern::Bind& form) {
            if (bindings_[form.slot.index].bound) return data_of(bindings_[form.slot.index]);
            Tensor data = form.inner ? setting(form.inner, proposal) : proposal;
            bindings_[form.slot.index] = {.bound = true, .data = data};
            return data;
          },
          [&](const pattern::Optional& form) { return choices.chance(60) ? setting(form.inner, proposal) : Tensor(); },
          [&](const pattern::Typed& form) { return setting(form.inner, proposal); },
          [&](const pattern::Equals& form) { return hints.literals.at(form.value); },
          [&](const pattern::List& form) { return list_setting(form, proposal); },
          [&](const pattern::Alternatives& form) { return setting(choices.among(form.options), proposal); },
          [&](const pattern::Guarded& form) { return setting(form.inner, proposal); },
          [&](const auto&) { return proposal; }},
      program[id].form);
}

Tensor Builder::list_setting(const pattern::List& form, const Tensor& proposal) {
  std::vector<long double> proposed = is_numeric(proposal) ? numbers_of(proposal) : std::vector<long double>();
  const auto spreads = [&](PatternId item) { return is_spread(program[item]); };
  const std::size_t fixed = form.items.size() - std::ranges::count_if(form.items, spreads);
  // Shapes line up at the back.
  while (proposed.size() < fixed) proposed.insert(proposed.begin(), choose_size(choices));
  if (fixed == form.items.size()) proposed.erase(proposed.begin(), proposed.end() - fixed);
  std::size_t spare = proposed.size() - fixed;

  DType dtype = is_numeric(proposal) && is_floating(proposal.dtype()) ? DType::Double : DType::Int64;
  std::vector<long double> numbers;
  std::span<const long double> rest = proposed;
  for (const PatternId item : form.items) {
    const std::size_t count = spreads(item) ? std::exchange(spare, 0) : 1;
    Tensor part =
        fit_tensor(dtype, spreads(item) ? Shape{static_cast<std::int64_t>(count)} : Shape(), rest.first(count));
    rest = rest.subspan(count);
    const auto* spread = std::get_if<pattern::Rest>(&program[item].form);
    if (spread != nullptr && spread->slot) {
      Binding& binding = bindings_[spread->slot.index];
      if (!binding.bound) binding = {.bound = true, .data = part};
      part = binding.data;
    } else {
      part = setting(item, part);
    }
    if (!is_numeric(part)) throw Rejection{"a list holds something other than numbers"};
    if (is_floating(part.dtype())) dtype = DType::Double;
    std::ranges::copy(numbers_of(part), std::back_inserter(numbers));
  }
  return fit_tensor(dtype, {std::ssize(numbers)}, numbers);
}

Tensor Builder::peek(PatternId id) const {
  if (!id) return {};
  const auto& form = program[id].form;
  if (const auto* equals = std::get_if<pattern::Equals>(&form)) return hints.literals.at(equals->value);
  if (const auto* bind = std::get_if<pattern::Bind>(&form)) return data_of(bindings_[bind->slot.index]);
  const auto* list = std::get_if<pattern::List>(&form);
  if (list == nullptr || std::ranges::any_of(list->items, [&](PatternId item) { return is_spread(program[item]); }))
    return {};
  Shape numbers;
  for (const PatternId item : list->items)
    numbers.push_back(static_cast<std::int64_t>(padded_numbers(peek(item)).front()));
  return Tensor::of_ints(numbers);
}

}  // namespace regraft::verify
