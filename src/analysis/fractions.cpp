// Sizes that pass through a floating type, as in `int(ceil(n / 2))` or `arange(n, dtype=float)`.

#include <bit>
#include <cmath>

#include "analysis/evaluate.hpp"
#include "analysis/operators.hpp"

namespace regraft::analysis {
namespace {

const Op kCast("Cast"), kCastLike("CastLike"), kCeil("Ceil"), kDiv("Div"), kFloor("Floor"), kMul("Mul");

constexpr std::int64_t kLargestFactor = 64;
constexpr double kLargestExact = 0x1p24;

bool is_wide(DType dtype) { return dtype == DType::Float || dtype == DType::Double; }

/// A quotient that was rounded still lies between the same integers, but a multiple of it need not.
bool is_exact(const Fraction& fraction) {
  return std::has_single_bit(static_cast<std::uint64_t>(fraction.denominator)) &&
         fraction.denominator <= kLargestFactor;
}

std::optional<Fraction> scaled(const Site& site) {
  const std::optional<Fraction> a = fraction_of(site, 0), b = fraction_of(site, 1);
  if (!a || !b || !is_exact(*a) || !is_exact(*b)) return std::nullopt;
  if (site.op == kMul) {
    for (const Dim factor : {a->numerator, b->numerator}) {
      if (factor.number() > kLargestFactor || factor.number() < -kLargestFactor) return std::nullopt;
    }
    const Fraction product{site.dims.multiply(a->numerator, b->numerator), a->denominator * b->denominator};
    return is_exact(product) ? std::optional(product) : std::nullopt;
  }
  if (!b->numerator.is_number() || b->numerator.number() <= 0 || b->numerator.number() > INT32_MAX ||
      b->denominator != 1)
    return std::nullopt;
  return Fraction{a->numerator, a->denominator * b->numerator.number()};
}

void cast(Site& site) {
  const std::optional<Fraction> source = fraction_of(site, 0);
  if (!source) return;
  const DType to = site.outputs[0].dtype;
  if (is_wide(to)) {
    site.outputs[0].fraction = source;
  } else if (is_integer(to) && (source->denominator == 1 || site.dims.is_nonnegative(source->numerator))) {
    site.set_elements({site.dims.floor_divide(source->numerator, source->denominator)});
  }
}

}  // namespace

std::optional<Fraction> fraction_of(const Site& site, std::size_t slot) {
  const Facts& facts = *site.inputs[slot];
  if (facts.fraction || small_size(facts) != 1) return facts.fraction;
  if (facts.elements) {
    const Dim element = facts.elements->front();
    return site.dims.is_arbitrary(element) ? std::nullopt : std::optional(Fraction{element});
  }
  const Tensor tensor = is_wide(facts.dtype) ? site.constant(slot) : Tensor();
  for (std::int64_t denominator = 1; tensor && denominator <= kLargestFactor; denominator *= 2) {
    const double numerator = tensor.real_at(0) * static_cast<double>(denominator);
    if (numerator == std::floor(numerator) && std::abs(numerator) <= kLargestExact) {
      return Fraction{static_cast<std::int64_t>(numerator), denominator};
    }
  }
  return std::nullopt;
}

void carry_fraction(Site& site) {
  Facts& output = site.outputs[0];
  if (small_size(output) != 1 || !site.has(0)) return;
  const std::optional<Fraction>& first = site.inputs[0]->fraction;
  if (site.op == kCast || site.op == kCastLike) {
    if (first || (!site.inputs[0]->constant && is_wide(output.dtype))) cast(site);
  } else if (site.op == kMul || site.op == kDiv) {
    if (first || site.inputs[1]->fraction) output.fraction = scaled(site);
  } else if (first && site.op == kFloor) {
    output.fraction = Fraction{site.dims.floor_divide(first->numerator, first->denominator)};
  } else if (first && site.op == kCeil) {
    output.fraction = Fraction{site.dims.ceil_divide(first->numerator, first->denominator)};
  } else if (first && only_moves_data(site.op)) {
    output.fraction = first;
  }
}

}  // namespace regraft::analysis
