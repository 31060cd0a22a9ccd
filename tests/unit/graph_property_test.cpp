// Random edits, clones and partitions, against the graph's invariants and against naive answers.

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "graph/lists.hpp"
#include "graph_helpers.hpp"
#include "regraft/clone.hpp"
#include "regraft/partition.hpp"

using namespace regraft;
using namespace regraft::testing;

namespace {

/// Edits a model at random, with no regard for what is allowed.
class Monkey {
 public:
  explicit Monkey(unsigned seed) : random_(seed) {}

  Model model = parse_graph(R"(g (float x, bool c, int64 n) => (float y, float z) <float k = {2}> {
    a = Mul(x, k)
    z = Loop(n, c, a) <body = b (int64 i, bool go, float v) => (bool more, float w) {
      more = Not(go)
      w = If(c) <then_branch = t () => (float p) { p = Add(v, a) }, else_branch = e () => (float q) { q = Neg(x) }> }>
    y = Abs(a) })");

  std::size_t below(std::size_t limit) { return random_() % limit; }

  void edit() {
    std::vector<NodeId> nodes = with_nested_nodes(model, node_list(model, kMain));
    if (nodes.empty()) nodes = {append(model, kMain, {Op("Neg"), {any_value()}})};
    const NodeId node = nodes[below(nodes.size())];
    const GraphId graph = model.graph_of(node);
    switch (below(12)) {
      case 0: insert_before(model, node, new_node()); break;
      case 1:
      case 2: insert_after(model, node, new_node()); break;
      case 3:
      case 4: model.set_input(node, below(2), any_value()); break;
      case 5: model.replace_uses(model.output(node), any_value()); break;
      case 6: model.erase(node); break;
      case 7: replace_node(model, node, std::vector{any_value()}); break;
      case 8: replace_node(model, node, new_node()); break;
      case 9:
        if (nodes.size() < 60) copy_nodes(model, {graph, below(2) != 0 ? node : NodeId()}, model, {&node, 1});
        break;
      case 10: lift_captures(model, node); break;
      default: model.erase_unused(any_value());
    }
  }

 private:
  ValueId any_value() {
    const std::vector<GraphId> graphs = model.graphs();
    std::vector<ValueId> values = value_list(model, kMain);
    std::ranges::copy(value_list(model, graphs[below(graphs.size())]), std::back_inserter(values));
    return values[below(values.size())];
  }

  NewNode new_node() {
    if (below(4) == 0) return {Op("Mul"), {any_value(), Tensor::of_ints(std::vector<std::int64_t>{1})}};
    return {Op(below(3) == 0 ? "Sub" : "Add"), {any_value(), any_value()}, {}, 1 + below(2)};
  }

  std::mt19937 random_;
};

Model random_dag(std::mt19937& random) {
  Model model = parse_graph("g (float x) => (float y) <float k = {2}> { y = Relu(x) }");
  std::vector<ValueId> values{value_named(model, "x"), value_named(model, "k")};
  const std::size_t reach = 2 + random() % 12;
  for (int i = 0; i < 30; ++i) {
    const auto pick = [&] {
      return random() % 4 == 0 ? values[random() % 2]
                               : values[values.size() - 1 - random() % std::min(reach, values.size())];
    };
    values.push_back(model.output(append(model, kMain, {Op(random() % 3 == 0 ? "Sub" : "Add"), {pick(), pick()}})));
  }
  return model;
}

bool is_not_sub(const Model& model, NodeId node) { return model.op(node) != Op("Sub"); }

/// Whether a path of two or more edges leads from `from` to `to`.
bool has_detour(const Model& model, NodeId from, NodeId to) {
  std::vector<NodeId> pending = users(model, from);
  std::erase(pending, to);
  std::set<NodeId> seen;
  while (!pending.empty()) {
    const NodeId node = pending.back();
    pending.pop_back();
    if (seen.insert(node).second) std::ranges::copy(users(model, node), std::back_inserter(pending));
  }
  return seen.contains(to);
}

/// Outlining the partitions and inlining them again gives the same graph. Returns the calls in `outlined`.
std::vector<NodeId> check_round_trip(const Model& model, const PartitionOptions& options, Model& outlined) {
  const std::vector<Partition> partitions = propose_partitions(model, is_not_sub, options);
  outlined = model;
  std::vector<NodeId> calls = outline_partitions(outlined, partitions, "part");
  REQUIRE(find_fault(outlined).value_or("") == "");
  Model restored = outlined;
  for (const NodeId call : calls) inline_call(restored, call);
  REQUIRE(find_fault(restored).value_or("") == "");
  CHECK(is_isomorphic(model, restored));
  return calls;
}

}  // namespace

TEST_CASE("random edits, clones and partitions keep the invariants") {
  std::size_t done = 0;
  std::size_t refused = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Monkey monkey(seed);
    Model& model = monkey.model;
    for (int step = 0; step < 120; ++step) {
      CAPTURE(step);
      const std::string before = model_to_bytes(model);
      try {
        monkey.edit();
        ++done;
      } catch (const Error&) {
        ++refused;
        REQUIRE((model_to_bytes(model) == before));
      }
      REQUIRE(find_fault(model).value_or("") == "");
    }
    check_sound(model);
    const ClonedModel clone = clone_model(model, {.copy_constants = seed % 2 == 0});
    CHECK(find_fault(clone.model).value_or("") == "");
    CHECK(is_isomorphic(model, clone.model, {.tolerance = 0}));
    Model outlined;
    check_round_trip(model, {.allow_single_node = seed % 3 == 0, .merge_independent = seed % 2 == 0}, outlined);
  }
  CHECK(done > 2000);
  CHECK(refused > 1000);
}

TEST_CASE("no two partitions of a random graph could be one") {
  std::mt19937 random(5);
  for (int round = 0; round < 400; ++round) {
    CAPTURE(round);
    const bool merges = round % 4 == 0;
    Model model;
    const std::vector<NodeId> calls =
        check_round_trip(random_dag(random), {.allow_single_node = true, .merge_independent = merges}, model);
    for (const NodeId node : model.nodes(kMain)) CHECK((model.callee(node) != nullptr) == is_not_sub(model, node));
    for (std::size_t later = 0; later < calls.size(); ++later) {
      for (std::size_t earlier = 0; earlier < later; ++earlier) {
        const bool touch = std::ranges::count(users(model, calls[earlier]), calls[later]) != 0;
        if (merges || touch) CHECK(has_detour(model, calls[earlier], calls[later]));
        CHECK_FALSE(has_detour(model, calls[later], calls[earlier]));
      }
    }
  }
}
