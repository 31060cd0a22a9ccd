#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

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
  Dim floor_divide(Dim a, Dim b);
  Dim minimum(Dim a, Dim b);
  Dim maximum(Dim a, Dim b);
  Dim product(std::span<const Dim> factors);

  /// True or false where that holds for every size of the model's inputs, and otherwise nothing.
  std::optional<bool> equal(Dim a, Dim b);
  std::optional<bool> less(Dim a, Dim b);

  std::optional<Symbol> name_of(Dim dim) const;  ///< If it is exactly one dim_param.
  std::string to_string(Dim dim) const;          ///< "3", "batch", "2*seq + 1", "?".

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace regraft::analysis
