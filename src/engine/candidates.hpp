#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "engine/automaton.hpp"
#include "support/function_ref.hpp"

namespace regraft::engine {

/// The nodes that match one root of a rule by themselves, and agree on the value that joins it to another root.
struct Bucket {
  RootRef root;
  GraphId graph;
  ValueId shared;  ///< None if the roots share no value.
  friend auto operator<=>(const Bucket&, const Bucket&) = default;
};

/// A node with its place in graph order: execution order as it was at the start, and new nodes after that.
struct Ranked {
  std::uint32_t rank = 0;
  NodeId node;
  friend auto operator<=>(Ranked, Ranked) = default;
};

/// An index for rules with several roots, so that finding a node's partners costs nothing for the readers of a value
/// that are none. Entries can be stale: whoever finds one so drops it.
class Candidates {
 public:
  enum class Verdict : std::uint8_t { Continue, Stop, Drop };

  /// Returns the anchors that failed for want of a node in this bucket.
  std::vector<NodeId> insert(const Bucket& bucket, Ranked candidate) {
    Contents& contents = buckets_[bucket];
    contents.nodes.insert(candidate);
    return std::exchange(contents.waiting, {});
  }

  void wait(const Bucket& bucket, NodeId anchor) { buckets_[bucket].waiting.push_back(anchor); }

  /// Visits the bucket in graph order, from `first_rank` on.
  void visit(const Bucket& bucket, std::uint32_t first_rank, FunctionRef<Verdict(Ranked)> visitor) {
    std::set<Ranked>& nodes = buckets_[bucket].nodes;
    for (auto entry = nodes.lower_bound({first_rank, NodeId(0)}); entry != nodes.end();) {
      const Verdict verdict = visitor(*entry);
      if (verdict == Verdict::Stop) return;
      entry = verdict == Verdict::Drop ? nodes.erase(entry) : std::next(entry);
    }
  }

  void clear() { buckets_.clear(); }

 private:
  struct Contents {
    std::set<Ranked> nodes;
    std::vector<NodeId> waiting;
  };
  std::map<Bucket, Contents> buckets_;
};

}  // namespace regraft::engine
