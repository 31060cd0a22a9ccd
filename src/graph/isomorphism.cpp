// Graph isomorphism: a graph and those nested in it become one labelled Boost graph, and VF2 matches two of those.

#include "regraft/isomorphism.hpp"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/vf2_sub_graph_iso.hpp>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>

#include "graph/gaps.hpp"
#include "graph/ir_version.hpp"
#include "graph/require.hpp"
#include "regraft/traverse.hpp"
#include "support/overloaded.hpp"

namespace regraft {
namespace {

enum class Role : std::uint8_t { Graph, Input, Output, Captured, Node };

struct Vertex {
  Role role = Role::Node;
  NodeId node;
  ValueId value;         // Of an input, an output or a captured value.
  std::size_t hash = 0;  // Of all that is upstream and downstream, so that VF2 seldom has a choice to take back.
};

/// For a value: the slots of its producer and of its reader. For what a graph or a node holds: where it holds it.
using Link = std::pair<std::size_t, std::size_t>;
constexpr std::size_t kHolds = SIZE_MAX;

using Labelled = boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS, Vertex, Link>;

/// Constants get no vertex: their readers compare them. Every edge goes from an earlier vertex to a later one.
class Flattener {
 public:
  Flattener(const Model& model, GraphId graph) : model_(model) {
    add_graph(graph);
    spread_hashes();
  }
  Labelled graph;

 private:
  std::size_t add_vertex(Vertex vertex, std::span<const ValueId> inputs) {
    std::vector<std::pair<std::size_t, Link>> edges;
    for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
      const ValueId value = inputs[slot];
      if (!value || stored_constant(model_, value)) continue;
      if (!origins_.contains(value)) origins_[value] = {boost::add_vertex({Role::Captured, {}, value}, graph), 0};
      edges.emplace_back(origins_[value].first, Link(origins_[value].second, slot));
    }
    boost::hash_combine(vertex.hash, vertex.role);
    const std::size_t added = boost::add_vertex(vertex, graph);
    for (const auto& [origin, link] : edges) boost::add_edge(origin, added, link, graph);
    return added;
  }

  std::size_t add_node(NodeId node) {
    std::vector<std::pair<std::size_t, Link>> held;
    for (const Attribute& attribute : model_.attributes(node)) {
      std::vector<GraphId> bodies;
      if (const auto* one = std::get_if<GraphId>(&attribute.value)) bodies = {*one};
      if (const auto* many = std::get_if<std::vector<GraphId>>(&attribute.value)) bodies = *many;
      for (std::size_t i = 0; i < bodies.size(); ++i)
        held.emplace_back(add_graph(bodies[i]), Link(attribute.name.index(), i));
    }
    const std::size_t vertex = add_vertex({Role::Node, node, {}, model_.op(node).index()}, model_.inputs(node));
    for (const auto& [body, link] : held) boost::add_edge(body, vertex, link, graph);
    for (std::size_t slot = 0; const ValueId output : model_.outputs(node)) origins_[output] = {vertex, slot++};
    return vertex;
  }

  std::size_t add_graph(GraphId id) {
    std::vector<std::pair<std::size_t, Link>> held;
    for (std::size_t slot = 0; const Port& port : true_inputs(model_, id)) {
      held.emplace_back(add_vertex({Role::Input, {}, port.value, slot}, {}), Link(kHolds, slot));
      origins_[port.value] = {held.back().first, 0};
      ++slot;
    }
    for (const NodeId node : model_.nodes(id)) {
      if (!model_.output(node) || !stored_constant(model_, model_.output(node)))
        held.emplace_back(add_node(node), Link(kHolds, 0));
    }
    for (std::size_t slot = 0; const Port& port : model_.graph(id).outputs) {
      held.emplace_back(add_vertex({Role::Output, {}, port.value, slot}, {&port.value, 1}), Link(kHolds, slot));
      ++slot;
    }
    const std::size_t vertex = add_vertex({Role::Graph}, {});
    for (const auto& [part, link] : held) boost::add_edge(part, vertex, link, graph);
    return vertex;
  }

