#include "passes/partition_groups.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <numeric>
#include <utility>

namespace regraft::passes {
namespace {

using Vertex = std::uint32_t;
using Vertices = std::vector<Vertex>;

/// For each vertex, the most times that a path to it leaves the supported vertices. No path leaves a stage and comes
/// back, so a stage can be one group. And no grouping has fewer, since each time that a path leaves, it ends a group.
std::vector<std::uint32_t> stages(const Dag& dag) {
  std::vector<std::uint32_t> stage(dag.size());
  for (Vertex vertex = 0; vertex < dag.size(); ++vertex) {
    for (const Vertex source : dag.sources(vertex)) {
      const bool leaves = dag.supported[source] && !dag.supported[vertex];
      stage[vertex] = std::max(stage[vertex], stage[source] + (leaves ? 1 : 0));
    }
  }
  return stage;
}

/// The graph with each group as one vertex. It starts from the connected parts of the stages, which is nearly the
/// answer, and then contracts each edge between two groups that is their only path. As in Pearce and Kelly's dynamic
/// topological sort, an order of the groups confines each search to what lies between the two.
class Quotient {
 public:
  explicit Quotient(const Dag& dag)
      : dag_(dag), sets_(dag.size()), rank_(dag.size()), before_(dag.size()), after_(dag.size()), visit_(dag.size()) {
    const std::vector<std::uint32_t> stage = stages(dag);
    for_each_edge([&](Vertex from, Vertex to) {
      if (dag.supported[from] && dag.supported[to] && stage[from] == stage[to]) sets_.union_set(from, to);
    });
    for_each_edge([&](Vertex from, Vertex to) {
      if (leader(from) == leader(to)) return;
      after_[leader(from)].push_back(to);
      before_[leader(to)].push_back(from);
    });
    // Within a stage, the unsupported vertices come first.
    Vertices order(dag.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {},
                             [&](Vertex vertex) { return 2 * stage[vertex] + (dag.supported[vertex] ? 1 : 0); });
    for (std::uint32_t rank = 0; rank < dag.size(); ++rank) rank_[order[rank]] = rank;
  }

  void contract_all() {
    for (bool changed = true; std::exchange(changed, false);) {
      for_each_edge([&](Vertex from, Vertex to) {
        if (!dag_.supported[from] || !dag_.supported[to] || leader(from) == leader(to)) return;
        changed = contract(leader(from), leader(to)) || changed;
      });
    }
  }

  Groups groups() {
    Groups by_rank(dag_.size());
    for (Vertex vertex = 0; vertex < dag_.size(); ++vertex) {
      if (dag_.supported[vertex]) by_rank[rank_[leader(vertex)]].push_back(vertex);
    }
    std::erase(by_rank, Vertices());
    return by_rank;
  }

 private:
  Vertex leader(Vertex vertex) { return sets_.find_set(vertex); }

  template <class Visit>
  void for_each_edge(const Visit& visit) const {
    for (Vertex vertex = 0; vertex < dag_.size(); ++vertex) {
      for (const Vertex source : dag_.sources(vertex)) visit(source, vertex);
    }
  }

  /// A breadth-first search from one end of an edge, among the groups that are ranked between its ends.
  struct Front {
    const std::vector<Vertices>& neighbours;
    Vertices reached;
    std::uint64_t mark;
    std::size_t group = 0, edge = 0;
    bool is_done() const { return group == reached.size(); }
  };

  /// Follows one more edge. False if that shows a second path between the ends.
  bool advance(Front& front, const Front& other, Vertex from, Vertex to) {
    const Vertices& neighbours = front.neighbours[front.reached[front.group]];
    if (front.edge == neighbours.size()) {
      ++front.group;
      front.edge = 0;
      return true;
    }
    const Vertex next = leader(neighbours[front.edge++]);
    if (next == other.reached.front()) return front.group == 0;
    if (rank_[next] <= rank_[from] || rank_[next] >= rank_[to] || visit_[next] == front.mark) return true;
    if (visit_[next] == other.mark) return false;
    visit_[next] = front.mark;
    front.reached.push_back(next);
    return true;
  }

