#include "engine/compare.hpp"

#include <cmath>

#include "engine/convert.hpp"
#include "engine/settings.hpp"

namespace regraft::engine {
namespace {

std::optional<bool> equal_integers(Context& context, Integer a, Integer b) {
  if (a.value.is_number() && b.value.is_number() && (a.value.number() < 0) != (b.value.number() < 0)) {
    const auto [back, front] = a.value.number() < 0 ? std::pair(a, b) : std::pair(b, a);
    if (front.rank == Integer::kUnknownRank || back.rank == Integer::kUnknownRank) return std::nullopt;
    return front.value.number() - front.rank == back.value.number();
  }
  return context.analysis.dims().equal(a.value, b.value);
}

/// Two numbers of which one is not an integer, rounded to float if one was read from a float.
std::optional<std::pair<double, double>> comparable_reals(const Datum& a, const Datum& b) {
  const std::optional<double> x = to_real(a);
  const std::optional<double> y = to_real(b);
  if (!x || !y) return std::nullopt;
  const auto single = [](const Datum& number) { return number.is<Real>() && number.as<Real>()->single; };
  if (single(a) || single(b)) return std::pair<double, double>(static_cast<float>(*x), static_cast<float>(*y));
  return std::pair(*x, *y);
}

bool is_number(const Datum& datum) { return datum.is<Integer>() || datum.is<Real>() || datum.is<bool>(); }

template <class T>
bool same(const Datum& a, const Datum& b) {
  return a.is<T>() && b.is<T>() && *a.as<T>() == *b.as<T>();
}

std::optional<bool> equal_lists(Context& context, List a, List b) {
  if (a.count != b.count) return false;
  context.spend(a.count);
  Conjunction all;
  for (std::size_t i = 0; i < a.count && all.add(equal(context, a.first[i], b.first[i])); ++i) {
  }
  return all.result();
}

}  // namespace

std::optional<bool> equal(Context& context, const Datum& a, const Datum& b) {
  if (a.is<ValueId>() && b.is<ValueId>()) return same<ValueId>(a, b);
  if (a.is<Unknown>() || b.is<Unknown>()) return std::nullopt;
  if (a.is<Integer>() && b.is<Integer>()) return equal_integers(context, *a.as<Integer>(), *b.as<Integer>());
  if (a.is<List>() && b.is<List>()) return equal_lists(context, *a.as<List>(), *b.as<List>());
  if (a.is<DType>() || b.is<DType>()) return to_dtype(a) == to_dtype(b);
  if (is_number(a) && is_number(b)) {
    const auto reals = comparable_reals(a, b);
    return reals ? std::optional(reals->first == reals->second) : std::nullopt;
  }
  if (a.is<OtherAttributes>() && b.is<OtherAttributes>()) {
    return equal_attributes(context, *a.as<OtherAttributes>(), *b.as<OtherAttributes>());
  }
  return (a.is<None>() && b.is<None>()) || same<std::string_view>(a, b) || same<Op>(a, b);
}

std::optional<bool> less(Context& context, const Datum& a, const Datum& b) {
  const std::optional<analysis::Dim> x = to_dim(a);
  const std::optional<analysis::Dim> y = to_dim(b);
  if (x && y) return context.analysis.dims().less(*x, *y);
  if (a.is<std::string_view>() && b.is<std::string_view>())
    return *a.as<std::string_view>() < *b.as<std::string_view>();
  const auto reals = comparable_reals(a, b);
  if (!reals || std::isnan(reals->first) || std::isnan(reals->second)) return std::nullopt;
  return reals->first < reals->second;
}

std::optional<bool> truth(Context& context, const Datum& datum) {
  if (const auto* known = datum.as<bool>()) return *known;
  if (datum.is<Unknown>()) return std::nullopt;
  if (datum.is<None>()) return false;
  if (is_number(datum)) return negation(equal(context, datum, integer(0)));
  if (const auto* list = datum.as<List>()) return list->count != 0;
  if (const auto* text = datum.as<std::string_view>()) return !text->empty();
  if (!datum.is<ValueId>()) return true;

  Datum why;
  const Tensor tensor = constant_of(context, *datum.as<ValueId>(), why);
  if (!tensor || !is_arithmetic(tensor.dtype()) || tensor.size() == 0) return std::nullopt;
  const bool first = tensor.real_at(0) != 0;
  for (std::int64_t i = 1, size = tensor.size(); i < size; ++i) {
    if ((tensor.real_at(i) != 0) != first) return std::nullopt;
  }
  return first;
}

bool is_close(double found, double wanted, double tolerance) {
  return found == wanted || (std::isfinite(wanted) && std::abs(found - wanted) <= tolerance * std::abs(wanted));
}

std::optional<bool> broadcasts_to(Context& context, std::span<const analysis::Dim> small,
                                  std::span<const analysis::Dim> large) {
  if (small.size() > large.size()) return false;
  large = large.last(small.size());
  Conjunction all;
  for (std::size_t i = 0; i < small.size(); ++i) {
    Conjunction widens;
    widens.add(negation(context.analysis.dims().equal(small[i], 1)));
    widens.add(negation(context.analysis.dims().equal(small[i], large[i])));
    all.add(negation(widens.result()));
  }
  return all.result();
}

}  // namespace regraft::engine
