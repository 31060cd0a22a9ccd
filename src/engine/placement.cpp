#include "engine/placement.hpp"

#include <algorithm>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/vf2_sub_graph_iso.hpp>
#include <numeric>

namespace regraft::engine {
namespace {

/// Vertex 0 is the anchor, and vertex n + 1 is the root of join n. In the view an edge lists the joins that it serves.
using Roles = std::vector<std::uint32_t>;
using Digraph = boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS, Roles, Roles>;

bool has(const Roles& roles, std::uint32_t role) { return std::ranges::find(roles, role) != roles.end(); }

Digraph make_tree(std::span<const Join> joins) {
  Digraph tree(joins.size() + 1);
  for (std::uint32_t join = 0; join < joins.size(); ++join) {
    const auto parent = std::ranges::find(joins, joins[join].parent, &Join::root);
    boost::add_edge(parent == joins.end() ? 0 : parent - joins.begin() + 1, join + 1, Roles{join + 1}, tree);
  }
  return tree;
}

}  // namespace

void for_each_placement(std::span<const Join> joins, Ranked anchor, std::span<const ViewEdge> view,
                        FunctionRef<bool(std::span<const NodeId>)> found) {
  std::vector<Ranked> nodes{anchor};  // VF2 tries vertices by number, so number them in graph order.
  for (const ViewEdge& edge : view) nodes.push_back(edge.child);
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  if (nodes.size() <= joins.size()) return;
  const auto vertex = [&](Ranked node) -> std::size_t { return std::ranges::lower_bound(nodes, node) - nodes.begin(); };

  std::vector<std::tuple<std::size_t, std::size_t, std::uint32_t>> edges;
  for (const ViewEdge& edge : view) edges.emplace_back(vertex(edge.parent), vertex(edge.child), edge.join + 1);
  std::ranges::sort(edges);
  Digraph candidates(nodes.size());
  candidates[vertex(anchor)].push_back(0);
  Digraph::edge_descriptor last;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const auto [parent, child, role] = edges[i];
    if (i == 0 || parent != last.m_source || child != last.m_target)
      last = boost::add_edge(parent, child, candidates).first;
    candidates[last].push_back(role);
    if (!has(candidates[child], role)) candidates[child].push_back(role);
  }

  const Digraph tree = make_tree(joins);
  std::vector<std::size_t> order(joins.size() + 1);
  std::iota(order.begin(), order.end(), 0);
  std::vector<NodeId> roots(order.size());
  const auto report = [&](auto vertex_of_role, auto /*inverse*/) {
    for (const std::size_t role : order)
      roots[role == 0 ? 0 : joins[role - 1].root] = nodes[get(vertex_of_role, role)].node;
    return found(roots);
  };
  const auto same_edge = [&](Digraph::edge_descriptor wanted, Digraph::edge_descriptor offered) {
    return has(candidates[offered], tree[wanted].front());
  };
  const auto same_vertex = [&](std::size_t role, std::size_t offered) { return has(candidates[offered], role); };
  boost::vf2_subgraph_mono(tree, candidates, report, get(boost::vertex_index, tree),
                           get(boost::vertex_index, candidates), order, same_edge, same_vertex);
}

}  // namespace regraft::engine
