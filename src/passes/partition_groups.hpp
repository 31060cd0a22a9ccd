#pragma once

#include <cstdint>
#include <span>
#include <vector>

// Grouping the vertices of a directed acyclic graph, with no word of operators.
namespace regraft::passes {

/// Vertices are numbered in a topological order.
struct Dag {
  std::vector<bool> supported;
  std::vector<bool> is_weight;                 ///< Computed from constants alone.
  std::vector<std::uint32_t> first_source{0};  ///< For each vertex, and for the end, an index into `all_sources`.
  std::vector<std::uint32_t> all_sources;

  std::uint32_t size() const { return supported.size(); }
  std::span<const std::uint32_t> sources(std::uint32_t vertex) const {
    return {all_sources.data() + first_source[vertex], all_sources.data() + first_source[vertex + 1]};
  }
};

/// Groups of supported vertices, each ascending, in an order in which they can run.
using Groups = std::vector<std::vector<std::uint32_t>>;

/// As few groups as can be. Each vertex is in the first that can hold it, but a weight is in the last.
Groups fewest_groups(const Dag& dag);
/// Connected groups, of which no two that touch could be one.
Groups connected_groups(const Dag& dag);

}  // namespace regraft::passes
