#pragma once

#include <span>

#include "regraft/model.hpp"

namespace regraft {

/// A node's inputs or outputs, without the absent ones at the end, which mean the same as none.
inline std::span<const ValueId> without_trailing_gaps(std::span<const ValueId> values) {
  while (!values.empty() && !values.back()) values = values.first(values.size() - 1);
  return values;
}

}  // namespace regraft
