#include "regraft/clone.hpp"

#include "graph_helpers.hpp"
#include "onnx/infer.hpp"
#include "regraft/compare.hpp"

using namespace regraft;
using namespace regraft::testing;

namespace {

constexpr std::string_view kNested = R"(
g (float[2] x, bool c) => (float[2] y, float[3,2] all) <float[2] w = {1, 2}, int64 n = {3}> {
  a = Relu(x)
  y, all = Loop(n, "", x) <body = outer (int64 i, bool go, float[2] v) => (bool more, float[2] next, float[2] each)
    <float[2] k = {3, 4}> {
    more = Identity(go)
    s = local.Scale(v)
    t = Add(s, k)
    next = Loop(n, "", t) <body = inner (int64 j, bool on, float[2] u) => (bool still, float[2] r) {
      still = Identity(on)
      r = If(c) <then_branch = yes () => (float[2] p) { p = Add(u, a) },
                 else_branch = no () => (float[2] q) { q = Mul(s, w) }>
    }>
    each = Neg(t)
  }>
}
<domain: "local", opset_import: ["": 18]>
Scale <alpha: float = 0.5> (v) => (r) { r = LeakyRelu<alpha: float = @alpha>(v) })";

GraphId body_of(const Model& model, std::string_view result) {
  return model.nested_graphs(maker(model, result)).front();
}

void check_same_results(const Model& before, const Model& after) {
  check_sound(after);
  CHECK(onnx::check_model(after).value_or("") == "");
  for (const std::uint64_t seed : {1, 2, 3, 4}) {
    CHECK(compare(before, after, {.inputs = {.seed = seed}, .timing = {.runs = 0}}).agrees());
  }
}

}  // namespace

TEST_CASE("a cloned model is equal, independent, and shares constants by choice") {
  const Model model = parse_graph(kNested);
  const ValueId w = value_named(model, "w");
  for (const bool copy : {false, true}) {
    auto [clone, map] = clone_model(model, {.copy_constants = copy});
    CHECK(model_to_bytes(clone) == model_to_bytes(model));
    CHECK(map.nodes.size() == model.node_count());
    CHECK((clone.initializer(map.values.at(w))->bytes().data() == model.initializer(w)->bytes().data()) != copy);
    replace_node(clone, map.nodes.at(maker(model, "a")), {Op("Abs"), {value_named(clone, "x")}});
    check_sound(clone);
    CHECK(model.op(maker(model, "a")) == Op("Relu"));
  }
}

TEST_CASE("a cloned graph has its own nested graphs and the same captures") {
  for (const bool total : {false, true}) {
    Model model = parse_graph(kNested);
    const NodeId loop = maker(model, "y");
    const NodeId call = maker(model, "s");
    const GraphId body = body_of(model, "y");
    const std::vector<ValueId> captured = model.captures(loop);
    const CloneMap map = clone_graph(model, body, {.total = total});
    for (const auto& [original, copy] : map.nodes) CHECK_FALSE(map.nodes.contains(copy));
    CHECK(map.graphs.size() == (total ? 5 : 4));
    CHECK((model.callee(map.nodes.at(call)) != model.callee(call)) == total);
    CHECK(find_isomorphism(model, body, model, map.graphs.at(body)).has_value() != total);
    model.set_attributes(loop, {{Symbol("body"), map.graphs.at(body)}});
    CHECK(model.captures(loop) == captured);
    check_same_results(parse_graph(kNested), model);
  }
}

TEST_CASE("a discarded clone leaves no trace") {
  Model model = parse_graph(kNested);
  const GraphId body = body_of(model, "y");
  discard_graph(model, clone_graph(model, body).graphs.at(body));
  check_graph(model, kNested);
  check_refused(model, "in use", [&] { discard_graph(model, body); });
}

