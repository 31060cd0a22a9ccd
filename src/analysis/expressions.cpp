// Interning of atoms and polynomials, and the proofs of their bounds.

#include "analysis/expressions.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace regraft::analysis {
namespace {

constexpr double kLargestExact = 0x1p52;
constexpr std::uint32_t kDeepestAtom = 24;

Interval rounded_outwards(double low, double high) {
  return {low < -kLargestExact ? -Interval::kInfinity : std::min(low, kLargestExact),
          high > kLargestExact ? Interval::kInfinity : std::max(high, -kLargestExact)};
}

Interval exactly(std::int64_t number) {
  return rounded_outwards(static_cast<double>(number), static_cast<double>(number));
}

Interval operator*(Interval a, Interval b) {
  const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [low, high] =
      std::minmax({times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return rounded_outwards(low, high);
}

void include(Summary& whole, const Summary& part) {
  whole.freshness = std::max(whole.freshness, part.freshness);
  whole.depth = std::max(whole.depth, part.depth);
  whole.arbitrary |= part.arbitrary;
}

}  // namespace

Dim DimAlgebra::State::add_atom(Atom atom) {
  atoms.push_back(std::move(atom));
  return intern(Polynomial{{{static_cast<std::uint32_t>(atoms.size() - 1)}, 1}});
}

Dim DimAlgebra::State::fresh(bool is_size) {
  const Interval range{.low = is_size ? 0 : -Interval::kInfinity};
  return add_atom({.summary = {.bounds = range, .freshness = ++fresh_count, .arbitrary = !is_size}});
}

Dim DimAlgebra::State::named(Symbol name) {
  const auto [entry, is_new] = known_atoms_.try_emplace({static_cast<int>(Atom::Kind::Named), name.index()});
  if (is_new) entry->second = add_atom({.kind = Atom::Kind::Named, .name = name, .summary = {.bounds = {.low = 0}}});
  return entry->second;
}

Dim DimAlgebra::State::compound(Atom::Kind kind, std::vector<Dim> operands, Interval bounds) {
  Key key{static_cast<int>(kind)};
  Summary whole{.bounds = bounds};
  for (const Dim operand : operands) {
    key.insert(key.end(), {operand.expression(), operand.number()});
    include(whole, summary(operand));
  }
  if (++whole.depth > kDeepestAtom) return fresh(bounds.low >= 0 && !whole.arbitrary);
  const auto [entry, is_new] = known_atoms_.try_emplace(std::move(key));
  if (is_new) entry->second = add_atom({.kind = kind, .operands = std::move(operands), .summary = whole});
  return entry->second;
}

Dim DimAlgebra::State::intern(std::optional<Polynomial> terms) {
  if (!terms) return fresh(false);
  if (terms->empty()) return 0;
  if (terms->front().atoms.empty()) return terms->front().coefficient;
  Key key;
  Summary whole;
  for (const Term& term : *terms) {
    key.insert(key.end(), {term.coefficient, std::ssize(term.atoms)});
    key.insert(key.end(), term.atoms.begin(), term.atoms.end());
    for (const std::uint32_t atom : term.atoms) include(whole, atoms[atom].summary);
  }
  const auto [entry, is_new] =
      known_polynomials_.try_emplace(std::move(key), Dim::from_expression(expressions_.size()));
  if (is_new) {
    whole.bounds = bounds(*terms);
    expressions_.push_back({std::move(*terms), whole});
  }
  return entry->second;
}

Polynomial DimAlgebra::State::terms(Dim dim) const {
  return dim.is_number() ? constant_polynomial(dim.number()) : expressions_[dim.expression()].terms;
}

Summary DimAlgebra::State::summary(Dim dim) const {
  return dim.is_number() ? Summary{.bounds = exactly(dim.number())} : expressions_[dim.expression()].summary;
}

const Atom* DimAlgebra::State::as_atom(Dim dim, Atom::Kind kind) const {
  if (dim.is_number()) return nullptr;
  const Polynomial& all = expressions_[dim.expression()].terms;
  if (all.size() != 1 || all[0].coefficient != 1 || all[0].atoms.size() != 1) return nullptr;
  const Atom& atom = atoms[all[0].atoms[0]];
  return atom.kind == kind ? &atom : nullptr;
}

Interval DimAlgebra::State::bounds(const Polynomial& terms) const {
  Interval sum{0, 0};
  for (const Term& term : terms) {
    Interval product = exactly(term.coefficient);
    for (const std::uint32_t atom : term.atoms) product = product * atoms[atom].summary.bounds;
    sum = rounded_outwards(sum.low + product.low, sum.high + product.high);
  }
  return sum;
}

bool DimAlgebra::State::proves_nonnegative(Dim a, Dim b, std::int64_t offset) const {
  const std::optional<Polynomial> difference = add_scaled(terms(a), terms(b), -1);
  return difference && proves_nonnegative(add_scaled(*difference, constant_polynomial(offset), 1), kProofEffort);
}

// Intervals forget that `min(n, 5)` and `n // 2` move with `n`, so the outermost such atom is put in terms of what it
// holds.
bool DimAlgebra::State::proves_nonnegative(const std::optional<Polynomial>& all, int effort) const {
  if (!all) return false;
  const Interval range = bounds(*all);
  if (range.low >= 0 || range.high < 0 || effort == 0) return range.low >= 0;
  const auto openable = std::ranges::find_if(all->rbegin(), all->rend(), [&](const Term& term) {
    if (term.atoms.size() != 1) return false;
    const Atom& atom = atoms[term.atoms[0]];
    return atom.kind == Atom::Kind::Minimum || atom.kind == Atom::Kind::Maximum ||
           (atom.kind == Atom::Kind::Quotient && atom.operands[1].is_number());
  });
  if (openable == all->rend()) return false;
  const Atom& atom = atoms[openable->atoms[0]];
  const std::int64_t factor = openable->coefficient;
  Polynomial rest = *all;
  std::erase(rest, *openable);
  if (atom.kind == Atom::Kind::Quotient) {
    // With q = n // k, n - (k - 1) <= k*q <= n. And a multiple of k that is above -k is not negative.
    const std::int64_t divisor = atom.operands[1].number();
    std::optional<Polynomial> scaled = add_scaled(constant_polynomial(divisor - 1), rest, divisor);
    if (scaled && factor > 0) scaled = add_scaled(*scaled, constant_polynomial(1 - divisor), factor);
    return scaled && proves_nonnegative(add_scaled(*scaled, terms(atom.operands[0]), factor), effort - 1);
  }
  const auto holds_for = [&](Dim side) {
    return proves_nonnegative(add_scaled(rest, terms(side), factor), effort - 1);
  };
  const bool one_is_enough = (atom.kind == Atom::Kind::Maximum) == (factor > 0);
  return one_is_enough ? std::ranges::any_of(atom.operands, holds_for) : std::ranges::all_of(atom.operands, holds_for);
}

bool DimAlgebra::State::vanishes_with(Dim dim, Dim cause, int effort) const {
  if (dim.is_number()) return dim == 0;
  const Polynomial all = terms(dim), zero = terms(cause);
  const auto vanishes = [&](Dim operand) { return effort > 0 && vanishes_with(operand, cause, effort - 1); };
  const auto is_size = [&](Dim operand) { return bounds(operand).low >= 0; };
  const auto atom_vanishes = [&](std::uint32_t index) {
    const std::vector<Dim>& operands = atoms[index].operands;
    if (zero == Polynomial{{{index}, 1}}) return true;
    switch (atoms[index].kind) {
      case Atom::Kind::Quotient: return vanishes(operands[0]);
      case Atom::Kind::Minimum:
        return std::ranges::all_of(operands, is_size) && std::ranges::any_of(operands, vanishes);
      case Atom::Kind::Broadcast: return std::ranges::any_of(operands, vanishes);
      default: return !operands.empty() && std::ranges::all_of(operands, vanishes);
    }
  };
  return std::ranges::all_of(all, [&](const Term& term) { return std::ranges::any_of(term.atoms, atom_vanishes); }) ||
         exact_quotient(all, zero);
}

}  // namespace regraft::analysis
