#include "graph_helpers.hpp"
#include "regraft/clone.hpp"

using namespace regraft;
using namespace regraft::testing;

namespace {

constexpr std::string_view kChain = "g (float[2] x) => (float[2] y) { a = Relu(x) b = Neg(a) y = Abs(b) }";
constexpr std::string_view kBranch = R"(g (float[2] x, bool c) => (float[2] y, float[2] z) {
  a = Relu(x)
  y = If(c) <then_branch = t () => (float[2] p) { p = Neg(a) }, else_branch = e () => (float[2] q) { q = Abs(x) }>
  z = Exp(x)
})";

}  // namespace

TEST_CASE("a node is inserted before or after another") {
  Model model = parse_graph(kChain);
  const NodeId a = maker(model, "a");
  const NodeId b = maker(model, "b");
  const NodeId after = insert_after(model, a, {Op("Exp"), {a}});
  const NodeId before = insert_before(model, b, {Op("Add"), {after, value_named(model, "x")}});
  CHECK(model.next(a) == after);
  CHECK(model.previous(b) == before);
  set_input(model, b, 0, before);
  check_graph(model, "g (float[2] x) => (float[2] y) { a = Relu(x) e = Exp(a) s = Add(e, x) b = Neg(s) y = Abs(b) }");
}

TEST_CASE("numbers take the type that the schema asks for") {
  Model model = parse_graph("g (float16[2,3] x, int32[2] n) => (float16[2,3] y) { y = Relu(x) }");
  const ValueId y = value_named(model, "y");
  const auto type_of = [&](NewNode node, std::size_t slot) {
    return model.initializer(model.input(append(model, kMain, std::move(node)), slot))->dtype();
  };
  CHECK(type_of({Op("Mul"), {y, 2}}, 1) == DType::Float16);
  CHECK(type_of({Op("Clip"), {y, ValueId(), 0.5}}, 2) == DType::Float16);
  CHECK(type_of({Op("Add"), {1, value_named(model, "n")}}, 0) == DType::Int32);
  CHECK(type_of({Op("Reshape"), {y, std::vector<std::int64_t>{3, 2}}}, 1) == DType::Int64);
  CHECK(type_of({Op("Where"), {true, y, 0}}, 0) == DType::Bool);
  CHECK(type_of({Op("Add"), {1, 2.5}}, 0) == DType::Float);
  check_sound(model);
  check_refused(model, "does not fit the type int32",
                [&] { append(model, kMain, {Op("Add"), {value_named(model, "n"), 0.5}}); });
}

TEST_CASE("a producer that would run too late is moved forward") {
  Model model = parse_graph(kBranch);
  set_input(model, maker(model, "p"), 0, maker(model, "z"));
  CHECK(results_of(model, model.nodes(kMain)) == "a z y");
  check_sound(model);
}

TEST_CASE("cycles, hidden values and erasing what is read are refused") {
  Model model = parse_graph(kBranch);
  const NodeId a = maker(model, "a");
  const NodeId y = maker(model, "y");
  check_refused(model, "cycle", [&] { set_input(model, a, 0, a); });
  check_refused(model, "cycle", [&] { set_input(model, a, 0, y); });
  check_refused(model, "cycle", [&] { set_input(model, maker(model, "q"), 0, y); });
  check_refused(model, "cycle", [&] { insert_before(model, a, {Op("Add"), {y, 1}}); });
  check_refused(model, "cycle", [&] { replace_node(model, a, y); });
  check_refused(model, "cannot be seen", [&] { set_input(model, maker(model, "z"), 0, maker(model, "p")); });
  check_refused(model, "cannot be seen", [&] { set_input(model, maker(model, "q"), 0, maker(model, "p")); });
  check_refused(model, "read by the Neg", [&] { model.erase(a); });
  check_refused(model, "a graph output", [&] { model.erase(y); });
  check_refused(model, "not in the model", [&] { model.erase(NodeId()); });
  check_refused(model, "has no input 3", [&] { set_input(model, y, 3, a); });
  check_refused(model, "in use already", [&] { model.add_input(kMain, "p", {}); });
  const std::vector<Attribute> branches(model.attributes(y).begin(), model.attributes(y).end());
  check_refused(model, "in use already", [&] { append(model, kMain, {Op("If"), {model.input(y, 0)}, branches}); });
}

TEST_CASE("erasing a node releases what its nested graphs read") {
  Model model = parse_graph(kBranch);
  const NodeId a = maker(model, "a");
  replace_node(model, maker(model, "y"), std::vector{value_named(model, "x")});
  CHECK(users(model, a).empty());
  model.erase(a);
  check_graph(model, "g (float[2] x, bool c) => (float[2] y, float[2] z) { y = Identity(x) z = Exp(x) }");
}