TEST_CASE("nodes copied from another model bring constants, opsets and functions") {
  const Model source = parse_graph(kNested);
  Model model =
      model_from_text(R"(<ir_version: 7, opset_import: ["": 18]> g (float[2] z) => (float[2] o) { o = Abs(z) })");
  const std::vector<NodeId> nodes = makers(source, {"t", "s"});
  check_refused(model, "read 'v'", [&] { copy_nodes(model, {kMain}, source, nodes); });
  const CloneMap map = copy_nodes(model, {kMain, maker(model, "o")}, source, nodes,
                                  {.values = {{source.input(nodes[1], 0), value_named(model, "z")}}});
  set_input(model, maker(model, "o"), 0, map.nodes.at(nodes[0]));
  CHECK(onnx::check_model(model).value_or("") == "");
  check_graph(model,
              R"(g (float[2] z) => (float[2] o) <float[2] k = {3, 4}> { s = local.Scale(z) t = Add(s, k) o = Abs(t) }
    <domain: "local", opset_import: ["": 18]>
    Scale <alpha: float = 0.5> (v) => (r) { r = LeakyRelu<alpha: float = @alpha>(v) })");

  Model older =
      model_from_text(R"(<ir_version: 7, opset_import: ["": 11]> g (float[2] z) => (float[2] o) { o = Abs(z) })");
  check_refused(older, "from opset 18 to opset 11", [&] {
    copy_nodes(older, {kMain}, source, nodes, {.values = {{source.input(nodes[1], 0), value_named(older, "z")}}});
  });
}

TEST_CASE("a function that only shares its name with one of the target's is not taken for it") {
  const auto with_body = [](const std::string& op) {
    return parse_graph(
        R"(g (float[2] x) => (float[2] y) { y = local.F(x) } <domain: "local", opset_import: ["": 18]> F (v) => (r) { r = )" +
        op + "(v) }");
  };
  for (const auto& [op, functions] : {std::pair("Relu", 1U), std::pair("Neg", 2U)}) {
    Model model = with_body("Relu");
    const Model source = with_body(op);
    copy_nodes(model, {kMain}, source, makers(source, {"y"}),
               {.values = {{value_named(source, "x"), value_named(model, "y")}}});
    CHECK(model.functions().size() == functions);
    check_sound(model);
  }
}

TEST_CASE("inlining a call resolves attributes, defaults and absent inputs") {
  const Model before = parse_graph(R"(g (float[2] x) => (float[2] y, float[2] z, float[2] same) <float lo = {-0.25}> {
      y, same = local.F<alpha = 0.1>(x, lo)
      z = local.F<beta = 3.0>(y)
    }
    <domain: "local", opset_import: ["": 18]>
    F <beta, alpha: float = 0.5> (v, low) => (r, u) {
      l = LeakyRelu<alpha: float = @alpha>(v)  e = Elu<alpha: float = @beta>(l)  r = Clip(e, low)  u = Identity(v)
    })");
  Model model = before;
  for (const char* name : {"y", "z"}) {
    const Inlined inlined = inline_call(model, maker(model, name));
    CHECK(model.name(inlined.results[0]) == name);
    for (const auto& [original, copy] : inlined.map.values) CHECK((!copy || model.is_live(copy)));
  }
  CHECK(find_isomorphism(model, model.functions()[0].body, before, before.functions()[0].body));
  erase_function(model, 0);
  check_graph(model, R"(g (float[2] x) => (float[2] y, float[2] z, float[2] same) <float lo = {-0.25}> {
    a = LeakyRelu<alpha = 0.1>(x)  b = Elu(a)  y = Clip(b, lo)  same = Identity(x)
    c = LeakyRelu<alpha = 0.5>(y)  d = Elu<alpha = 3.0>(c)  z = Clip(d)  unused = Identity(y) })");
}

TEST_CASE("inlining into a function passes references on") {
  const Model before = parse_graph(R"(g (float[2] x) => (float[2] y) { y = local.Outer<slope = 0.3>(x) }
    <domain: "local", opset_import: ["": 18, "local": 1]> Outer <slope> (v) => (o) { o = local.Inner<gain: float = @slope>(v) }
    <domain: "local", opset_import: ["": 18]> Inner <gain> (v) => (r) { r = LeakyRelu<alpha: float = @gain>(v) })");
  Model model = before;
  inline_call(model, maker(model, "o"));
  check_same_results(before, model);
  inline_call(model, maker(model, "y"));
  check_graph(model, "g (float[2] x) => (float[2] y) { y = LeakyRelu<alpha = 0.3>(x) }");
}

