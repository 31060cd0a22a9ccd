#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <variant>

#include "analysis/dim.hpp"
#include "program/program.hpp"

namespace regraft::engine {

struct Datum;

/// A variable before the match reaches it.
struct Unbound {};
/// An absent input or attribute.
struct None {};
/// What cannot be proved or built. It spreads through an expression, and the rule does not fire.
struct Unknown {
  std::string_view why;   ///< Only while explaining.
  program::ExprId where;  ///< The innermost expression that gave it.
};
struct Integer {
  static constexpr std::int32_t kPlain = 0, kUnknownRank = -1;
  analysis::Dim value;
  /// An axis keeps the rank that it counts in, so that it equals both of its spellings. With a known rank it is
  /// counted from the front.
  std::int32_t rank = kPlain;
};
struct Real {
  double value = 0;
  bool single = false;  ///< Read from a float, so `eps == 1e-5` is compared in float.
};
struct List {
  const Datum* first = nullptr;
  std::uint32_t count = 0;
  ValueId origin;  ///< The value that it was read from, which can stand in for it where its elements are symbolic.

  std::span<const Datum> items() const;
};
/// `**attrs`: the attributes of `node` that `call` does not name.
struct OtherAttributes {
  NodeId node;
  const program::pattern::Call* call = nullptr;
};

/// What a variable or an expression of a rule stands for. Trivially copyable: lists and strings lie in the Context's
/// arena, and every tensor is a value of the graph or a draft.
struct Datum : std::variant<Unbound, None, Unknown, bool, Integer, Real, std::string_view, DType, Op, ValueId, List,
                            OtherAttributes> {
  using Variant = variant;
  using variant::variant;

  template <class T>
  const T* as() const {
    return std::get_if<T>(static_cast<const Variant*>(this));
  }
  template <class T>
  bool is() const {
    return as<T>() != nullptr;
  }
};

inline std::span<const Datum> List::items() const { return {first, count}; }

inline Datum integer(std::int64_t number) { return Integer{number}; }
/// An input or output as a rule sees it.
inline Datum value_or_none(ValueId value) { return value ? Datum(value) : Datum(None{}); }
inline List as_list(std::span<const Datum> items) { return {items.data(), static_cast<std::uint32_t>(items.size())}; }

}  // namespace regraft::engine
