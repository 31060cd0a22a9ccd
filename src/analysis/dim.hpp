#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "regraft/symbol.hpp"

namespace regraft::analysis {

/// An integer that may be known only when the model runs: a number, or an expression that a DimAlgebra holds.
/// Expressions are kept in a normal form, so `==` proves two equal; `!=` proves nothing.
class Dim {
 public:
  Dim() = default;
  Dim(std::int64_t number) : number_(number) {}
  static Dim from_expression(std::uint32_t index) {
    Dim dim;
    dim.expression_ = index + 1;
    return dim;
  }

  bool is_number() const { return expression_ == 0; }
  std::int64_t number() const { return number_; }
  std::uint32_t expression() const { return expression_ - 1; }
  friend bool operator==(Dim, Dim) = default;

 private:
  std::int64_t number_ = 0;
  std::uint32_t expression_ = 0;
};

/// Arithmetic on Dims. A result that cannot be expressed, or would overflow, is a fresh unknown.
class DimAlgebra {
 public:
  DimAlgebra();
  DimAlgebra(const DimAlgebra&) = delete;
  DimAlgebra& operator=(const DimAlgebra&) = delete;
  ~DimAlgebra();

  Dim named(Symbol name);  ///< A model's dim_param: a size, so never negative.
  Dim fresh_size();        ///< A size that is provably equal only to itself.
  Dim fresh_integer();     ///< The same, of either sign.

  Dim add(Dim a, Dim b);
  Dim subtract(Dim a, Dim b);
  Dim multiply(Dim a, Dim b);
  Dim floor_divide(Dim a, Dim b);  ///< On the runs where `b` is not 0.
  Dim ceil_divide(Dim a, Dim b);   ///< For a positive `b`.
  Dim minimum(Dim a, Dim b);
  Dim maximum(Dim a, Dim b);
  Dim product(std::span<const Dim> factors);
  /// The size that two sizes broadcast to, on the runs where they do. Nothing if they never do.
  std::optional<Dim> broadcast(Dim a, Dim b);
  /// The size `a`, or `b` where `a` is 0: what Reshape makes of an entry of its target.
  Dim nonzero_or(Dim a, Dim b);
  /// `dim` on the runs where it is not negative, in a form that is provably so.
  Dim as_size(Dim dim);

  /// True or false where that holds for every size of the model's inputs, and otherwise nothing.
  std::optional<bool> equal(Dim a, Dim b);
  std::optional<bool> less(Dim a, Dim b);
  bool is_nonnegative(Dim dim) { return less(dim, 0) == false; }  ///< Provably.
  /// Expressions of which one is 0 exactly when the size `dim` is: `batch` and `seq` for `8*batch*seq`.
  std::vector<Dim> zero_causes(Dim dim);
  /// Whether the size `dim` is provably 0 whenever `cause`, one of some size's `zero_causes`, is.
  bool vanishes_with(Dim dim, Dim cause);

  /// Whether it holds a `fresh_integer`, and so comes from data, whose arithmetic can overflow, and not from sizes.
  bool is_arbitrary(Dim dim) const;
  /// 0 if it holds no fresh unknown; else the `fresh_count` just after the newest of them was made.
  std::uint32_t freshness(Dim dim) const;
  std::uint32_t fresh_count() const;
  /// Of two ways to say one integer, the one that says more: a number, else the older unknowns, else `a`.
  Dim simpler(Dim a, Dim b) const;

  /// Its value on a run where the dim_params have these sizes. Nothing if it holds a fresh unknown or divides by 0.
  std::optional<std::int64_t> value_of(Dim dim, const std::function<std::int64_t(Symbol)>& size_of);
  std::optional<Symbol> name_of(Dim dim) const;  ///< If it is exactly one dim_param.
  std::string to_string(Dim dim) const;          ///< "3", "batch", "2*seq + 1", "?".

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace regraft::analysis