TEST_CASE("inlining a nested graph brings its initializers and leaves it alone") {
  constexpr std::string_view kText = R"(g (float[2] x, bool c) => (float[2] y) {
    y = If(c) <then_branch = t () => (float[2] p) <float k = {2}> { p = Mul(x, k) },
               else_branch = e () => (float[2] q) { q = Neg(x) }> })";
  Model model = parse_graph(kText);
  const NodeId branch = maker(model, "y");
  const GraphId body = model.graph_of(maker(model, "p"));
  const Inlined inlined = inline_body(model, {kMain, branch}, model, body, {});
  CHECK(find_isomorphism(model, body, parse_graph(kText), body));
  replace_node(model, branch, inlined.results);
  check_graph(model, "g (float[2] x, bool c) => (float[2] y) <float k = {2}> { y = Mul(x, k) }");
}

TEST_CASE("a function is made of nodes, with their constants, and reused if it is the same") {
  Model model = parse_graph(R"(g (float[2] x) => (float[2] y) <float two = {2}, float three = {3}> {
    a = Mul(x, two) b = Relu(a)  c = Mul(b, two) d = Relu(c)  e = Mul(d, three) y = Relu(e) })");
  const Model before = model;
  const Op op("acme", "Step");
  check_refused(model, "'x' is neither",
                [&] { add_function(model, {op, makers(model, {"a"}), {}, {value_named(model, "a")}}); });
  std::vector<Op> called;
  for (const char* name : {"b", "d", "y"}) {
    const NodeId relu = maker(model, name);
    const NodeId product = input_nodes(model, relu).front();
    const ValueId input = model.input(product, 0);
    called.push_back(find_or_add_function(model, {op, {relu, product}, {input}, {model.output(relu)}}));
    replace_node(model, relu, {called.back(), {input}});
    model.erase_unused(model.output(product));
  }
  CHECK(called == std::vector{op, op, Op("acme", "Step_v2")});
  CHECK(model.constant_bytes() == 8);
  check_same_results(before, model);
}

TEST_CASE("lifting leaves no Loop that captures") {
  Model model = parse_graph(kNested);
  const NodeId loop = lift_captures(model, maker(model, "y"));
  CHECK(model.captures(loop).empty());
  CHECK(model.captures(maker(model, "next")).empty());
  CHECK(maker(model, "all") == loop);
  CHECK(model.inputs(loop).size() == 3 + 4);
  check_same_results(parse_graph(kNested), model);
}

TEST_CASE("lifting gives a Scan more states") {
  const Model before = parse_graph(R"(g (float[2] x, float[3,2] xs) => (float[2] y, float[3,2] ys) {
    y, ys = Scan(x, xs) <num_scan_inputs = 1, body = b (float[2] s, float[2] v) => (float[2] t, float[2] o) {
      t = Add(s, v)  o = Mul(t, x) }> })");
  Model model = before;
  CHECK(model.captures(lift_captures(model, maker(model, "y"))).empty());
  check_same_results(before, model);
}

TEST_CASE("a lifted clone takes its captures as arguments") {
  Model model = parse_graph(kNested);
  const GraphId branch = model.graph_of(maker(model, "q"));
  const GraphId clone = clone_graph(model, branch).graphs.at(branch);
  CHECK(lift_captures(model, clone) == std::vector{value_named(model, "s"), value_named(model, "w")});
  Model other = parse_graph("g (float[2] x, float[2] z) => (float[2] y) { y = Abs(x) }");
  const std::vector arguments{value_named(other, "z"), value_named(other, "x")};
  replace_node(other, maker(other, "y"), inline_body(other, {kMain}, model, clone, arguments).results);
  check_graph(other, "g (float[2] x, float[2] z) => (float[2] y) { y = Mul(z, x) }");
}
