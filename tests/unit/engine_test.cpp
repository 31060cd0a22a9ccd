#include <doctest/doctest.h>

#include <algorithm>
#include <thread>

#include "regraft/invariants.hpp"
#include "regraft/io.hpp"
#include "regraft/rewrite.hpp"

using namespace regraft;

namespace {

const GraphId kMain = Model::main_graph();

RuleSet rules(const std::string& text, const RuleOptions& options = {}) {
  return compile_rules("domain t = \"test\" version 1\n" + text, options);
}

Model start() {
  Model model;
  model.import_opset(kMain, {}, 18);
  model.import_opset(kMain, Symbol("test"), 1);
  model.add_input(kMain, "in", {DType::Float, {{{4}}}});
  return model;
}

ValueId add(Model& model, char op, ValueId input) {
  return model.output(model.add_node(kMain, {}, Op("test", std::string(1, op)), {&input, 1}));
}

/// One custom operator for each letter, from "in" to "out".
Model chain(std::string_view letters) {
  Model model = start();
  ValueId value = model.graph(kMain).inputs[0].value;
  for (const char letter : letters) value = add(model, letter, value);
  model.set_name(value, "out");
  model.add_output(kMain, value);
  return model;
}

/// The letters of a model that is still one chain from "in" to "out".
std::string letters(const Model& model) {
  REQUIRE(find_fault(model) == std::nullopt);
  std::string found;
  ValueId value = model.graph(kMain).inputs[0].value;
  for (const NodeId node : model.nodes(kMain)) {
    REQUIRE(model.input(node, 0) == value);
    value = model.output(node);
    found += model.op(node).name().front();
  }
  REQUIRE(model.graph(kMain).outputs[0].value == value);
  REQUIRE(model.name(value) == "out");
  return found;
}

std::string after(std::string_view before, const std::string& text) {
  Model model = chain(before);
  apply(model, rules(text));
  return letters(model);
}

const char* const kFuse = "rule fuse { t.B(t.A(x)) => t.C(x) }\n";

}  // namespace

TEST_CASE("matches are listed in graph order, and a chosen list of them is replaced") {
  Model model = chain("ABAB");
  const RuleSet fuse = rules(kFuse + std::string("rule other { t.A(x) => t.D(x) }")).rule("fuse");
  const std::vector<Match> matches = find_matches(model, fuse);
  REQUIRE(matches.size() == 2);
  CHECK(matches[0].nodes == std::vector{NodeId(0), NodeId(1)});
  CHECK(matches[1].nodes == std::vector{NodeId(2), NodeId(3)});
  CHECK(matches[0].bindings == std::vector<std::pair<std::string, std::string>>{{"x", "in"}});
  CHECK(letters(model) == "ABAB");

  CHECK(replace(model, fuse, std::span(matches).last(1)).rewrites == 1);
  CHECK(letters(model) == "ABC");
  CHECK(replace(model, fuse, matches).rewrites == 1);  // The second is stale.
  CHECK(letters(model) == "CC");
}

TEST_CASE("a rule is looked up by name") {
  CHECK(rules(kFuse).names() == std::vector<std::string>{"fuse"});
  CHECK_THROWS_WITH_AS(rules(kFuse).rule("fuze"), "there is no rule named 'fuze'; did you mean 'fuse'?", Error);
  CHECK_THROWS_WITH_AS(rules(kFuse).with(rules(kFuse)), doctest::Contains("two rules named 'fuse'"), Error);
}

TEST_CASE("lines that do not touch") {
  const std::string both = " { a = t.A(x); b = t.B(y) => a = t.C(x); b = t.C(y) }";
  CHECK(after("ACAC", "rule pair ordered { a = t.A(x); b = t.A(y) => a = t.B(x); b = t.B(y) }") == "BCBC");
  CHECK(after("BCAC", "rule both anywhere" + both) == "CCCC");
  CHECK(after("BCAC", "rule both ordered" + both) == "BCAC");
  CHECK(after("ACBC", "rule both ordered" + both) == "CCCC");
}

TEST_CASE("a replacement that would make a cycle is refused") {
  const std::string merge = "rule merge anywhere { a = t.A(x); b = t.B(y) => a, b = t.M(x, y) }";
  CHECK(after("ACB", merge) == "ACB");

  Model model = start();  // Here the second input is only made too late, so it is moved forward.
  const ValueId input = model.graph(kMain).inputs[0].value;
  model.add_output(kMain, add(model, 'D', add(model, 'A', input)));
  model.add_output(kMain, add(model, 'B', add(model, 'C', input)));
  CHECK(apply(model, rules(merge)).rewrites == 1);
  CHECK(find_fault(model) == std::nullopt);
}

TEST_CASE("among overlapping matches: priority, size, the order of rules, then graph order") {
  const std::string small = "{ t.B(x) => t.S(x) }\n";
  CHECK(after("AB", "rule small " + small + kFuse) == "C");
  CHECK(after("AB", "rule small priority 1 " + small + kFuse) == "AS");
  CHECK(after("ABA", std::string("rule first { t.A(t.B(x)) => t.D(x) }\n") + kFuse) == "AD");
  CHECK(after("AAA", "rule two { t.A(t.A(x)) => t.C(x) }") == "CA");
}

