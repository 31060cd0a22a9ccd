#pragma once

#include <boost/graph/graph_traits.hpp>
#include <boost/iterator/shared_container_iterator.hpp>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "regraft/model.hpp"

// The only header of regraft that needs Boost.
namespace regraft {

/// One graph of a model as a Boost.Graph BidirectionalGraph and VertexListGraph. Making a view costs nothing.
/// Its vertices are the nodes, and it has one edge for each value that one node makes and another reads, itself or in
/// a nested graph. `NodeId::index` can index a property map of `Model::node_limit` entries.
struct GraphView {
  const Model* model = nullptr;
  GraphId graph;

  struct Edge {
    NodeId source, target;
    ValueId value;
    friend bool operator==(const Edge&, const Edge&) = default;
  };
  struct traversal_category : boost::bidirectional_graph_tag, boost::vertex_list_graph_tag {};
  using vertex_descriptor = NodeId;
  using edge_descriptor = Edge;
  using directed_category = boost::bidirectional_tag;
  using edge_parallel_category = boost::allow_parallel_edge_tag;
  using vertex_iterator = boost::iterators::shared_container_iterator<std::vector<NodeId>>;
  using out_edge_iterator = boost::iterators::shared_container_iterator<std::vector<Edge>>;
  using in_edge_iterator = out_edge_iterator;
  using edge_iterator = out_edge_iterator;
  using vertices_size_type = std::size_t;
  using edges_size_type = std::size_t;
  using degree_size_type = std::size_t;
  static NodeId null_vertex() { return {}; }
};

using EdgeRange = std::pair<GraphView::out_edge_iterator, GraphView::out_edge_iterator>;

inline NodeId source(const GraphView::Edge& edge, const GraphView& /*view*/) { return edge.source; }
inline NodeId target(const GraphView::Edge& edge, const GraphView& /*view*/) { return edge.target; }
EdgeRange out_edges(NodeId node, const GraphView& view);
EdgeRange in_edges(NodeId node, const GraphView& view);
std::size_t out_degree(NodeId node, const GraphView& view);
std::size_t in_degree(NodeId node, const GraphView& view);
std::size_t degree(NodeId node, const GraphView& view);
std::pair<GraphView::vertex_iterator, GraphView::vertex_iterator> vertices(const GraphView& view);
std::size_t num_vertices(const GraphView& view);

}  // namespace regraft
