#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "regraft/id.hpp"

namespace regraft::engine {

/// What the search keeps for each node, small enough to stay in the cache.
struct alignas(8) NodeMarks {
  enum class Taken : std::uint8_t { No, Shared, Consumed };
  static constexpr std::uint8_t kUnlimited = 255;

  /// The greatest distance from a root at which a search looked through this node at its inputs. A change there can
  /// matter only to roots within that distance, which bounds what is looked at again after a rewrite.
  std::uint8_t reach = 0;
  bool in_match = false;
  Taken taken = Taken::No;  ///< By a match that was listed but not rewritten.
  bool revisited = false;
  std::uint8_t revisited_beyond = 0;  ///< How many levels of its readers are being looked at again.

  void note_reach(std::size_t distance) {
    reach = static_cast<std::uint8_t>(std::clamp<std::size_t>(distance, reach, kUnlimited));
  }
};

class Marks {
 public:
  void cover(std::size_t node_limit) {
    if (node_limit > marks_.size()) marks_.resize(node_limit + node_limit / 4);
  }
  NodeMarks& operator[](NodeId node) { return marks_[node.index]; }

 private:
  std::vector<NodeMarks> marks_;
};

}  // namespace regraft::engine
