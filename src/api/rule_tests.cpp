#include "regraft/rule_tests.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/library.hpp"
#include "regraft/io.hpp"
#include "regraft/isomorphism.hpp"
#include "regraft/rewrite.hpp"
#include "support/text.hpp"
#include "support/wire.hpp"
#include "verify/isolate.hpp"
#include "verify/judge.hpp"
#include "verify/test_models.hpp"

namespace regraft {
namespace {

using Expectation = program::Test::Expectation;
using verify::kMain;

/// What a test's child process has to say.
enum Field : std::uint32_t { kFailure = 1, kResult, kNotCompared };
/// How far it has come.
enum Stage : std::uint8_t { kFresh, kRewriting, kOriginal, kRewritten };

struct PreparedTest {
  const engine::Unit* unit = nullptr;
  const program::Test* test = nullptr;
  std::size_t position = 0;  ///< Among the results.
  Model model;
};

RuleSet rules_for(const RuleSet& rules, const program::Test& test) {
  if (test.rules.empty()) return rules;
  std::vector<std::string> others = rules.names();
  std::erase_if(others, [&](const std::string& name) { return std::ranges::count(test.rules, name) != 0; });
  return rules.without(others);
}

std::string list_operators(std::span<const Op> ops) {
  std::vector<std::string> names;
  for (const Op op : ops) {
    if (op != Op("Constant")) names.push_back(to_string(op));
  }
  std::ranges::sort(names);
  return names.empty() ? "nothing" : fmt::to_string(fmt::join(names, ", "));
}

std::string remaining_operators(const Model& model) {
  std::vector<Op> ops;
  for (const GraphId graph : model.graphs()) {
    if (model.outermost(graph) != kMain) continue;
    for (const NodeId node : model.nodes(graph)) ops.push_back(model.op(node));
  }
  return list_operators(ops);
}

/// Empty if the expectation is met.
std::string find_surprise(const PreparedTest& prepared, const Model& result, const Report& report) {
  const program::Test& test = *prepared.test;
  if (test.expectation == Expectation::Unchanged) {
    return report.rules.empty() ? "" : fmt::format("expected no change, but {} fired", report.rules.front().first);
  }
  if (report.rules.empty()) return "no rule fired";
  if (test.expectation == Expectation::Model) {
    const Model expected = verify::read_test_model(*prepared.unit, test.expected, result.graph(kMain).opsets);
    return is_isomorphic(result, expected) ? "" : "the result is not the expected model";
  }
  const std::string wanted = list_operators(test.operators), found = remaining_operators(result);
  return wanted == found ? "" : fmt::format("expected {}, but the result has {}", wanted, found);
}

/// Why no rule fired, for the rules that the test names.
std::string nearest_misses(const Model& model, const RuleSet& rules, const program::Test& test) {
  std::string text;
  for (const std::string& name : test.rules) {
    const Explanation explanation = explain(model, rules, name);
    if (!explanation.misses.empty()) text += to_string(explanation.misses.front().reason) + '\n';
  }
  return text;
}

void compare(const Model& original, const Model& result, bool approximate, std::uint8_t& stage, wire::Writer& out) {
  using Kind = verify::Judgement::Kind;
  verify::Instance instance;
  try {
    instance = verify::with_usual_sizes(original);
  } catch (const Error& error) {
    return out.bytes(kNotCompared, error.what());
  }
  const auto announce = [&](verify::Side side) { stage = side == verify::Side::Original ? kOriginal : kRewritten; };
  const verify::Judgement found = judge(instance, result, {.approximate = approximate, .announce = announce});
  if (found.kind == Kind::Differ) {
    out.bytes(kFailure, "the rewrite changes the result: " + found.reason);
  } else if (found.kind == Kind::OriginalFails) {
    out.bytes(kFailure, "the test's own model does not run. " + found.reason);
  } else if (found.kind != Kind::Agree) {
    out.bytes(kNotCompared, found.reason);
  } else if (approximate) {
    out.bytes(kNotCompared,
              fmt::format("an approximate rule fired; the largest error is {:.3g}", found.deviation.error));
  }
}

std::string run_test(const RuleSet& all, const PreparedTest& prepared, std::uint8_t& stage) {
  wire::Writer out;
  if (stage != kFresh) {
    out.bytes(kFailure, stage == kRewriting  ? "applying the rules crashed or did not end"
                        : stage == kOriginal ? "ONNX Runtime crashed or hung on the test's own model"
                                             : "ONNX Runtime crashed or hung on the rewritten model");
    return out.str();
  }
  stage = kRewriting;
  try {
    const RuleSet rules = rules_for(all, *prepared.test);
    Model result = prepared.model;
    const Report report = apply(result, rules);
    if (const std::string surprise = find_surprise(prepared, result, report); !surprise.empty()) {
      out.bytes(kFailure, surprise);
    } else if (!report.rules.empty()) {
      const auto is_approximate = [&](const auto& fired) {
        return rules.library()[rules.library().find(fired.first)].rule->approximate;
      };
      compare(prepared.model, result, std::ranges::any_of(report.rules, is_approximate), stage, out);
    }
    if (!wire::find_bytes(out.str(), kFailure).empty()) {
      out.bytes(kResult, report.rules.empty() ? nearest_misses(result, rules, *prepared.test) : model_to_text(result));
    }
  } catch (const Error& error) {
    if (wire::find_bytes(out.str(), kFailure).empty()) out.bytes(kFailure, error.what());
  }
  return out.str();
}

std::vector<std::string_view> params_of(const RuleSet& rules) {
  std::vector<std::string_view> names;
  for (const auto& unit : rules.library().units()) {
    for (const program::Param& param : unit->program.params) names.push_back(param.name);
  }
  return names;
}

}  // namespace

std::vector<TestResult> run_tests(const RuleSet& rules) {
  std::vector<TestResult> results;
  std::vector<PreparedTest> prepared;
  for (const auto& unit : rules.library().units()) {
    for (const program::Test& test : unit->program.tests) {
      if (test.location.source != 0) continue;
      results.push_back({test.name});
      try {
        Model model = verify::read_test_model(*unit, test.model);
        if (test.expectation == Expectation::Model) verify::read_test_model(*unit, test.expected);
        prepared.push_back({unit.get(), &test, results.size() - 1, std::move(model)});
      } catch (const Error& error) {
        results.back().failure = error.diagnostics().front();
      }
    }
  }
  if (!prepared.empty()) verify::warm_up();
  verify::run_isolated(
      prepared.size(), {},
      [&](std::size_t index, std::span<std::uint8_t> journal) { return run_test(rules, prepared[index], journal[0]); },
      [&](std::size_t index, const std::optional<std::string>& message) {
        const PreparedTest& one = prepared[index];
        TestResult& result = results[one.position];
        const std::string_view failure = message ? wire::find_bytes(*message, kFailure) : "its process was killed";
        if (!failure.empty()) {
          result.failure =
              one.unit->diagnose(Severity::Error, one.test->location, fmt::format("test {}: {}", result.name, failure));
        }
        result.result = wire::find_bytes(message.value_or(""), kResult);
        result.not_compared = wire::find_bytes(message.value_or(""), kNotCompared);
      });
  return results;
}

std::vector<std::vector<TestResult>> run_tests(std::span<const std::filesystem::path> paths,
                                               const RuleOptions& options) {
  std::vector<RuleSet> sets;
  std::vector<std::string> declared;
  for (const std::filesystem::path& path : paths) {
    RuleOptions own{.externs = options.externs};
    const RuleSet plain = load_rules(path, own);
    for (const std::string_view name : params_of(plain)) {
      const auto given = options.params.find(declared.emplace_back(name));
      if (given != options.params.end()) own.params.insert(*given);
    }
    sets.push_back(own.params.empty() ? plain : load_rules(path, own));
  }
  for (const auto& [name, value] : options.params) {
    if (std::ranges::count(declared, name) != 0) continue;
    fail_no_such("param", name, std::vector<std::string_view>(declared.begin(), declared.end()));
  }
  std::vector<std::vector<TestResult>> results;
  results.reserve(sets.size());
  for (const RuleSet& rules : sets) results.push_back(run_tests(rules));
  return results;
}

}  // namespace regraft
