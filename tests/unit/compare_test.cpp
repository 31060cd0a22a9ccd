#include "regraft/compare.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "graph_helpers.hpp"

using namespace regraft;
using namespace regraft::testing;

namespace {

Tensor numbers(DType dtype, const std::vector<double>& list) {
  return *Tensor::from_numbers(dtype, {std::ssize(list)}, list);
}

bool agree(const std::vector<double>& expected, const std::vector<double>& actual, DType dtype = DType::Float) {
  return find_difference(numbers(dtype, expected), numbers(dtype, actual)).agrees();
}

constexpr std::string_view kTwice = "g (float[64] x) => (float[64] y) { a = Relu(x) y = Relu(a) }";

std::function<Report(Model&)> replacing_first_with(const char* op) {
  return [op](Model& model) {
    replace_node(model, maker(model, "a"), {Op(op), {value_named(model, "x")}});
    return Report{.rewrites = 1};
  };
}

double relus(const Model& model) { return model.op(maker(model, "a")) == Op("Relu") ? 2 : 1; }

}  // namespace

TEST_CASE("outputs agree within rounding, at any scale") {
  CHECK(agree({1000, -2000, 0}, {1000.1, -2000.1, 0.1}));
  CHECK(agree({NAN, INFINITY, 0.0}, {NAN, INFINITY, -0.0}));
  CHECK_FALSE(agree({1e-5, 2e-5, 3e-5}, {2e-5, 1e-5, 3e-5}));
  CHECK_FALSE(agree({1, 2, -1e9}, {1.1, 2, -1e9}));
  CHECK_FALSE(agree({1}, {NAN}));
  CHECK_FALSE(agree({INFINITY}, {-INFINITY}));
  CHECK_FALSE(agree({1e6}, {1e6 + 1}, DType::Int32));
  CHECK(to_string(find_difference(numbers(DType::Float, {1}), numbers(DType::Float, {1, 1}))) ==
        "float[1] became float[2]");
  const std::vector<std::int64_t> large{INT64_MAX, INT64_MAX - 1};
  CHECK_FALSE(find_difference(Tensor::of_ints({&large[0], 1}), Tensor::of_ints({&large[1], 1})).agrees());
}

TEST_CASE("seeded inputs suit a language model") {
  const Model model =
      parse_graph(R"(g (int64[batch,seq] ids, int64[batch,seq] attention_mask, int64[batch,seq] position_ids,
    float[batch,past_seq,?] cache, float scale) => (float[batch,seq] y) <float[5] table = {1, 2, 3, 4, 5}, float scale = {1}> {
    same = Identity(ids)  y = Gather(table, same) })");
  const NamedTensors inputs = make_inputs(model, {.dims = {{"seq", 100}, {"cache:2", 7}}});
  REQUIRE(inputs.size() == 4);
  CHECK(inputs[0].second.shape() == Shape{1, 100});
  CHECK(inputs[3].second.shape() == Shape{1, 0, 7});
  std::vector<int> uses(5);
  for (std::int64_t i = 0; i < 100; ++i) {
    ++uses.at(inputs[0].second.integer_at(i));
    CHECK(inputs[1].second.integer_at(i) == (i < 75 ? 1 : 0));
    CHECK(inputs[2].second.integer_at(i) == i);
  }
  CHECK(std::ranges::count(uses, 0) == 0);
  CHECK((make_inputs(model) == make_inputs(model)));
  CHECK((make_inputs(model) != make_inputs(model, {.seed = 1})));
  const Tensor ids = numbers(DType::Int32, {0, 1, 2, 3, 4, 0}).reshaped({2, 3});
  CHECK(make_inputs(model, {.given = {{"ids", ids}}})[1].second.shape() == Shape{2, 3});
}

TEST_CASE("a speed-up counts only beyond the threshold and the noise") {
  std::mt19937 random(1);
  const auto kept_of_1000 = [&](double speedup, double noise) {
    std::lognormal_distribution<double> jitter(0, noise);
    int kept = 0;
    for (int trial = 0; trial < 1000; ++trial) {
      Timing timing;
      for (int turn = 0; turn < 10; ++turn) {
        timing.first.push_back(speedup * jitter(random));
        timing.second.push_back(jitter(random));
      }
      kept += timing.is_faster(1.01) ? 1 : 0;
    }
    return kept;
  };
  CHECK(kept_of_1000(1.3, 0.05) == 1000);
  CHECK(kept_of_1000(1.005, 0.0001) == 0);
  CHECK(kept_of_1000(1, 0.2) < 20);
  CHECK_FALSE(Timing().is_faster(1));
}

TEST_CASE("a rewrite is kept only if it is cheaper and right") {
  Model model = parse_graph(kTwice);
  const auto refusal = [&](const char* op, const FasterOptions& options) {
    const Decision decision = keep_if_faster(model, replacing_first_with(op), options);
    CHECK_FALSE(decision.kept);
    check_graph(model, kTwice);
    return doctest::String(decision.reason.c_str());
  };
  CHECK(refusal("Neg", {.cost = relus}) == doctest::Contains("the output 'y' changes"));
  CHECK(refusal("NoSuchOp", {.cost = relus}) == doctest::Contains("the rewritten model does not run"));
  CHECK(refusal("Relu", {.cost = relus}) == doctest::Contains("not above the threshold"));
  CHECK(refusal("Identity", {.threshold = 2, .cost = relus}) == doctest::Contains("not above the threshold"));
  CHECK_THROWS_AS(keep_if_faster(model, replacing_first_with("Identity"), {.compare = {.timing = {.runs = 0}}}), Error);

  std::string turns;
  const auto noting = [&](const Model& measured) { return turns += relus(measured) == 2 ? 'a' : 'b', relus(measured); };
  const Decision decision =
      keep_if_faster(model, replacing_first_with("Identity"), {.compare = {.timing = {2, 3}}, .cost = noting});
  CHECK(turns == "abbaabbaab");
  CHECK(decision.reason == "2x as fast (2 -> 1)");
  CHECK(relus(model) == 1);

  model = parse_graph(kTwice);
  CHECK(keep_if_faster(model, replacing_first_with("NoSuchOp"), {.cost = relus, .check_outputs = false}).kept);
}
