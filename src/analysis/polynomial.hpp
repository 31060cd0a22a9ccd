#pragma once

#include <cstdint>
#include <optional>
#include <vector>

// Polynomials with integer coefficients over numbered atoms. An operation gives nothing where its result would have
// so many terms, or such large coefficients, that it cannot be the arithmetic of sizes.
namespace regraft::analysis {

struct Term {
  std::vector<std::uint32_t> atoms;  ///< Ascending, with repeats for powers.
  std::int64_t coefficient = 0;
  friend bool operator==(const Term&, const Term&) = default;
};

/// In normal form: no zero term, no two with the same atoms, in graded lexicographic order with the constant last.
using Polynomial = std::vector<Term>;

/// `a + factor * b`.
std::optional<Polynomial> add_scaled(Polynomial a, const Polynomial& b, std::int64_t factor);
std::optional<Polynomial> multiplied(const Polynomial& a, const Polynomial& b);
/// The polynomial that gives `a` when multiplied by `b`, if there is one.
std::optional<Polynomial> exact_quotient(Polynomial a, const Polynomial& b);
/// The greatest term that divides each of `terms`, which are not empty. Its coefficient is positive.
Term common_factor(const std::vector<Term>& terms);
Polynomial constant_polynomial(std::int64_t number);

}  // namespace regraft::analysis
