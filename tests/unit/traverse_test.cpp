#include "regraft/traverse.hpp"

#include <boost/graph/graph_concepts.hpp>

#include "graph_helpers.hpp"
#include "regraft/boost_graph.hpp"

using namespace regraft;
using namespace regraft::testing;

BOOST_CONCEPT_ASSERT((boost::BidirectionalGraphConcept<GraphView>));
BOOST_CONCEPT_ASSERT((boost::VertexListGraphConcept<GraphView>));

namespace {

std::string found(const Model& model, std::string_view start, const Search& options) {
  return results_of(model, search(model, maker(model, start), options));
}

NodePredicate ops(std::initializer_list<std::string_view> names) {
  std::vector<Op> list;
  for (const std::string_view name : names) list.emplace_back(name);
  return is_one_of(list);
}

}  // namespace

TEST_CASE("a search crosses allowed operators, skips constants and stops at targets") {
  const Model model = parse_graph(R"(g (float[2] x, float[2] z) => (float[2] y) {
    far = Exp(x)  deep = Exp(far)  a = Neg(deep)  k = Constant<value_float = 2.0>()  b = Mul(a, k)
    near = Exp(z)  y = Add(b, near) })");
  CHECK(found(model, "y", {.target = ops({"Exp"}), .allowed = ops({"Mul", "Neg"})}) == "near deep");
  CHECK(found(model, "y", {.target = ops({"Exp"})}) == "near deep");
  CHECK(found(model, "y", {.target = ops({"Exp"}), .allowed = ops({"Mul"})}) == "");
  CHECK(found(model, "y", {.target = ops({"Constant"})}) == "");
  CHECK(found(model, "deep", {.target = ops({"Exp"})}) == "far");
  CHECK(found(model, "far", {Direction::Forward, ops({"Mul"}), ops({"Exp", "Neg"})}) == "b");
  const auto named_a = [](const Model& graph, NodeId node) { return graph.name(graph.output(node)) == "a"; };
  CHECK(found(model, "y", {.target = named_a}) == "a");
}

TEST_CASE("shared values are followed on request, and a diamond is not a cycle") {
  const Model model = parse_graph(R"(g (float[2] x) => (float[2] y) {
    top = Exp(x)  l = Neg(top)  r = Abs(top)  sum = Add(l, r)  y = Mul(sum, sum) })");
  CHECK(found(model, "y", {.target = ops({"Exp"})}) == "");
  CHECK(found(model, "y", {.target = ops({"Add"})}) == "sum");
  CHECK(found(model, "y", {.target = ops({"Exp"}), .follow_shared = true}) == "top");
  CHECK(found(model, "top", {.direction = Direction::Forward, .target = ops({"Mul"})}) == "");
  CHECK(found(model, "top", {.direction = Direction::Forward, .target = ops({"Mul"}), .follow_shared = true}) == "y");
}

TEST_CASE("a capture is an edge to the node that holds the graph") {
  const Model model = parse_graph(R"(g (float[2] x, bool c) => (float[2] y) { a = Relu(x)
    y = If(c) <then_branch = t () => (float[2] p) { p = Neg(a) }, else_branch = e () => (float[2] q) { q = Abs(a) }> })");
  CHECK(found(model, "a", {Direction::Forward, ops({"If"})}) == "y");
  CHECK(found(model, "y", {.target = ops({"Relu"})}) == "a");
  const GraphView view{&model, kMain};
  CHECK(num_vertices(view) == 2);
  CHECK(degree(maker(model, "y"), view) == 1);
}

TEST_CASE("a carried value is invariant if it comes back unchanged") {
  const Model model = parse_graph(R"(g (int64 n, float x, float z) => (float y) {
    y, y1, y2, y3, y4, y5, y6 = Loop(n, "", x, x, x, x, x, z, x) <body = b
      (int64 i, bool go, float direct, float copied, float changed, float left, float right, float reset, float other)
      => (bool go, float direct, float twice, float more, float right, float left, float start, float wrong) {
      once = Identity(copied)  twice = Identity(once)  more = Neg(changed)  start = Identity(z)  wrong = Identity(z)
    }> })");
  const NodeId loop = maker(model, "y");
  for (std::size_t carried = 0; const bool expected : {true, true, false, false, false, true, false}) {
    CHECK(is_loop_invariant(model, loop, carried++) == expected);
  }
  CHECK_THROWS_AS(is_loop_invariant(model, loop, 7), Error);
  CHECK_THROWS_AS(is_loop_invariant(model, maker(model, "more"), 0), Error);
}

TEST_CASE("isomorphism ignores names, order and how constants are stored") {
  const Model a = parse_graph(R"(g (float[2] x, float[2] z) => (float[2] y) <float k = {0.1}, float unused = {7}> {
    p = Mul(x, k)  q = Mul(z, k)  y = Sub(p, q) })");
  const Model b = parse_graph(R"(h (float[2] u, float[2] v) => (float[2] o) <float c = {0.1000001}> {
    second = Mul(v, c)  d = Constant<value_float = 0.1>()  first = Mul(u, d)  o = Sub(first, second) })");
  const auto map = find_isomorphism(a, kMain, b, kMain);
  REQUIRE(map);
  CHECK(map->at(maker(a, "p")) == maker(b, "first"));
  CHECK_FALSE(is_isomorphic(a, b, {.tolerance = 0}));
}

TEST_CASE("isomorphism sees each difference of meaning") {
  const std::string text = R"(g (float[2] x, float[2] z, bool c) => (float[1] y, float[2] w) <float k = {0.000000001}> {
    d = Sub(x, z)  e = Elu<alpha = 2.0>(d)  m = Mul(e, k)  l, r = Split<num_outputs = 2>(m)  y = local.F(l)
    w = If(c) <then_branch = t () => (float[2] p) { p = Neg(d) }, else_branch = f () => (float[2] q) { q = Abs(d) }> }
    <domain: "local", opset_import: ["": 18]> F (v) => (o) { o = Relu(v) })";
  const Model model = parse_graph(text);
  CHECK(is_isomorphic(model, parse_graph(text)));
  const std::pair<std::string, std::string> changes[] = {{"Sub(x, z)", "Sub(z, x)"},
                                                         {"Sub", "Div"},
                                                         {"2.0", "2.5"},
                                                         {"<alpha = 2.0>", ""},
                                                         {"0.000000001", "0.0"},
                                                         {"float k", "float[1] k"},
                                                         {"l, r", "r, l"},
                                                         {"Neg(d)", "Neg(e)"},
                                                         {"Relu", "Exp"},
                                                         {"float[2] x, float[2] z", "float[2] z, float[2] x"},
                                                         {"float[2] x", "double[2] x"},
                                                         {"bool c)", "bool c, float k)"},
                                                         {"float[1] y, float[2] w", "float[2] w, float[1] y"},
                                                         {"Neg(d) }, else_branch = f () => (float[2] q) { q = Abs",
                                                          "Abs(d) }, else_branch = f () => (float[2] q) { q = Neg"}};
  for (const auto& change : changes) {
    CAPTURE(change.second);
    CHECK_FALSE(is_isomorphic(
        model, parse_graph(std::string(text).replace(text.find(change.first), change.first.size(), change.second))));
  }
}