TEST_CASE("a node is replaced by one or by several, and outputs keep their names") {
  Model model = parse_graph(kChain);
  const ValueId b = value_named(model, "b");
  CHECK(model.output(replace_node(model, model.producer(b), {Op("Mul"), {maker(model, "a"), -1}})) == b);
  const NodeId old = maker(model, "y");
  const NodeId square = insert_before(model, old, {Op("Mul"), {b, b}});
  const NodeId root = insert_before(model, old, {Op("Sqrt"), {square}});
  CHECK(replace_node(model, old, root) == std::vector{value_named(model, "y")});
  CHECK(maker(model, "y") == root);
  check_graph(model, R"(g (float[2] x) => (float[2] y) <float k = {-1}> {
    a = Relu(x) b = Mul(a, k) s = Mul(b, b) y = Sqrt(s) })");
}

TEST_CASE("one value can replace two graph outputs") {
  Model model =
      parse_graph("g (float[2] x) => (float[1] p, float[1] q) { r = Relu(x) p, q = Split<num_outputs=2>(x) }");
  const ValueId r = value_named(model, "r");
  check_refused(model, "nothing stands for 'q'", [&] { replace_node(model, maker(model, "p"), std::vector{r}); });
  replace_node(model, maker(model, "p"), std::vector{r, r});
  check_graph(model, "g (float[2] x) => (float[1] p, float[1] q) { p = Relu(x) q = Identity(p) }");
}

TEST_CASE("replacing uses spares the node that makes the replacement") {
  Model model = parse_graph(kChain);
  for (const char* name : {"a", "y"}) {
    const ValueId value = value_named(model, name);
    model.replace_uses(value, model.output(insert_after(model, model.producer(value), {Op("Exp"), {value}})));
  }
  check_graph(model, "g (float[2] x) => (float[2] y) { a = Relu(x) e = Exp(a) b = Neg(e) c = Abs(b) y = Exp(c) }");
}

TEST_CASE("users and inputs come once each, in a stable order") {
  Model model = parse_graph(kBranch);
  const ValueId x = value_named(model, "x");
  model.set_input(maker(model, "a"), 0, x);  // It is now the last to have begun reading x.
  CHECK(results_of(model, users(model, x)) == "a y z");
  CHECK(results_of(model, users(model, maker(model, "a"))) == "y");
  CHECK(results_of(model, input_nodes(model, maker(model, "y"))) == "a");
  const NodeId sum = append(model, kMain, {Op("Sum"), {maker(model, "z"), maker(model, "a"), maker(model, "z")}});
  CHECK(results_of(model, input_nodes(model, sum)) == "z a");
}

TEST_CASE("nodes and values are found by name") {
  const Model model = parse_graph("g (float[2] x) => (float[2] result) { [stem] result = Relu(x) }");
  CHECK(node_named(model, "stem") == maker(model, "result"));
  CHECK_THROWS_WITH_AS(value_named(model, "resul"), doctest::Contains("did you mean 'result'"), Error);
}

TEST_CASE("the order survives many insertions at one place") {
  Model model = parse_graph(kChain);
  NodeId anchor = maker(model, "b");
  for (int i = 0; i < 3000; ++i) {
    const NodeId added = insert_before(model, anchor, {Op("Relu"), {value_named(model, "x")}});
    if (i % 3 != 0) anchor = added;
  }
  CHECK(find_fault(model).value_or("") == "");
}

TEST_CASE("find_fault sees what the unchecked steps can break") {
  const auto fault_after = [](const auto& damage) {
    Model model = parse_graph(kBranch);
    damage(model);
    return doctest::String(find_fault(model).value_or("").c_str());
  };
  CHECK(fault_after([](Model& m) { m.connect(maker(m, "a"), 0, value_named(m, "z")); }) ==
        doctest::Contains("not defined before"));
  CHECK(fault_after([](Model& m) { m.connect(maker(m, "z"), 0, value_named(m, "p")); }) ==
        doctest::Contains("not defined before"));
  CHECK(fault_after([](Model& m) { m.set_name(value_named(m, "a"), "z"); }) ==
        doctest::Contains("two values are named"));
  CHECK(fault_after([](Model& m) { m.set_name(value_named(m, "a"), "x"); }) ==
        doctest::Contains("two values are named"));
  CHECK(fault_after([](Model& m) { m.graph(kMain).outputs.pop_back(); }) == doctest::Contains("being an output"));
  CHECK(fault_after([](Model& m) { clone_graph(m, m.graph_of(maker(m, "p"))); }) ==
        doctest::Contains("not in any graph"));
}
