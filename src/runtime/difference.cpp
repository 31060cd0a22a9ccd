// Whether two tensors are the same result.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/spelling.hpp"
#include "regraft/compare.hpp"

namespace regraft {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kLeastSize = 1e-4;

double default_tolerance(DType dtype) {
  return dtype == DType::BFloat16 ? 5e-2 : dtype == DType::Float16 ? 1e-2 : 1e-3;
}

/// Rounding errors follow the size of the terms, not of their sum, so an element near 0 is as far off as the others.
double typical_magnitude(const Tensor& tensor) {
  std::vector<double> magnitudes;
  for (std::int64_t i = 0, count = tensor.size(); i < count; ++i) {
    const double magnitude = std::abs(tensor.real_at(i));
    if (magnitude > 0 && magnitude < kInfinity) magnitudes.push_back(magnitude);
  }
  return median(std::move(magnitudes));
}

}  // namespace

double median(std::vector<double> samples) {
  if (samples.empty()) return 0;
  const auto middle = samples.begin() + std::ssize(samples) / 2;
  std::ranges::nth_element(samples, middle);
  return samples.size() % 2 == 1 ? *middle : *middle / 2 + *std::max_element(samples.begin(), middle) / 2;
}

Difference find_difference(const Tensor& expected, const Tensor& actual, std::optional<double> tolerance) {
  if (!expected || !actual) return {.fault = "not a tensor, so it cannot be compared"};
  if (expected.dtype() != actual.dtype() || expected.shape() != actual.shape()) {
    return {.fault = fmt::format("{} became {}", show_type(expected), show_type(actual))};
  }
  Difference difference{.elements = expected.size()};
  if (expected == actual) return difference;
  if (!is_arithmetic(expected.dtype())) return {.fault = "the elements differ", .elements = expected.size()};

  const bool floating = is_floating(expected.dtype());
  const double allowed = tolerance.value_or(default_tolerance(expected.dtype()));
  const double typical = typical_magnitude(expected);
  for (std::int64_t i = 0; i < difference.elements; ++i) {
    const double want = expected.real_at(i);
    const double got = actual.real_at(i);
    const bool same = floating ? want == got || (std::isnan(want) && std::isnan(got))
                               : expected.integer_at(i) == actual.integer_at(i);
    if (same) continue;
    const bool finite = std::isfinite(want) && std::isfinite(got);
    const double error = finite ? std::max(std::abs(want - got), floating ? 0.0 : 1.0) : kInfinity;
    const double relative = finite ? error / std::max(std::abs(want) + typical, kLeastSize) : kInfinity;
    difference.largest = std::max(difference.largest, error);
    difference.largest_relative = std::max(difference.largest_relative, relative);
    if (!floating || relative > allowed) ++difference.beyond_tolerance;
  }
  return difference;
}

std::string to_string(const Difference& difference) {
  if (!difference.fault.empty()) return difference.fault;
  if (difference.largest == 0) return "identical";
  const std::string amount =
      fmt::format("by up to {:.3g} ({:.2g} relative)", difference.largest, difference.largest_relative);
  if (difference.agrees()) return "agrees; off " + amount;
  return fmt::format("{} of {} elements differ, {}", difference.beyond_tolerance, difference.elements, amount);
}

}  // namespace regraft
