#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/candidates.hpp"
#include "engine/plan.hpp"
#include "support/function_ref.hpp"

namespace regraft::engine {

/// `child` is a candidate for the root of join number `join`, if `parent` is placed at that join's parent.
struct ViewEdge {
  Ranked parent;
  Ranked child;
  std::uint32_t join = 0;
};

/// Runs Boost's VF2 to embed the tree of `joins` in a view of the candidates, with the first root at `anchor`. Calls
/// `found` with the node of each root, for one placement after another in graph order, until it returns false.
void for_each_placement(std::span<const Join> joins, Ranked anchor, std::span<const ViewEdge> view,
                        FunctionRef<bool(std::span<const NodeId>)> found);

}  // namespace regraft::engine
