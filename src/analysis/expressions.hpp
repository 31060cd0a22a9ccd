#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <deque>
#include <limits>
#include <optional>
#include <vector>

#include "analysis/dim.hpp"
#include "analysis/polynomial.hpp"

namespace regraft::analysis {

/// Bounds on an integer. Each is infinite or small enough for a double to hold it exactly.
struct Interval {
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();
  double low = -kInfinity, high = kInfinity;
};

/// What is known of an atom or an expression without looking inside it.
struct Summary {
  Interval bounds;
  std::uint32_t freshness = 0;
  std::uint32_t depth = 0;  ///< Of atoms inside atoms.
  bool arbitrary = false;
};

/// A factor that polynomials cannot take apart.
struct Atom {
  enum class Kind : std::uint8_t { Named, Fresh, Quotient, Minimum, Maximum, Broadcast, NonzeroOr };
  Kind kind = Kind::Fresh;
  Symbol name;
  std::vector<Dim> operands;
  Summary summary;
};

/// The atoms and the interned polynomials behind Dims. References into it last as long as it does.
struct DimAlgebra::State {
  struct Expression {
    Polynomial terms;
    Summary summary;
  };
  using Key = std::vector<std::int64_t>;
  static constexpr int kProofEffort = 4;  ///< How many atoms, one after the other, a proof may open.

  Dim fresh(bool is_size);
  Dim named(Symbol name);
  /// The same Dim for the same kind and operands.
  Dim compound(Atom::Kind kind, std::vector<Dim> operands, Interval bounds);
  Dim intern(std::optional<Polynomial> terms);  ///< A fresh unknown for nothing.

  Polynomial terms(Dim dim) const;
  Summary summary(Dim dim) const;
  Interval bounds(Dim dim) const { return summary(dim).bounds; }
  /// The atom that `dim` is, if it is exactly one and of that kind.
  const Atom* as_atom(Dim dim, Atom::Kind kind) const;
  /// Whether `a - b + offset` is provably not negative.
  bool proves_nonnegative(Dim a, Dim b, std::int64_t offset) const;

  bool vanishes_with(Dim dim, Dim cause, int effort = kProofEffort) const;

  std::deque<Atom> atoms;
  std::uint32_t fresh_count = 0;

 private:
  Dim add_atom(Atom atom);
  Interval bounds(const Polynomial& terms) const;
  bool proves_nonnegative(const std::optional<Polynomial>& terms, int effort) const;

  std::deque<Expression> expressions_;
  boost::unordered_flat_map<Key, Dim> known_polynomials_, known_atoms_;
};

}  // namespace regraft::analysis