  bool contract(Vertex from, Vertex to) {
    Front forward{after_, {from}, ++marks_};
    Front backward{before_, {to}, ++marks_};
    // The two searches take turns. If one end has no neighbour in between, it can move to the other at once.
    while (!forward.is_done() || !backward.is_done()) {
      if (forward.is_done() && forward.reached.size() == 1) return join(from, to, rank_[to]);
      if (backward.is_done() && backward.reached.size() == 1) return join(from, to, rank_[from]);
      if (!forward.is_done() && !advance(forward, backward, from, to)) return false;
      if (!backward.is_done() && !advance(backward, forward, from, to)) return false;
    }
    // What `to` needs takes the earliest of the ranks that the two searches cover, and what needs `from` the latest.
    const auto by_rank = [&](Vertex group) { return rank_[group]; };
    std::ranges::sort(backward.reached, {}, by_rank);
    std::ranges::sort(forward.reached, {}, by_rank);
    Vertices moved = std::move(backward.reached);
    moved.insert(moved.end(), forward.reached.begin(), forward.reached.end());
    std::vector<std::uint32_t> ranks(moved.size());
    std::ranges::transform(moved, ranks.begin(), by_rank);
    std::ranges::sort(ranks);
    for (std::size_t i = 0; i < moved.size(); ++i) rank_[moved[i]] = ranks[i];
    return join(from, to, rank_[to]);
  }

  bool join(Vertex from, Vertex to, std::uint32_t rank) {
    sets_.link(from, to);
    const Vertex kept = leader(to);
    const Vertex dropped = kept == to ? from : to;
    rank_[kept] = rank;
    for (std::vector<Vertices>* lists : {&before_, &after_}) {
      Vertices& longer = (*lists)[kept];
      Vertices shorter = std::exchange((*lists)[dropped], {});
      if (shorter.size() > longer.size()) std::swap(shorter, longer);
      std::ranges::copy_if(shorter, std::back_inserter(longer), [&](Vertex other) { return leader(other) != kept; });
    }
    return true;
  }

  const Dag& dag_;
  boost::disjoint_sets_with_storage<> sets_;
  // These are indexed by a group's leader. The lists hold any member of the neighbour.
  std::vector<std::uint32_t> rank_;
  std::vector<Vertices> before_, after_;
  std::vector<std::uint64_t> visit_;
  std::uint64_t marks_ = 0;
};

}  // namespace

Groups fewest_groups(const Dag& dag) {
  std::vector<std::uint32_t> stage = stages(dag);
  // A weight that is transposed or dequantised belongs with its first reader, not across a cut from it.
  constexpr std::uint32_t kUnread = UINT32_MAX;
  std::vector<std::uint32_t> last(dag.size(), kUnread);
  for (Vertex vertex = dag.size(); vertex-- > 0;) {
    if (dag.supported[vertex] && dag.is_weight[vertex] && last[vertex] != kUnread) stage[vertex] = last[vertex];
    for (const Vertex source : dag.sources(vertex)) {
      if (dag.supported[source]) last[source] = std::min(last[source], stage[vertex] - (dag.supported[vertex] ? 0 : 1));
    }
  }
  Groups groups;
  for (Vertex vertex = 0; vertex < dag.size(); ++vertex) {
    if (!dag.supported[vertex]) continue;
    if (groups.size() <= stage[vertex]) groups.resize(stage[vertex] + 1);
    groups[stage[vertex]].push_back(vertex);
  }
  return groups;
}

Groups connected_groups(const Dag& dag) {
  Quotient quotient(dag);
  quotient.contract_all();
  return quotient.groups();
}

}  // namespace regraft::passes