  void spread_hashes() {
    const auto through = [&](std::size_t neighbour, const Link& link) {
      std::size_t hash = graph[neighbour].hash;
      boost::hash_combine(hash, link);
      return hash;
    };
    for (std::size_t vertex = 0; vertex < boost::num_vertices(graph); ++vertex) {
      std::size_t sum = 0;
      for (const auto edge : boost::make_iterator_range(boost::in_edges(vertex, graph))) {
        sum += through(boost::source(edge, graph), graph[edge]);
      }
      boost::hash_combine(graph[vertex].hash, sum);
    }
    for (std::size_t vertex = boost::num_vertices(graph); vertex-- > 0;) {
      std::size_t sum = 0;
      for (const auto edge : boost::make_iterator_range(boost::out_edges(vertex, graph))) {
        sum += through(boost::target(edge, graph), graph[edge]);
      }
      boost::hash_combine(graph[vertex].hash, sum);
    }
  }

  const Model& model_;
  std::unordered_map<ValueId, Link> origins_;  // The vertex that makes a value, and in which slot.
};

bool is_close(double a, double b, double tolerance, double least_size) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return true;
  return std::isfinite(a - b) && std::abs(a - b) <= tolerance * std::max({std::abs(a), std::abs(b), least_size});
}

bool same_tensor(const Tensor& a, const Tensor& b, double tolerance) {
  if (a == b) return true;
  if (!a || !b || tolerance == 0 || a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (!is_floating(a.dtype()) || !is_arithmetic(a.dtype())) return false;
  if (bit_width(a.dtype()) == 16) tolerance = std::max(tolerance, a.dtype() == DType::Float16 ? 0x1p-10 : 0x1p-7);
  const std::int64_t size = a.size();
  double largest = 0;
  for (std::int64_t i = 0; i < size; ++i) {
    if (std::isfinite(a.real_at(i))) largest = std::max(largest, std::abs(a.real_at(i)));
  }
  for (std::int64_t i = 0; i < size; ++i) {
    if (!is_close(a.real_at(i), b.real_at(i), tolerance, largest / 100)) return false;
  }
  return true;
}

bool same_float(float a, float b, double tolerance) {
  return tolerance == 0 ? std::bit_cast<std::uint32_t>(a) == std::bit_cast<std::uint32_t>(b)
                        : is_close(a, b, tolerance, 0);
}

/// Nested graphs count as equal here, since they have vertices of their own.
bool same_attribute(const AttributeValue& a, const AttributeValue& b, double tolerance) {
  const auto same = Overloaded{[&](float x, float y) { return same_float(x, y, tolerance); },
                               [&](const Tensor& x, const Tensor& y) { return same_tensor(x, y, tolerance); },
                               [](GraphId /*x*/, GraphId /*y*/) { return true; },
                               [](const auto& x, const auto& y) { return x == y; }};
  const auto with_b = Overloaded{[&]<class Item>(const std::vector<Item>& list) {
                                   return std::ranges::equal(list, std::get<std::vector<Item>>(b), same);
                                 },
                                 [&]<class Item>(const Item& one) { return same(one, std::get<Item>(b)); }};
  return a.index() == b.index() && std::visit(with_b, a);
}

/// Compares graphs of two models, and remembers what it found of their functions.
class Matcher {
 public:
  Matcher(const Model& a, const Model& b, const IsomorphismOptions& options) : a_(a), b_(b), options_(options) {}

  std::optional<std::unordered_map<NodeId, NodeId>> match(GraphId graph_of_a, GraphId graph_of_b) {
    const Labelled first = Flattener(a_, graph_of_a).graph;
    const Labelled second = Flattener(b_, graph_of_b).graph;
    const std::size_t size = boost::num_vertices(first);
    if (size != boost::num_vertices(second) || first[size - 1].hash != second[size - 1].hash) return std::nullopt;

    std::optional<std::unordered_map<NodeId, NodeId>> found;
    const auto record = [&](const auto& forward, const auto& /*backward*/) {
      found.emplace();
      for (std::size_t vertex = 0; vertex < size; ++vertex) {
        if (first[vertex].node) found->emplace(first[vertex].node, second[boost::get(forward, vertex)].node);
      }
      return false;  // One is enough.
    };
    std::vector<std::size_t> order(size);
    std::iota(order.begin(), order.end(), 0);
    boost::vf2_graph_iso(
        first, second, record, boost::get(boost::vertex_index, first), boost::get(boost::vertex_index, second), order,
        [&](const auto& x, const auto& y) { return first[x] == second[y]; },
        [&](std::size_t x, std::size_t y) { return same_vertex(first[x], second[y]); });
    return found && same_defaults(graph_of_a, graph_of_b) ? found : std::nullopt;
  }

 private:
  bool same_vertex(const Vertex& x, const Vertex& y) {
    if (x.hash != y.hash || x.role != y.role) return false;
    switch (x.role) {
      case Role::Node: return same_node(x.node, y.node);
      case Role::Input: return same_port(x.value, y.value) && same_default(x.value, y.value);
      case Role::Output: return same_port(x.value, y.value) && same_operand(x.value, y.value);
      case Role::Captured: return &a_ == &b_ ? x.value == y.value : a_.name(x.value) == b_.name(y.value);
      default: return true;
    }
  }

  bool same_port(ValueId x, ValueId y) const {
    const TensorType* first = a_.declared_type(x);
    const TensorType* second = b_.declared_type(y);
    return first == nullptr || second == nullptr || first->dtype == DType::Unknown || second->dtype == DType::Unknown ||
           first->dtype == second->dtype;
  }

  bool same_default(ValueId x, ValueId y) const {
    const Tensor* first = a_.initializer(x);
    const Tensor* second = b_.initializer(y);
    return first == nullptr || second == nullptr ? first == second : same_tensor(*first, *second, options_.tolerance);
  }

  bool same_operand(ValueId x, ValueId y) const {
    if (!x || !y) return x == y;
    return same_tensor(stored_constant(a_, x), stored_constant(b_, y), options_.tolerance);
  }

  bool same_attributes(std::span<const Attribute> first, std::span<const Attribute> second) const {
    return first.size() == second.size() && std::ranges::all_of(first, [&](const Attribute& attribute) {
             const auto other = std::ranges::find(second, attribute.name, &Attribute::name);
             return other != second.end() && same_attribute(attribute.value, other->value, options_.tolerance);
           });
  }

  bool same_defaults(GraphId x, GraphId y) const {
    const Function *first = a_.function_with_body(x), *second = b_.function_with_body(y);
    return first == nullptr || second == nullptr || same_attributes(first->defaults, second->defaults);
  }

  bool same_node(NodeId x, NodeId y) {
    const Op op = a_.op(x);
    const std::int64_t first = a_.opset(a_.graph_of(x), op.domain());
    const std::int64_t second = b_.opset(b_.graph_of(y), op.domain());
    // A graph that belongs to nothing yet has no opset.
    if (op != b_.op(y) || (first != second && first != 0 && second != 0)) return false;
    return std::ranges::equal(without_trailing_gaps(a_.outputs(x)), without_trailing_gaps(b_.outputs(y)),
                              [](ValueId p, ValueId q) { return !p == !q; }) &&
           std::ranges::equal(without_trailing_gaps(a_.inputs(x)), without_trailing_gaps(b_.inputs(y)),
                              [&](ValueId p, ValueId q) { return same_operand(p, q); }) &&
           same_attributes(a_.attributes(x), b_.attributes(y)) && same_callee(x, y);
  }

  bool same_callee(NodeId x, NodeId y) {
    if (!options_.compare_functions) return true;
    const Function* first = a_.callee(x);
    const Function* second = b_.callee(y);
    if (first == nullptr || second == nullptr || first == second) return first == second;
    // It starts as true, which ends the comparison of a function that calls itself.
    const auto [known, is_new] = same_bodies_.emplace(std::pair(first->body, second->body), true);
    if (is_new) known->second = match(first->body, second->body).has_value();
    return known->second;
  }

  const Model& a_;
  const Model& b_;
  const IsomorphismOptions& options_;
  std::map<std::pair<GraphId, GraphId>, bool> same_bodies_;
};

}  // namespace

std::optional<std::unordered_map<NodeId, NodeId>> find_isomorphism(const Model& a, GraphId graph_of_a, const Model& b,
                                                                   GraphId graph_of_b,
                                                                   const IsomorphismOptions& options) {
  require_graph(a, graph_of_a);
  require_graph(b, graph_of_b);
  return Matcher(a, b, options).match(graph_of_a, graph_of_b);
}

bool is_isomorphic(const Model& a, const Model& b, const IsomorphismOptions& options) {
  return find_isomorphism(a, Model::main_graph(), b, Model::main_graph(), options).has_value();
}

}  // namespace regraft