TEST_CASE("phases run one after the other, each to its end") {
  CHECK(after("AB",
              "phase one { rule a { t.A(x) => t.D(x) } }\nphase two { rule b priority 9 { t.B(t.A(x)) => t.C(x) }\n"
              "rule c { t.B(x) => t.A(x) } }") == "DA");
}

TEST_CASE("a rule marked once does not match what it made or kept") {
  CHECK(after("AA", "rule wrap once { t.A(x) => t.B(t.A(x)) }") == "ABAB");
  CHECK(after("AA", "rule wrap once { y = t.A(x) => t.B(y) }") == "ABAB");
}

TEST_CASE("rules that never settle are named") {
  const std::string loop =
      "rule start { t.C(x) => t.A(x) }\nrule ping { t.A(x) => t.B(x) }\nrule pong { t.B(x) => t.A(x) }";
  CHECK_THROWS_WITH_AS(after("C", loop), doctest::Contains("ping and pong still fire"), Error);
  CHECK_THROWS_WITH_AS(after("A", "rule grow { t.A(x) => t.A(t.A(x)) }"), doctest::Contains("grow still fires"), Error);
  CHECK_THROWS_WITH_AS(after("A", "rule widen { t.A(x, *xs) => t.A(x, x, *xs) }"),
                       doctest::Contains("widen still fires"), Error);
}

TEST_CASE("a repetition as long as the graph needs no deep recursion") {
  CHECK(after("B" + std::string(200'000, 'A') + "C", "rule skip { t.C(t.A*(t.B(x))) => t.D(x) }") == "D");
}

TEST_CASE("a value with many readers") {
  Model model = start();
  const ValueId shared = add(model, 'S', model.graph(kMain).inputs[0].value);
  for (int i = 0; i < 20'000; ++i) model.add_output(kMain, add(model, i < 10'000 ? 'N' : 'A', shared));
  SUBCASE("three at a time") {
    CHECK(apply(model, rules("rule r { a = t.A(x); b = t.A(x); c = t.A(x) => a, b, c = t.M(x) }")).rewrites == 3333);
  }
  SUBCASE("all at once") {
    CHECK(apply(model, rules("rule r { ys = each t.A(same x) => ys = t.M(x) }")).nodes_after == 10'002);
  }
  SUBCASE("the last reader unblocks a match") {
    const auto fired = apply(model, rules("rule last priority 1 { t.A(t.S(x)) => t.L(x) }\n"
                                          "rule other { y = (t.A | t.N)(shared t.S(x)) => t.O(x) }"))
                           .rules;
    CHECK(fired == std::vector<std::pair<std::string, std::size_t>>{{"last", 1}, {"other", 19'999}});
  }
  CHECK(find_fault(model) == std::nullopt);
}

TEST_CASE("a search that cannot end soon is refused") {
  std::string pattern = "x";
  for (int i = 0; i < 30; ++i) pattern.insert(0, "t.A?(").append(")");
  CHECK_THROWS_WITH_AS(after(std::string(30, 'A') + "B", "rule r { t.B(" + pattern + ") where false => x }"),
                       doctest::Contains("gave up on 'r'"), Error);
}

TEST_CASE("an extern can be any C++ function") {
  const RuleOptions options{.externs = {{"is_long", [](std::span<const ExternValue> arguments) {
                                           return std::get<TensorType>(arguments[0]).shape->at(0).size >
                                                  std::get<std::int64_t>(arguments[1]);
                                         }}}};
  const auto rewrites = [&](const std::string& limit) {
    Model model = chain("A");
    return apply(model,
                 rules("extern is_long(x, n)\nrule r { t.A(x) where is_long(x, " + limit + ") => t.B(x) }", options))
        .rewrites;
  };
  CHECK(rewrites("3") == 1);
  CHECK(rewrites("4") == 0);
  CHECK_THROWS_WITH_AS(rules("extern is_long(x, n)"), doctest::Contains("'is_long' has no body"), Error);
}

TEST_CASE("one rule set serves many threads") {
  const RuleSet shared =
      rules(std::string(kFuse) + "rule scale { t.C(x) where matches(value_name(x), \"^in\") => x * (Sqrt(4.0) + 1) }");
  const auto run = [&] {
    Model model = model_from_bytes(model_to_bytes(chain("ABABAB")));
    apply(model, shared);
    return model_to_bytes(model);
  };
  std::vector<std::string> results(8);
  {
    std::vector<std::jthread> threads;
    for (std::string& result : results) {
      threads.emplace_back([&] {
        for (int i = 0; i < 20; ++i) result = run();
      });
    }
  }
  CHECK(letters(model_from_bytes(run())) == "MCC");
  CHECK(std::ranges::count(results, run()) == 8);
}
