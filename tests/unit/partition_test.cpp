#include "regraft/partition.hpp"

#include "graph_helpers.hpp"
#include "onnx/infer.hpp"

using namespace regraft;
using namespace regraft::testing;

namespace {

bool all_but_erf(const Model& model, NodeId node) { return model.op(node) != Op("Erf"); }

/// Each partition's nodes, as in "a b | c d".
std::string proposal(std::string_view nodes, const PartitionOptions& options = {}) {
  const Model model = parse_graph("g (float[2] x, bool flag) => (float[2] y) {" + std::string(nodes) + "}");
  std::string text;
  for (const Partition& partition : propose_partitions(model, all_but_erf, options)) {
    text += (text.empty() ? "" : " | ") + results_of(model, partition.nodes);
  }
  return text;
}

constexpr std::string_view kSplit = R"(g (float[N] x, float[N] z) => (float[N] y, float[N] b) <float k = {2}> {
  a = Mul(x, k)  b = Neg(a)  u = Erf(b)  v = Erf(u)  idle = Erf(z)  c = Sum(a, v, idle)  y = Mul(c, k) })";

}  // namespace

TEST_CASE("a path through an unsupported node splits a group") {
  const Model model = parse_graph(kSplit);
  const std::vector<Partition> partitions = propose_partitions(model, all_but_erf);
  REQUIRE(partitions.size() == 2);
  const auto values = [&](std::initializer_list<std::string_view> names) {
    std::vector<ValueId> list;
    for (const std::string_view name : names) list.push_back(value_named(model, name));
    return list;
  };
  CHECK(partitions[0].inputs == values({"x"}));
  CHECK(partitions[0].outputs == values({"a", "b"}));
  CHECK(partitions[1].inputs == values({"a", "v", "idle"}));
  CHECK(partitions[0].forced_by.empty());
  CHECK(results_of(model, partitions[1].forced_by) == "u v");
  CHECK(count_operators(model, partitions[1].forced_by) == "Erf x2");
}

TEST_CASE("single nodes and operators that do no work make no partition") {
  constexpr std::string_view kNodes = "a = Relu(x) b = Identity(a) u = Erf(b) c = Neg(u) v = Erf(c) y = Identity(v)";
  CHECK(proposal(kNodes) == "a b");
  CHECK(proposal(kNodes, {.allow_single_node = true}) == "a b | c | y");
  CHECK(proposal(kNodes, {.non_compute = {Op("Identity")}}) == "");
  CHECK(proposal(kNodes, {.allow_single_node = true, .non_compute = {Op("Identity")}}) == "a b | c");
  CHECK(proposal("k = Constant<value_float = 1.0>() y = Add(x, k)") == "");
}

TEST_CASE("groups that do not touch are merged by choice") {
  constexpr std::string_view kNodes =
      "a = Relu(x) c = Neg(x) b = Abs(a) d = Exp(c) u = Erf(b) v = Erf(d) y = Add(u, v)";
  CHECK(proposal(kNodes) == "a c b d");
  CHECK(proposal(kNodes, {.merge_independent = false}) == "a b | c d");
  // A side branch joins the group that reads it, though it could run earlier.
  CHECK(proposal("w = Exp(x) a = Relu(x) u = Erf(a) y = Add(u, w)", {.merge_independent = false}) == "w y");
}

TEST_CASE("what is computed from constants stays with its first reader") {
  CHECK(
      proposal(
          "k = Constant<value_float = 1.0>() w = Neg(k) v = Abs(w) a = Relu(x) b = Neg(a) u = Erf(b) y = Add(u, v)") ==
      "a b | w v y");
}

TEST_CASE("control flow is supported whole or is partitioned inside") {
  const auto branching = [](const std::string& op) {
    return "a = Relu(x) y = If(flag) <then_branch = t () => (float[2] q) { p = Neg(a) q = Abs(p) }, "
           "else_branch = e () => (float[2] r) { r = " +
           op + "(a) }>";
  };
  CHECK(proposal(branching("Exp")) == "a y");
  CHECK(proposal(branching("Erf")) == "p q");
}

TEST_CASE("partitions become calls, and stale or cyclic ones are refused") {
  Model model = parse_graph(kSplit);
  const std::vector<Partition> partitions = propose_partitions(model, all_but_erf);
  Partition cyclic{kMain, makers(model, {"a", "b", "c"}), {}, {value_named(model, "c"), value_named(model, "b")}};
  cyclic.inputs = {value_named(model, "x"), value_named(model, "v"), value_named(model, "idle")};
  check_refused(model, "cycle", [&] { outline_partitions(model, {&cyclic, 1}, "npu"); });

  const std::vector<NodeId> calls = outline_partitions(model, partitions, "npu");
  CHECK(to_string(model.op(calls[1])) == "regraft.partition.npu_1");
  CHECK(results_of(model, model.nodes(kMain)) == "a u v idle y");
  CHECK(onnx::check_model(model).value_or("") == "");
  check_sound(model);
  check_refused(model, "not in the graph", [&] { outline_partitions(model, partitions, "npu"); });
}

TEST_CASE("a part is extracted with its constants and inferred types") {
  const Model model = parse_graph(kSplit);
  using Names = std::vector<std::string>;
  const Model part = extract(model, Names{"c"}, Names{"y"});
  check_graph(part, "g (float[N] c) => (float[N] y) <float k = {2}> { y = Mul(c, k) }");
  CHECK(to_string(*part.declared_type(value_named(part, "c"))) == "float[N]");
  check_graph(extract(model, Names{}, Names{"idle"}), "g (float[N] z) => (float[N] idle) { idle = Erf(z) }");
  CHECK_THROWS_WITH_AS(extract(model, Names{"a"}, Names{"y"}), doctest::Contains("input 'z'"), Error);
  CHECK_THROWS_WITH_AS(extract(model, Names{"a", "a"}, Names{"b"}), doctest::Contains("twice"), Error);
}

TEST_CASE("a cut may take one output of a node and compute another") {
  const Model model = parse_graph("g (float[4] x) => (float[2] y) { p, q = Split<num_outputs = 2>(x) y = Sub(p, q) }");
  using Names = std::vector<std::string>;
  check_graph(extract(model, Names{"p", "x"}, Names{"y"}),
              "g (float[2] p, float[4] x) => (float[2] y) { other, q = Split<num_outputs = 2>(x) y = Sub(p, q) }");
}
