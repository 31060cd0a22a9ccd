#pragma once

#include <cstddef>

#include "regraft/model.hpp"

namespace regraft {

/// The nodes of all graphs and functions, as reports count them. Constant nodes are left out, since they do no work.
inline std::size_t operator_count(const Model& model) {
  const Op constant("Constant");
  std::size_t count = model.node_count();
  for (NodeId node(0); node.index < model.node_limit(); ++node.index) {
    if (model.op(node) == constant && model.is_live(node)) --count;
  }
  return count;
}

}  // namespace regraft
