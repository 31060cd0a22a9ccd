#pragma once

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <utility>

#include "regraft/model.hpp"

namespace regraft::passes {

/// Remembers the first of each kind of thing, for passes that replace the later ones. Visit the graphs outermost
/// first, and the nodes of each in order.
template <class Entry>
class ScopedTable {
 public:
  explicit ScopedTable(const Model& model) : model_(model) {}

  /// An entry with this hash, of `graph` or of a graph round it, that `suits`. Failing that it enters `entry`, and
  /// returns it.
  template <class Predicate>
  Entry find_or_add(GraphId graph, std::size_t hash, Entry entry, Predicate suits) {
    for (GraphId scope = graph; scope; scope = model_.parent(scope)) {
      for (Key key{scope.index, hash};; ++key.second) {
        const auto found = entries_.find(key);
        if (found == entries_.end()) break;
        if (suits(found->second)) return found->second;
      }
    }
    for (Key key{graph.index, hash}; !entries_.emplace(key, entry).second;) ++key.second;
    return entry;
  }

 private:
  using Key = std::pair<std::size_t, std::size_t>;  // Entries whose hashes collide take the numbers that follow.

  const Model& model_;
  boost::unordered_flat_map<Key, Entry> entries_;
};

/// Whether `reader` may read the outputs of `maker`, a node of its own graph or of one round it.
inline bool runs_before(const Model& model, NodeId maker, NodeId reader) {
  return model.precedes(maker, model.ancestor_in(reader, model.graph_of(maker)));
}

}  // namespace regraft::passes
