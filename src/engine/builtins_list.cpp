// The built-ins on lists. A constant or a computed shape serves as the list of its elements.

#include <algorithm>
#include <numeric>
#include <ranges>

#include "engine/builtins.hpp"
#include "engine/compare.hpp"
#include "engine/convert.hpp"

namespace regraft::engine {
namespace {

using Items = std::span<const Datum>;

template <class Function>
Datum with_items(Context& context, const Datum& list, Function function) {
  if (to_real(list)) return context.unknown("{} is not a list", list);
  const Datum elements = elements_of(context, list);
  return elements.is<List>() ? Datum(function(elements.as<List>()->items())) : elements;
}

Datum item_at(Context& context, Items items, const Datum& index) {
  const std::optional<std::int64_t> position = to_integer(index);
  if (!position || *position < -std::ssize(items) || *position >= std::ssize(items)) {
    return context.unknown("{} has no element {}", as_list(items), index);
  }
  return items[*position < 0 ? *position + items.size() : *position];
}

/// The numbers from `start` towards `stop`, each through `convert`.
template <class Convert>
Datum stride(Context& context, std::int64_t start, std::int64_t stop, std::int64_t step, Convert convert) {
  const __int128 distance = step > 0 ? __int128{stop} - start : __int128{start} - stop;
  const __int128 pace = step > 0 ? step : -__int128{step};
  const std::span<Datum> items =
      context.allocate(distance > 0 ? static_cast<std::size_t>((distance + pace - 1) / pace) : 0);
  for (std::size_t i = 0; i < items.size(); ++i)
    items[i] = convert(static_cast<std::int64_t>(start + __int128{step} * i));
  return as_list(items);
}

/// `all`, and with `sought` true `any`.
Datum quantify(Context& context, const Datum& collection, bool sought) {
  if (const auto* value = collection.as<ValueId>()) {
    Datum why;
    const Tensor tensor = constant_of(context, *value, why);
    if (!tensor) return why;
    if (!is_arithmetic(tensor.dtype())) return misapplied(context, sought ? "any" : "all", {&collection, 1});
    for (std::int64_t i = 0, size = tensor.size(); i < size; ++i) {
      if ((tensor.real_at(i) != 0) == sought) return sought;
    }
    return !sought;
  }
  return with_items(context, collection, [&](Items items) {
    Datum result = !sought;
    for (const Datum& item : items) {
      const std::optional<bool> outcome = truth(context, item);
      if (outcome == sought) return Datum(sought);
      if (!outcome) result = item.is<Unknown>() ? item : verdict(context, outcome, {&item, 1});
    }
    return result;
  });
}

}  // namespace

Datum builtin::find(Context& context, Arguments arguments) {
  return with_items(context, arguments[0], [&](Items items) {
    context.spend(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) {
      const std::optional<bool> same = engine::equal(context, items[i], arguments[1]);
      if (same != false) return same ? integer(i) : verdict(context, same, arguments);
    }
    return integer(-1);
  });
}

Datum builtin::contains(Context& context, Arguments arguments) {
  if (std::ranges::all_of(arguments, &Datum::is<std::string_view>)) {
    return arguments[1].as<std::string_view>()->find(*arguments[0].as<std::string_view>()) != std::string_view::npos;
  }
  return with_items(context, arguments[1], [&](Items items) {
    context.spend(items.size());
    Conjunction absent;
    for (const Datum& item : items) absent.add(negation(engine::equal(context, item, arguments[0])));
    return verdict(context, negation(absent.result()), arguments);
  });
}

Datum builtin::index(Context& context, Arguments arguments) {
  return with_items(context, arguments[0], [&](Items items) { return item_at(context, items, arguments[1]); });
}

Datum builtin::slice(Context& context, Arguments arguments) {
  const auto is_bound = [](const Datum& bound) { return bound.is<None>() || to_integer(bound); };
  const std::int64_t step = to_integer(arguments[3]).value_or(1);
  if (!std::ranges::all_of(arguments.subspan(1), is_bound) || step == 0)
    return misapplied(context, "a slice", arguments);
  return with_items(context, arguments[0], [&](Items items) {
    const std::int64_t lowest = step > 0 ? 0 : -1;
    const std::int64_t highest = std::ssize(items) + lowest;
    const auto bound = [&](const Datum& written, bool is_start) {
      if (written.is<None>()) return is_start == (step > 0) ? lowest : highest;
      const std::int64_t position = *to_integer(written);
      return std::clamp(position < 0 ? position + std::ssize(items) : position, lowest, highest);
    };
    return stride(context, bound(arguments[1], true), bound(arguments[2], false), step,
                  [&](std::int64_t i) { return items[i]; });
  });
}

Datum builtin::len(Context& context, Arguments arguments) {
  if (const auto* text = arguments[0].as<std::string_view>()) return integer(std::ssize(*text));
  if (arguments[0].is<ValueId>()) {
    const Datum first_axis[] = {arguments[0], integer(0)};
    return dim(context, first_axis);
  }
  return with_items(context, arguments[0], [](Items items) { return integer(std::ssize(items)); });
}

Datum builtin::range(Context& context, Arguments arguments) {
  const std::optional<std::int64_t> start = arguments.size() > 1 ? to_integer(arguments[0]) : 0;
  const std::optional<std::int64_t> stop = to_integer(arguments[arguments.size() > 1 ? 1 : 0]);
  const std::optional<std::int64_t> step = arguments.size() > 2 ? to_integer(arguments[2]) : 1;
  if (!start || !stop || !step || *step == 0) return misapplied(context, "range", arguments);
  return stride(context, *start, *stop, *step, integer);
}

Datum builtin::all(Context& context, Arguments arguments) { return quantify(context, arguments[0], false); }

Datum builtin::any(Context& context, Arguments arguments) { return quantify(context, arguments[0], true); }

Datum builtin::argsort(Context& context, Arguments arguments) {
  return with_items(context, arguments[0], [&](Items items) -> Datum {
    const auto is_ordered = [&](const Datum& item) {
      return to_real(item) && engine::less(context, item, item) == false;
    };
    if (!std::ranges::all_of(items, is_ordered)) return misapplied(context, "sorting", arguments);
    std::vector<std::int64_t> order(items.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(
        order, {}, [&](std::int64_t i) { return std::pair(*to_real(items[i]), to_integer(items[i]).value_or(0)); });
    return context.list(order, integer);
  });
}

Datum builtin::sorted(Context& context, Arguments arguments) {
  const Datum in_order[] = {arguments[0], argsort(context, arguments)};
  return in_order[1].is<Unknown>() ? in_order[1] : permute(context, in_order);
}

Datum builtin::reversed(Context& context, Arguments arguments) {
  return with_items(context, arguments[0],
                    [&](Items items) { return context.list(items | std::views::reverse, std::identity()); });
}

Datum builtin::zip(Context& context, Arguments arguments) {
  const List columns = context.list(arguments, [&](const Datum& list) { return with_items(context, list, as_list); });
  std::uint32_t length = UINT32_MAX;
  for (const Datum& column : columns.items()) {
    if (!column.is<List>()) return column;
    length = std::min(length, column.as<List>()->count);
  }
  return stride(context, 0, length, 1, [&](std::int64_t row) {
    return context.list(columns.items(), [&](const Datum& column) { return column.as<List>()->first[row]; });
  });
}

Datum builtin::permute(Context& context, Arguments arguments) {
  return with_items(context, arguments[0], [&](Items items) {
    return with_items(context, arguments[1], [&](Items order) {
      return context.list(order, [&](const Datum& index) { return item_at(context, items, index); });
    });
  });
}

Datum builtin::inverse(Context& context, Arguments arguments) {
  return with_items(context, arguments[0], [&](Items order) -> Datum {
    const std::span<Datum> items = context.allocate(order.size());
    for (std::size_t i = 0; i < order.size(); ++i) {
      const std::int64_t target = to_integer(order[i]).value_or(-1);
      if (target < 0 || target >= std::ssize(items) || !items[target].is<Unbound>()) {
        return context.unknown("{} is not a permutation", arguments[0]);
      }
      items[target] = integer(i);
    }
    return as_list(items);
  });
}

}  // namespace regraft::engine
