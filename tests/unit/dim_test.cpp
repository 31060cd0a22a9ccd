#include "analysis/dim.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

using namespace regraft;
using namespace regraft::analysis;

namespace {

/// An expression, and what plain arithmetic makes of it at some sizes.
struct Sample {
  Dim dim;
  std::int64_t value;
};

std::optional<Sample> combine(DimAlgebra& dims, unsigned choice, Sample a, Sample b) {
  const bool are_sizes = dims.is_nonnegative(a.dim) && dims.is_nonnegative(b.dim);
  switch (choice % 8) {
    case 0: return Sample{dims.add(a.dim, b.dim), a.value + b.value};
    case 1: return Sample{dims.subtract(a.dim, b.dim), a.value - b.value};
    case 2: return Sample{dims.multiply(a.dim, b.dim), a.value * b.value};
    case 3: return Sample{dims.minimum(a.dim, b.dim), std::min(a.value, b.value)};
    case 4: return Sample{dims.maximum(a.dim, b.dim), std::max(a.value, b.value)};
    case 5:
      if (!are_sizes) return std::nullopt;
      return Sample{dims.nonzero_or(a.dim, b.dim), a.value != 0 ? a.value : b.value};
    case 6:
      if (!are_sizes || (a.value != b.value && a.value != 1 && b.value != 1)) return std::nullopt;
      return Sample{dims.broadcast(a.dim, b.dim).value(), a.value == 1 ? b.value : a.value};
    default:
      if (b.value == 0) return std::nullopt;
      const double quotient = std::floor(static_cast<double>(a.value) / static_cast<double>(b.value));
      return Sample{dims.floor_divide(a.dim, b.dim), static_cast<std::int64_t>(quotient)};
  }
}

void check_claims(DimAlgebra& dims, Sample a, Sample b, const std::vector<Sample>& all) {
  INFO(dims.to_string(a.dim), " = ", a.value, " against ", dims.to_string(b.dim), " = ", b.value);
  CHECK(dims.less(a.dim, b.dim) != (a.value >= b.value));
  CHECK(dims.equal(a.dim, b.dim) != (a.value != b.value));
  if (a.value != 0 || !dims.is_nonnegative(a.dim)) return;
  CHECK((b.value == 0 || a.dim.is_number() || !dims.vanishes_with(b.dim, a.dim)));
  const std::vector<Dim> causes = dims.zero_causes(a.dim);
  const auto size_of = [&](Symbol name) { return all[name.text() == "m" ? 0 : 1].value; };
  CHECK(std::ranges::any_of(causes, [&](Dim cause) { return dims.value_of(cause, size_of).value_or(0) == 0; }));
}

}  // namespace

TEST_CASE("random expressions keep their values, and what is proved of them is true") {
  std::mt19937 random(1);
  for (int round = 0; round < 1500; ++round) {
    DimAlgebra dims;
    const auto pick = [&](unsigned limit) { return static_cast<std::int64_t>(random() % limit); };
    std::vector<Sample> all{{dims.named(Symbol("m")), pick(3)}, {dims.named(Symbol("n")), pick(round % 2 ? 3 : 20)}};
    const auto operand = [&] {
      const std::int64_t number = pick(11) - 3;
      return pick(3) == 0 ? Sample{number, number} : all[pick(all.size())];
    };
    for (int step = 0; step < 14; ++step) {
      const Sample a = operand(), b = operand();
      const std::optional<Sample> made = combine(dims, random(), a, b);
      if (!made || std::abs(made->value) > 10000 || dims.is_arbitrary(made->dim)) continue;
      INFO(dims.to_string(made->dim), " from ", dims.to_string(a.dim), " and ", dims.to_string(b.dim));
      CHECK(dims.value_of(made->dim, [&](Symbol name) { return all[name.text() == "m" ? 0 : 1].value; }) ==
            made->value);
      check_claims(dims, *made, operand(), all);
      check_claims(dims, operand(), *made, all);
      all.push_back(*made);
    }
  }
}

TEST_CASE("equal sizes get one form") {
  DimAlgebra dims;
  const Dim batch = dims.named(Symbol("batch")), seq = dims.named(Symbol("seq"));
  const Dim longer = dims.add(seq, 1);
  CHECK(dims.to_string(dims.add(longer, seq)) == "2*seq + 1");
  CHECK(dims.floor_divide(dims.product(std::vector<Dim>{batch, longer, 96}), dims.multiply(longer, 8)) ==
        dims.multiply(12, batch));
  CHECK(dims.floor_divide(dims.floor_divide(seq, 2), 4) == dims.floor_divide(seq, 8));
  CHECK(dims.ceil_divide(dims.ceil_divide(seq, 2), 2) == dims.ceil_divide(seq, 4));
  CHECK(dims.minimum(dims.floor_divide(seq, 2), seq) == dims.floor_divide(seq, 2));
  CHECK(dims.minimum(seq, INT64_MAX) == seq);
  CHECK(dims.as_size(dims.add(dims.minimum(seq, 1), dims.subtract(seq, 1))) == seq);
  CHECK(dims.equal(dims.multiply(seq, 2), 7) == false);
  CHECK(dims.less(dims.minimum(seq, batch), longer) == true);
  CHECK(dims.is_arbitrary(dims.multiply(INT64_MAX, 2)));
}

TEST_CASE("sizes that may be 1 broadcast to neither") {
  DimAlgebra dims;
  const Dim a = dims.named(Symbol("a")), b = dims.named(Symbol("b"));
  const Dim both = dims.broadcast(a, b).value();
  CHECK_FALSE(dims.equal(both, a).has_value());
  CHECK(dims.broadcast(b, a) == both);
  CHECK(dims.broadcast(both, a) == both);
  CHECK(dims.broadcast(a, 4) == Dim(4));
  CHECK(dims.broadcast(dims.minimum(a, 512), a) == a);
  CHECK_FALSE(dims.broadcast(3, 4));
}
