#pragma once

#include <optional>

#include "engine/context.hpp"

// Comparisons with three outcomes: nothing means "not provable either way".
namespace regraft::engine {

/// Values of the graph are equal only to themselves.
std::optional<bool> equal(Context& context, const Datum& a, const Datum& b);
std::optional<bool> less(Context& context, const Datum& a, const Datum& b);
/// As in Python. A constant is true or false if all its elements are.
std::optional<bool> truth(Context& context, const Datum& datum);
/// Whether two numbers agree within a tolerance relative to the second.
bool is_close(double found, double wanted, double tolerance);
/// Whether a shape broadcasts to another without widening it.
std::optional<bool> broadcasts_to(Context& context, std::span<const analysis::Dim> small,
                                  std::span<const analysis::Dim> large);

inline constexpr double kApproximately = 1e-5;

/// Kleene's `and` over many outcomes.
class Conjunction {
 public:
  /// Returns false once the result is settled.
  bool add(std::optional<bool> outcome) {
    if (outcome != true && result_ != false) result_ = outcome;
    return result_ != false;
  }
  std::optional<bool> result() const { return result_; }

 private:
  std::optional<bool> result_ = true;
};

inline std::optional<bool> negation(std::optional<bool> outcome) {
  return outcome ? std::optional(!*outcome) : std::nullopt;
}

}  // namespace regraft::engine
