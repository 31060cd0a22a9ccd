#include "analysis/polynomial.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>

namespace regraft::analysis {
namespace {

constexpr std::size_t kMostTerms = 64;
constexpr std::size_t kHighestDegree = 16;
constexpr std::int64_t kLargestCoefficient = std::int64_t{1} << 40;

bool is_modest(std::int64_t number) { return number >= -kLargestCoefficient && number <= kLargestCoefficient; }

bool append_product(std::vector<Term>& terms, const Term& a, const Term& b) {
  Term& term = terms.emplace_back();
  std::ranges::merge(a.atoms, b.atoms, std::back_inserter(term.atoms));
  return !__builtin_mul_overflow(a.coefficient, b.coefficient, &term.coefficient) &&
         term.atoms.size() <= kHighestDegree;
}

std::optional<Polynomial> normalised(std::vector<Term> terms) {
  std::ranges::sort(terms, [](const Term& a, const Term& b) {
    return a.atoms.size() != b.atoms.size() ? a.atoms.size() > b.atoms.size() : a.atoms < b.atoms;
  });
  Polynomial result;
  for (Term& term : terms) {
    if (!is_modest(term.coefficient)) return std::nullopt;
    if (!result.empty() && result.back().atoms == term.atoms) {
      result.back().coefficient += term.coefficient;
    } else {
      result.push_back(std::move(term));
    }
    if (result.back().coefficient == 0) result.pop_back();
  }
  if (result.size() > kMostTerms) return std::nullopt;
  return result;
}

std::optional<Polynomial> add_product(Polynomial sum, const Polynomial& a, const Polynomial& b) {
  for (const Term& left : a) {
    for (const Term& right : b) {
      if (!append_product(sum, left, right)) return std::nullopt;
    }
  }
  return normalised(std::move(sum));
}

}  // namespace

Polynomial constant_polynomial(std::int64_t number) { return number == 0 ? Polynomial() : Polynomial{{{}, number}}; }

std::optional<Polynomial> add_scaled(Polynomial a, const Polynomial& b, std::int64_t factor) {
  return add_product(std::move(a), b, constant_polynomial(factor));
}

std::optional<Polynomial> multiplied(const Polynomial& a, const Polynomial& b) { return add_product({}, a, b); }

std::optional<Polynomial> exact_quotient(Polynomial a, const Polynomial& b) {
  if (b.empty()) return std::nullopt;
  Polynomial quotient;
  while (!a.empty()) {
    if (quotient.size() == kMostTerms || !is_modest(a[0].coefficient) || a[0].coefficient % b[0].coefficient != 0 ||
        !std::ranges::includes(a[0].atoms, b[0].atoms)) {
      return std::nullopt;
    }
    Term& term = quotient.emplace_back(Term{{}, a[0].coefficient / b[0].coefficient});
    std::ranges::set_difference(a[0].atoms, b[0].atoms, std::back_inserter(term.atoms));
    std::optional<Polynomial> rest = add_product(std::move(a), b, {{term.atoms, -term.coefficient}});
    if (!rest) return std::nullopt;
    a = std::move(*rest);
  }
  return quotient;
}

Term common_factor(const std::vector<Term>& terms) {
  Term factor{terms[0].atoms, 0};
  for (const Term& term : terms) {
    std::vector<std::uint32_t> shared;
    std::ranges::set_intersection(factor.atoms, term.atoms, std::back_inserter(shared));
    factor = {std::move(shared), is_modest(term.coefficient) ? std::gcd(factor.coefficient, term.coefficient) : 1};
  }
  return factor;
}

}  // namespace regraft::analysis
