// The Boost.Graph view of a model, and the breadth-first search on it.

#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/filtered_graph.hpp>
#include <boost/graph/reverse_graph.hpp>
#include <boost/property_map/property_map.hpp>
#include <unordered_map>

#include "graph/lists.hpp"
#include "graph/require.hpp"
#include "regraft/boost_graph.hpp"
#include "regraft/edit.hpp"
#include "regraft/traverse.hpp"

namespace regraft {
namespace {

template <class Item>
auto shared_range(std::vector<Item> items) {
  return boost::iterators::make_shared_container_range(std::make_shared<std::vector<Item>>(std::move(items)));
}

std::size_t length(const EdgeRange& edges) { return edges.second - edges.first; }

bool is_shared(const Model& model, ValueId value) {
  NodeId first;
  for (const Use use : model.readers(value)) {
    const NodeId user = model.ancestor_in(use.node, model.graph_of(value));
    if (first && user != first) return true;
    first = user;
  }
  return model.is_output(value);
}

/// What one search has met so far.
struct Walk {
  const Model& model;
  const Search& options;
  NodeId start;
  std::vector<NodeId> found;
  std::unordered_map<NodeId, bool> crossable;
  bool blocked = false;
};

struct Follows {
  const Walk* walk = nullptr;
  bool operator()(const GraphView::Edge& edge) const {
    const bool backward = walk->options.direction == Direction::Backward;
    if (walk->blocked || !walk->crossable.at(backward ? edge.target : edge.source)) return false;
    if (backward && stored_constant(walk->model, edge.value)) return false;
    return walk->options.follow_shared || !is_shared(walk->model, edge.value);
  }
};

struct Visitor : boost::default_bfs_visitor {
  Walk* walk = nullptr;
  template <class AnyGraph>
  void discover_vertex(NodeId node, const AnyGraph& /*graph*/) const {
    const bool is_target = node != walk->start && walk->options.target(walk->model, node);
    walk->crossable[node] = !is_target;
    if (is_target) walk->found.push_back(node);
    if (is_target || node == walk->start || !walk->options.allowed) return;
    walk->blocked = walk->blocked || !walk->options.allowed(walk->model, node);
  }
};

/// Colours are kept in a hash table, so that a search costs what it visits.
template <class AnyGraph>
void visit_from_start(const AnyGraph& graph, Walk& walk) {
  std::unordered_map<NodeId, boost::default_color_type> colours;
  boost::queue<NodeId> queue;
  boost::breadth_first_visit(graph, walk.start, queue, Visitor{{}, &walk}, boost::make_assoc_property_map(colours));
}

}  // namespace

EdgeRange out_edges(NodeId node, const GraphView& view) {
  std::vector<GraphView::Edge> edges;
  for (const ValueId value : view.model->outputs(node)) {
    if (!value) continue;
    for (const NodeId user : users(*view.model, value)) edges.push_back({node, user, value});
  }
  return shared_range(std::move(edges));
}

EdgeRange in_edges(NodeId node, const GraphView& view) {
  std::vector<GraphView::Edge> edges;
  for (const ValueId value : free_values(*view.model, {&node, 1})) {
    const NodeId maker = view.model->producer(value);
    if (maker && view.model->graph_of(maker) == view.graph) edges.push_back({maker, node, value});
  }
  return shared_range(std::move(edges));
}

std::size_t out_degree(NodeId node, const GraphView& view) { return length(out_edges(node, view)); }

std::size_t in_degree(NodeId node, const GraphView& view) { return length(in_edges(node, view)); }

std::size_t degree(NodeId node, const GraphView& view) { return in_degree(node, view) + out_degree(node, view); }

std::pair<GraphView::vertex_iterator, GraphView::vertex_iterator> vertices(const GraphView& view) {
  return shared_range(node_list(*view.model, view.graph));
}

std::size_t num_vertices(const GraphView& view) { return node_list(*view.model, view.graph).size(); }

std::vector<NodeId> search(const Model& model, NodeId start, const Search& options) {
  require_live(model, start, "search from");
  if (!options.target) fail("a search needs a target");
  Walk walk{model, options, start};
  const GraphView view{&model, model.graph_of(start)};
  const boost::filtered_graph<GraphView, Follows> followed(view, Follows{&walk});
  if (options.direction == Direction::Forward) {
    visit_from_start(followed, walk);
  } else {
    visit_from_start(boost::make_reverse_graph(followed), walk);
  }
  if (walk.blocked) walk.found.clear();
  return std::move(walk.found);
}

}  // namespace regraft
