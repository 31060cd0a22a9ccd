#include "analysis/dim.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <tuple>
#include <utility>

#include "analysis/expressions.hpp"

namespace regraft::analysis {
namespace {

using Kind = Atom::Kind;

constexpr std::size_t kWidestBroadcast = 16;
constexpr std::size_t kLongestText = 200;

std::int64_t floor_quotient(std::int64_t a, std::int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// In one order, whichever they came in.
std::vector<Dim> canonical(std::vector<Dim> operands) {
  std::ranges::sort(operands, {}, [](Dim dim) { return std::pair(dim.expression(), dim.number()); });
  operands.erase(std::unique(operands.begin(), operands.end()), operands.end());
  return operands;
}

/// The `n` of `min(n, limit)` with a positive limit: the two are 0 together, and 1 together unless the limit is 1.
std::optional<Dim> unclamped(const Atom* minimum) {
  if (minimum == nullptr || !minimum->operands[1].is_number() || minimum->operands[1].number() < 1) return std::nullopt;
  return minimum->operands[0];
}

std::optional<Dim> combined(DimAlgebra& dims, Kind kind, Dim a, Dim b) {
  switch (kind) {
    case Kind::Quotient: return dims.floor_divide(a, b);
    case Kind::Minimum: return dims.minimum(a, b);
    case Kind::Maximum: return dims.maximum(a, b);
    case Kind::Broadcast: return dims.broadcast(a, b);
    default: return dims.nonzero_or(a, b);
  }
}

}  // namespace

DimAlgebra::DimAlgebra() : state_(std::make_unique<State>()) {}
DimAlgebra::~DimAlgebra() = default;

Dim DimAlgebra::named(Symbol name) { return state_->named(name); }
Dim DimAlgebra::fresh_size() { return state_->fresh(true); }
Dim DimAlgebra::fresh_integer() { return state_->fresh(false); }

Dim DimAlgebra::add(Dim a, Dim b) {
  if (a == 0 || b == 0) return a == 0 ? b : a;
  if (!a.is_number() || !b.is_number()) return state_->intern(add_scaled(state_->terms(a), state_->terms(b), 1));
  std::int64_t sum = 0;
  return __builtin_add_overflow(a.number(), b.number(), &sum) ? fresh_integer() : sum;
}

Dim DimAlgebra::subtract(Dim a, Dim b) {
  if (b == 0) return a;
  if (!a.is_number() || !b.is_number()) return state_->intern(add_scaled(state_->terms(a), state_->terms(b), -1));
  std::int64_t difference = 0;
  return __builtin_sub_overflow(a.number(), b.number(), &difference) ? fresh_integer() : difference;
}

Dim DimAlgebra::multiply(Dim a, Dim b) {
  if (a == 1 || b == 1) return a == 1 ? b : a;
  if (!a.is_number() || !b.is_number()) return state_->intern(multiplied(state_->terms(a), state_->terms(b)));
  std::int64_t product = 0;
  return __builtin_mul_overflow(a.number(), b.number(), &product) ? fresh_integer() : product;
}

Dim DimAlgebra::product(std::span<const Dim> factors) {
  Dim numbers = 1, symbols = 1;
  for (const Dim factor : factors) {
    Dim& part = factor.is_number() ? numbers : symbols;
    part = multiply(part, factor);
  }
  return multiply(numbers, symbols);
}

Dim DimAlgebra::floor_divide(Dim a, Dim b) {
  if (b == 0) return fresh_integer();
  if (b == 1 || b == -1) return multiply(a, b);
  if (a.is_number() && b.is_number()) return floor_quotient(a.number(), b.number());
  Polynomial dividend = state_->terms(a);
  const Polynomial divisor = state_->terms(b);
  if (std::optional<Polynomial> quotient = exact_quotient(dividend, divisor))
    return state_->intern(std::move(quotient));

  std::vector<Term> both = dividend;
  both.insert(both.end(), divisor.begin(), divisor.end());
  Term common = common_factor(both);
  if (divisor[0].coefficient < 0) common.coefficient = -common.coefficient;
  if (common != Term{{}, 1}) {
    return floor_divide(state_->intern(exact_quotient(dividend, {common})),
                        state_->intern(exact_quotient(divisor, {common})));
  }
  const Interval range = state_->bounds(a);
  if (!b.is_number()) {
    const bool nonnegative = is_nonnegative(a) && is_nonnegative(b);
    return state_->compound(Kind::Quotient, {a, b}, nonnegative ? Interval{0, range.high} : Interval());
  }
  // Whole multiples of the divisor come out, which leaves every coefficient between 0 and it.
  for (Term& term : dividend) term.coefficient = floor_quotient(term.coefficient, b.number());
  std::erase_if(dividend, [](const Term& term) { return term.coefficient == 0; });
  if (!dividend.empty()) {
    const Dim whole = state_->intern(std::move(dividend));
    const std::uint32_t unknowns = fresh_count();
    const Dim rest = subtract(a, multiply(whole, b));
    return fresh_count() == unknowns ? add(whole, floor_divide(rest, b)) : rest;
  }
  const Polynomial terms = state_->terms(a);
  const std::int64_t offset = terms.back().atoms.empty() ? terms.back().coefficient : 0;
  if (const Atom* inner = state_->as_atom(subtract(a, offset), Kind::Quotient);
      inner && inner->operands[1].is_number()) {
    return floor_divide(add(inner->operands[0], multiply(inner->operands[1], offset)), multiply(inner->operands[1], b));
  }
  const auto size = static_cast<double>(b.number());
  const Interval bounds{std::floor(range.low / size), std::floor(range.high / size)};
  if (bounds.low == bounds.high) return static_cast<std::int64_t>(bounds.low);
  return state_->compound(Kind::Quotient, {a, b}, bounds);
}

Dim DimAlgebra::ceil_divide(Dim a, Dim b) { return b == 1 ? a : add(floor_divide(subtract(a, 1), b), 1); }

Dim DimAlgebra::minimum(Dim a, Dim b) {
  if (b == INT64_MAX || less(b, a) == false) return a;
  if (a == INT64_MAX || less(a, b) == false) return b;
  const Interval x = state_->bounds(a), y = state_->bounds(b);
  return state_->compound(Kind::Minimum, canonical({a, b}), {std::min(x.low, y.low), std::min(x.high, y.high)});
}

Dim DimAlgebra::maximum(Dim a, Dim b) {
  if (b == INT64_MIN || less(a, b) == false) return a;
  if (a == INT64_MIN || less(b, a) == false) return b;
  // `x[:1]` joined to `x`, less one element, is as long as `x`: max(min(n, 1) + n - 1, 0) is n.
  for (const Term& term : b == 0 ? state_->terms(a) : Polynomial()) {
    if (term.atoms.size() != 1 || term.coefficient < 0) continue;
    const Atom& atom = state_->atoms[term.atoms[0]];
    if (atom.kind != Kind::Minimum || atom.operands[1] != 1 || !is_nonnegative(atom.operands[0])) continue;
    const Dim otherwise = add(subtract(a, state_->intern(Polynomial{term})), term.coefficient);
    if (is_nonnegative(otherwise) && vanishes_with(otherwise, atom.operands[0])) return otherwise;
  }
  const Interval x = state_->bounds(a), y = state_->bounds(b);
  return state_->compound(Kind::Maximum, canonical({a, b}), {std::max(x.low, y.low), std::max(x.high, y.high)});
}

std::optional<Dim> DimAlgebra::broadcast(Dim a, Dim b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  const bool a_stays = equal(a, 1) == false, b_stays = equal(b, 1) == false;
  if (a_stays && b_stays) return equal(a, b) == false ? std::nullopt : std::optional(simpler(a, b));
  if (a_stays || b_stays) return a_stays ? a : b;

  std::vector<Dim> all;
  for (const Dim side : {a, b}) {
    const Atom* atom = state_->as_atom(side, Kind::Broadcast);
    all.insert(all.end(), atom ? atom->operands.data() : &side,
               atom ? atom->operands.data() + atom->operands.size() : &side + 1);
  }
  std::vector<Dim> operands = canonical(all);
  // Wherever `min(n, 512)` or `nonzero_or(n, 8)` broadcasts with `n`, the result is `n`.
  std::erase_if(operands, [&](Dim operand) {
    const Atom* copied = state_->as_atom(operand, Kind::NonzeroOr);
    const std::optional<Dim> length = copied ? copied->operands[0] : unclamped(state_->as_atom(operand, Kind::Minimum));
    return length && std::ranges::count(all, *length) != 0;
  });
  if (operands.size() == 1) return operands[0];
  if (operands.size() > kWidestBroadcast) return fresh_size();
  const Interval x = state_->bounds(a), y = state_->bounds(b);
  return state_->compound(Kind::Broadcast, std::move(operands),
                          {std::max(std::min(x.low, y.low), 0.0), std::max(x.high, y.high)});
}

Dim DimAlgebra::nonzero_or(Dim a, Dim b) {
  if (const std::optional<bool> is_zero = equal(a, 0); is_zero || a == b) return is_zero == true ? b : a;
  const Interval x = state_->bounds(a), y = state_->bounds(b);
  return state_->compound(Kind::NonzeroOr, {a, b}, {std::clamp(y.low, 0.0, 1.0), std::max(x.high, y.high)});
}

Dim DimAlgebra::as_size(Dim dim) { return is_arbitrary(dim) ? fresh_size() : maximum(dim, 0); }

std::optional<bool> DimAlgebra::equal(Dim a, Dim b) {
  if (a == b || (a.is_number() && b.is_number())) return a == b;
  if (less(a, b) == true || less(b, a) == true) return false;
  std::optional<Polynomial> difference = add_scaled(state_->terms(a), state_->terms(b), -1);
  if (!difference || difference->size() < 2 || !difference->back().atoms.empty()) return std::nullopt;
  const std::int64_t offset = difference->back().coefficient;
  difference->pop_back();
  return offset % common_factor(*difference).coefficient != 0 ? std::optional(false) : std::nullopt;  // 2*n is not 1.
}

std::optional<bool> DimAlgebra::less(Dim a, Dim b) {
  if (a.is_number() && b.is_number()) return a.number() < b.number();
  const Summary x = state_->summary(a), y = state_->summary(b);
  if (x.bounds.high < y.bounds.low) return true;
  if (a == b || x.bounds.low >= y.bounds.high) return false;
  if ((a.is_number() || b.is_number()) && x.depth + y.depth == 0) return std::nullopt;  // Bounds have said it all.
  if (state_->proves_nonnegative(a, b, 0)) return false;
  return state_->proves_nonnegative(b, a, -1) ? std::optional(true) : std::nullopt;
}

std::vector<Dim> DimAlgebra::zero_causes(Dim dim) {
  if (dim.is_number()) return dim == 0 ? std::vector{dim} : std::vector<Dim>();
  const Polynomial terms = state_->terms(dim);
  const Term common = common_factor(terms);
  std::vector<Dim> causes{state_->intern(exact_quotient(terms, {common}))};
  for (const std::uint32_t atom : common.atoms) causes.push_back(state_->intern(Polynomial{{{atom}, 1}}));
  for (Dim& cause : causes) cause = unclamped(state_->as_atom(cause, Kind::Minimum)).value_or(cause);
  std::erase_if(causes, [&](Dim cause) { return equal(cause, 0) == false; });
  return causes;
}

bool DimAlgebra::vanishes_with(Dim dim, Dim cause) { return state_->vanishes_with(dim, cause); }

bool DimAlgebra::is_arbitrary(Dim dim) const { return !dim.is_number() && state_->summary(dim).arbitrary; }
std::uint32_t DimAlgebra::freshness(Dim dim) const { return state_->summary(dim).freshness; }
std::uint32_t DimAlgebra::fresh_count() const { return state_->fresh_count; }

Dim DimAlgebra::simpler(Dim a, Dim b) const {
  const auto cost = [&](Dim dim) {
    const Summary summary = state_->summary(dim);
    return std::tuple(!dim.is_number(), summary.freshness, summary.depth);
  };
  return a != b && cost(b) < cost(a) ? b : a;
}

std::optional<std::int64_t> DimAlgebra::value_of(Dim dim, const std::function<std::int64_t(Symbol)>& size_of) {
  if (freshness(dim) != 0) return std::nullopt;
  Dim sum = 0;
  for (const Term& term : state_->terms(dim)) {
    Dim product = term.coefficient;
    for (const std::uint32_t index : term.atoms) {
      const Atom& atom = state_->atoms[index];
      std::optional<Dim> factor = atom.kind == Kind::Named ? size_of(atom.name) : value_of(atom.operands[0], size_of);
      for (std::size_t i = 1; factor && i < atom.operands.size(); ++i) {
        const std::optional<Dim> next = value_of(atom.operands[i], size_of);
        factor = next ? combined(*this, atom.kind, *factor, *next) : std::nullopt;
      }
      if (!factor) return std::nullopt;
      product = multiply(product, *factor);
    }
    sum = add(sum, product);
  }
  return sum.is_number() ? std::optional(sum.number()) : std::nullopt;
}

std::optional<Symbol> DimAlgebra::name_of(Dim dim) const {
  const Atom* atom = state_->as_atom(dim, Kind::Named);
  return atom != nullptr ? std::optional(atom->name) : std::nullopt;
}

std::string DimAlgebra::to_string(Dim dim) const {
  if (dim.is_number()) return std::to_string(dim.number());
  static constexpr std::string_view kNames[] = {"", "?", "floordiv", "min", "max", "broadcast", "nonzero_or"};
  std::string text;
  // Atoms share their operands, so the full text can be exponentially long.
  const auto write = [&](const auto& self, Dim part) -> void {
    if (part == 0) text += '0';
    bool first = true;
    for (const Term& term : state_->terms(part)) {
      if (text.size() > kLongestText) return;
      const bool negative = term.coefficient < 0;
      text += std::exchange(first, false) ? (negative ? "-" : "") : (negative ? " - " : " + ");
      const std::string magnitude = std::to_string(term.coefficient).substr(negative ? 1 : 0);
      const bool shown = magnitude != "1" || term.atoms.empty();
      if (shown) text += magnitude;
      for (std::size_t i = 0; i < term.atoms.size(); ++i) {
        const Atom& atom = state_->atoms[term.atoms[i]];
        text.append(shown || i != 0 ? "*" : "").append(atom.name.text()).append(kNames[static_cast<int>(atom.kind)]);
        for (std::size_t k = 0; k < atom.operands.size(); ++k) {
          text += k == 0 ? "(" : ", ";
          self(self, atom.operands[k]);
        }
        if (!atom.operands.empty()) text += ')';
      }
    }
  };
  write(write, dim);
  return text.size() > kLongestText ? "?" : text;
}

}  // namespace regraft::analysis
