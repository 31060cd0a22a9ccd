#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace regraft {

/// An interned name, the same in every model and thread. Comparing two is comparing integers.
/// Indices depend on what the process has seen, so no result may depend on their order.
class Symbol {
 public:
  Symbol() = default;  ///< The empty name, which is false.
  explicit Symbol(std::string_view text);

  std::string_view text() const;  ///< Valid until the process ends.
  std::uint32_t index() const { return index_; }
  explicit operator bool() const { return index_ != 0; }
  friend bool operator==(Symbol, Symbol) = default;

 private:
  std::uint32_t index_ = 0;
};

/// An interned operator: a domain and a name. Indices are small and dense, so they can index tables.
class Op {
 public:
  Op() = default;
  explicit Op(std::string_view name) : Op("", name) {}
  Op(std::string_view domain, std::string_view name);  ///< The domain "ai.onnx" is the same as "".

  Symbol domain() const;
  std::string_view name() const;
  std::uint32_t index() const { return index_; }
  explicit operator bool() const { return index_ != 0; }
  friend bool operator==(Op, Op) = default;

 private:
  std::uint32_t index_ = 0;
};

/// "Relu", or "com.acme.Silu".
std::string to_string(Op op);

}  // namespace regraft

template <>
struct std::hash<regraft::Symbol> {
  std::size_t operator()(regraft::Symbol symbol) const noexcept { return symbol.index(); }
};

template <>
struct std::hash<regraft::Op> {
  std::size_t operator()(regraft::Op op) const noexcept { return op.index(); }
};
