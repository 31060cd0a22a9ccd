#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "reference_matcher.hpp"
#include "regraft/invariants.hpp"
#include "regraft/io.hpp"

using namespace regraft;
using namespace regraft::testing;
using Kind = Term::Kind;

namespace {

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  Model model() {
    Model model;
    const GraphId graph = Model::main_graph();
    model.import_opset(graph, {}, 18);
    model.import_opset(graph, Symbol("t"), 1);
    std::vector<ValueId> values{model.add_input(graph, "x", {DType::Float}),
                                model.add_input(graph, "y", {DType::Float})};
    const std::size_t window = 1 + below(5);
    for (std::size_t count = 4 + below(14); count > 0; --count) {
      const std::string name = any_operator();
      std::vector<ValueId> inputs(name.size() == 1 ? 1 : 2);
      for (ValueId& input : inputs) input = values[values.size() - 1 - below(std::min(window, values.size()))];
      values.push_back(model.output(model.add_node(graph, {}, simple_operator(name), inputs)));
    }
    for (const ValueId value : std::span(values).subspan(2)) {
      if (!model.is_read(value) || below(10) == 0) model.add_output(graph, value);
    }
    return model;
  }

  std::vector<SimpleRule> rules() {
    std::vector<SimpleRule> rules(1 + below(5));
    for (std::size_t i = 0; i < rules.size(); ++i) {
      rules[i] = below(3) == 0 ? several_roots() : one_root();
      rules[i].name = "rule" + std::to_string(i);
      rules[i].priority = below(4) == 0 ? 1 : 0;
    }
    return rules;
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  std::string unary() { return below(2) == 0 ? "A" : "B"; }
  std::string any_operator() { return below(3) != 0 ? unary() : below(3) != 0 ? "Add" : "Sub"; }

  /// Every match of it binds `variable`.
  Term call(int depth, const std::string& variable, const std::string& other, bool fixed_size) {
    Term term{Kind::Call, any_operator(), false, {operand(depth - 1, variable, other, fixed_size)}};
    if (term.name.size() > 1) {
      term.parts.insert(term.parts.begin() + below(2),
                        operand(depth - 2, below(4) == 0 ? variable : other, other, fixed_size));
    }
    return term;
  }

  Term operand(int depth, const std::string& variable, const std::string& other, bool fixed_size) {
    if (depth <= 0 || below(4) == 0) return {Kind::Variable, variable};
    const auto inner = [&] { return operand(depth - 1, variable, other, fixed_size); };
    const std::size_t form = fixed_size ? 3 : below(7);
    if (form == 0) return {Kind::Choice, "", false, {call(depth, variable, other, fixed_size), inner()}};
    Term term = form > 2 ? call(depth, variable, other, fixed_size)
                         : Term{form == 1 ? Kind::Optional : Kind::Repeated, unary(), false, {inner()}};
    term.shared = below(4) == 0;
    return term;
  }

  /// Its result can be matched again, but is nearer to the graph's inputs, so the rules settle.
  SimpleRule one_root() {
    SimpleRule rule{.roots = {call(3, "x", "y", false)}, .new_operator = below(2) == 0 ? "Z" : "", .operands = {"x"}};
    if (below(2) == 0) {
      rule.roots[0] = {Kind::Call, unary(), false, {call(2, "x", "y", false)}};
      rule.new_operator = unary();
    }
    return rule;
  }

  SimpleRule several_roots() {
    static const char* const kPlacements[] = {"", "ordered", "anywhere"};
    SimpleRule rule{.placement = kPlacements[below(3)], .new_operator = "Z"};
    const bool shares = rule.placement.empty() || below(4) == 0;
    const std::size_t count = below(3) == 0 ? 3 : 2;
    for (std::size_t i = 0; i < count; ++i) {
      const std::string suffix = std::to_string(i);
      rule.roots.push_back(call(below(3) == 0 ? 2 : 1, shares ? "x" : "x" + suffix, "y" + suffix, true));
      rule.operands.push_back(shares ? "x" : "x" + std::to_string(below(3) == 0 ? below(count) : i));
    }
    return rule;
  }

  std::mt19937 random_;
};

std::vector<std::string> as_text(const Model& model, std::span<const Match> matches) {
  std::vector<std::string> lines;
  for (const Match& match : matches) lines.push_back(describe(model, match));
  std::ranges::sort(lines);
  return lines;
}

}  // namespace

TEST_CASE("on random graphs and rules, the engine chooses as a naive matcher does") {
  std::size_t selected = 0;
  std::size_t rewritten = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    Generator generate(seed);
    const Model model = generate.model();
    const std::vector<SimpleRule> simple = generate.rules();
    const std::string text = to_text(simple);
    INFO("seed ", seed, "\n", text, model_to_text(model));
    const RuleSet rules = compile_rules(text);

    std::vector<Match> expected;
    for (Taken taken; const std::optional<Match> match = best_match(model, simple, taken);) expected.push_back(*match);
    REQUIRE(as_text(model, find_matches(model, rules)) == as_text(model, expected));
    selected += expected.size();

    // The worklist must also end where a fresh search after every rewrite does.
    Model stepped = model;
    for (Taken none; const std::optional<Match> match = best_match(stepped, simple, none); none = {}) {
      REQUIRE(replace(stepped, rules, {&*match, 1}).rewrites == 1);
      REQUIRE(find_fault(stepped) == std::nullopt);
      ++rewritten;
    }
    Model applied = model;
    apply(applied, rules);
    REQUIRE(model_to_text(applied) == model_to_text(stepped));
  }
  CHECK(selected > 3000);
  CHECK(rewritten > selected);
}
