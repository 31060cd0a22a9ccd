#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "regraft/attribute.hpp"
#include "regraft/symbol.hpp"
#include "regraft/type.hpp"

// ONNX's operator schemas, from a table that the build extracts from libonnx. Asking libonnx at run time would cost
// more than a whole run on a small model.
namespace regraft::onnx {

enum class Arity : std::uint8_t { Single, Optional, Variadic };

/// An input or output of an operator.
struct Formal {
  Symbol name;
  Arity arity = Arity::Single;
  std::uint64_t dtypes = 0;  ///< Bit n: a tensor of DType n is allowed.
  Symbol type_variable;      ///< Formals with the same one have the same type. Empty if each may have its own.

  bool allows(DType dtype) const {
    return static_cast<unsigned>(dtype) < 64 && (dtypes >> static_cast<int>(dtype) & 1);
  }
};

enum class AttributeKind : std::uint8_t { Int, Float, String, Ints, Floats, Strings, Tensor, Graph, Other };

struct AttributeSchema {
  Symbol name;
  AttributeKind kind = AttributeKind::Other;
  bool required = false;
  std::optional<AttributeValue> default_value;
  std::string_view doc;
};

/// One version of one operator.
struct Schema {
  Op op;
  int since = 0;
  bool deprecated = false;  ///< The operator does not exist from this version on.
  std::vector<Formal> inputs;
  std::vector<Formal> outputs;
  int min_inputs = 0, max_inputs = 0, min_outputs = 0, max_outputs = 0;
  std::vector<AttributeSchema> attributes;  ///< By name.
  std::string_view doc;

  const AttributeSchema* attribute(Symbol name) const;
  std::optional<std::size_t> input_slot(Symbol name) const;
  /// The formal that governs a slot, the last one if it is variadic; null past the end.
  const Formal* input(std::size_t slot) const;
  const Formal* output(std::size_t slot) const;
};

// All of these are thread-safe, quick once an operator has been asked for, and return what lives for ever.

/// Oldest first. Empty for a custom operator.
std::span<const Schema> schema_versions(Op op);
/// The version in force at `opset`. Null if there is none, if it is deprecated, or if `opset` is newer than
/// `newest_opset`, since the operator may have changed by then.
const Schema* find_schema(Op op, std::int64_t opset);
/// The newest opset that the table knows of a domain, or 0 if the domain is not ONNX's own.
int newest_opset(Symbol domain = {});
/// The names of a domain's operators, sorted.
std::span<const std::string_view> operator_names(Symbol domain = {});

// What the schemas leave unsaid.

/// Its result does not depend on the order of its inputs: Add, Mul, And, Max, Equal, ...
bool is_commutative(Op op);
/// Its inputs are broadcast against each other, element by element: Add, Pow, PRelu, Where, Less, ...
bool is_broadcasting(Op op);
/// It always draws random numbers. Dropout, which does so only in training mode, is not among these.
bool is_random(Op op);
/// Whether some version of the operator has an attribute of this name.
bool is_ever_attribute(Op op, Symbol name);

}  // namespace regraft::onnx
