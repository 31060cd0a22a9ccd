// The Matcher's patterns for several subjects: a node's operands, or the elements of a list.

#include <algorithm>

#include "engine/matcher.hpp"

namespace regraft::engine {
namespace {

namespace pattern = program::pattern;
using program::PatternId;

/// How many of the subjects a list item can take, given the items after it.
std::pair<std::size_t, std::size_t> length_range(const program::Program& program, std::span<const PatternId> later,
                                                 std::size_t subjects) {
  const auto is_list = [&](PatternId id) { return is_list_item(program, id); };
  const auto is_required = [&](PatternId id) {
    return !is_list(id) && !std::holds_alternative<pattern::Optional>(program[id].form);
  };
  const auto leaving = [&](std::size_t count) { return subjects - std::min(subjects, count); };
  return {std::ranges::any_of(later, is_list) ? 0 : leaving(later.size()),
          leaving(std::ranges::count_if(later, is_required))};
}

}  // namespace

void Matcher::take(std::span<const program::Slot> slots, std::vector<Datum>& rows) {
  for (const program::Slot slot : slots) {
    const Datum datum = std::exchange(variables_[slot.index], Unbound{});
    rows.push_back(datum.is<Unbound>() ? None{} : datum);
  }
}

void Matcher::bind_columns(std::span<const program::Slot> slots, std::span<const Datum> rows, std::size_t count) {
  for (std::size_t column = 0; column < slots.size(); ++column) {
    const std::span<Datum> items = context_.allocate(count);
    for (std::size_t row = 0; row < count; ++row) items[row] = rows[row * slots.size() + column];
    bind(slots[column], as_list(items));
  }
}

bool Matcher::match(const pattern::Rest& form, PatternId id, const Datum& subject, const Site& /*site*/, Next next) {
  return (!form.slot || unify(form.slot, subject, id)) && next();
}

bool Matcher::match(const pattern::Each& /*form*/, PatternId id, const Datum& subject, const Site& site, Next next) {
  return subject.is<List>() && match_each({&id, 1}, subject.as<List>()->items(), id, site, next);
}

bool Matcher::match_items(std::span<const PatternId> items, std::span<const Datum> subjects, PatternId id,
                          const Site& site, Next next) {
  if (items.empty()) return subjects.empty() ? next() : miss(id, "{} is left over", subjects.front());
  const PatternId item = items.front();
  const auto after = [&](std::size_t taken) {
    return [=, this] { return match_items(items.subspan(1), subjects.subspan(taken), id, site, next); };
  };
  if (!is_list_item(program(), item)) {
    return subjects.empty() ? match(item, None{}, site, after(0)) : match(item, subjects.front(), site, after(1));
  }
  if (std::holds_alternative<pattern::Each>(program()[item].form)) return match_each(items, subjects, id, site, next);
  const auto [fewest, most] = length_range(program(), items.subspan(1), subjects.size());
  for (std::size_t length = fewest; length <= most; ++length) {
    if (attempt([&] { return match(item, as_list(subjects.first(length)), site, after(length)); })) return true;
  }
  return false;
}

bool Matcher::match_each(std::span<const PatternId> items, std::span<const Datum> subjects, PatternId id,
                         const Site& site, Next next) {
  const auto& each = std::get<pattern::Each>(program()[items.front()].form);
  const auto [fewest, most] = length_range(program(), items.subspan(1), subjects.size());
  std::vector<Datum> rows;
  std::vector<Snapshot> ends;
  while (ends.size() < most && match(each.element, subjects[ends.size()], site, [] { return true; })) {
    take(each.collected, rows);
    ends.push_back(save());
  }
  for (; ends.size() >= std::max<std::size_t>(fewest, 1); ends.pop_back()) {
    restore(ends.back());
    bind_columns(each.collected, rows, ends.size());
    if (match_items(items.subspan(1), subjects.subspan(ends.size()), id, site, next)) return true;
  }
  return false;
}

/// Gives each plain item any one subject, and those that are left, in their order, to `list_item`.
bool Matcher::match_any_order(std::span<const PatternId> items, std::span<Datum> subjects, PatternId list_item,
                              PatternId id, const Site& site, Next next) {
  if (!items.empty() && items.front() == list_item) items = items.subspan(1);
  if (items.empty()) return match_items({&list_item, list_item ? 1U : 0U}, subjects, id, site, next);
  const auto rest = [&] {
    return match_any_order(items.subspan(1), subjects.subspan(subjects.empty() ? 0 : 1), list_item, id, site, next);
  };
  if (subjects.empty()) return match(items.front(), None{}, site, rest);
  for (Datum& chosen : subjects) {
    std::swap(subjects.front(), chosen);  // Done for each in turn, this keeps the others in order.
    if (attempt([&] { return match(items.front(), subjects.front(), site, rest); })) return true;
  }
  std::ranges::rotate(subjects, subjects.begin() + 1);
  return false;
}

bool Matcher::match_operands(std::span<const PatternId> items, std::span<Datum> subjects, bool any_order, PatternId id,
                             const Site& site, Next next) {
  const auto is_list = [&](PatternId item) { return is_list_item(program(), item); };
  const auto list_item = std::ranges::find_if(items, is_list);
  if (list_item == items.end() && subjects.size() > items.size())
    return miss(id, "there are {} of them", subjects.size());
  // With two lists the items in between reach every position anyway.
  if (!any_order || std::ranges::count_if(items, is_list) > 1) return match_items(items, subjects, id, site, next);
  return match_any_order(items, subjects, list_item == items.end() ? PatternId() : *list_item, id, site, next);
}

}  // namespace regraft::engine
