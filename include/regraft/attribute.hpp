#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "regraft/id.hpp"
#include "regraft/symbol.hpp"
#include "regraft/tensor.hpp"

namespace regraft {

/// In a function's body: whatever the caller gives for the function's attribute `name`.
struct AttributeReference {
  Symbol name;
  friend bool operator==(AttributeReference, AttributeReference) = default;
};

/// A kind that regraft carries along without reading, such as a sparse tensor or a type. Equal only as bytes.
struct OpaqueAttribute {
  Source source;
  friend bool operator==(OpaqueAttribute, OpaqueAttribute) = default;
};

using AttributeValue = std::variant<std::int64_t, float, std::string, std::vector<std::int64_t>, std::vector<float>,
                                    std::vector<std::string>, Tensor, std::vector<Tensor>, GraphId,
                                    std::vector<GraphId>, AttributeReference, OpaqueAttribute>;

struct Attribute {
  Symbol name;
  AttributeValue value;
  Source source;  ///< Leave it empty when you change the name or the value.
};

}  // namespace regraft
