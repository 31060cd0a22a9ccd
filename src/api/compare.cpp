// Comparing two models, and keeping a rewrite only if it is faster.

#include "regraft/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "runtime/session.hpp"
#include "runtime/timing.hpp"
#include "support/fail.hpp"

namespace regraft {
namespace {

/// A model with its share of the inputs, and what to call it when it fails.
class Contender {
 public:
  Contender(const Model& model, std::string_view title, const NamedTensors& inputs) : model_(model), title_(title) {
    for (const Port& port : model.graph(Model::main_graph()).inputs) {
      const auto given = std::ranges::find(inputs, model.name(port.value), &NamedTensors::value_type::first);
      if (given != inputs.end()) feed_.push_back(*given);
    }
  }

  NamedTensors outputs() const {
    std::vector<Tensor> tensors = blamed([&] { return runtime::Session(model_).run(feed_); });
    NamedTensors named;
    for (const Port& port : model_.graph(Model::main_graph()).outputs) {
      named.emplace_back(model_.name(port.value), std::move(tensors.at(named.size())));
    }
    return named;
  }

  /// The seconds of one turn, each time that it is called.
  std::function<double()> timer() const {
    const auto session = blamed([&] { return std::make_shared<runtime::Session>(model_, runtime::Tuning::Default); });
    return [this, session] { return blamed([&] { return runtime::time_turn(*session, feed_); }); };
  }

 private:
  template <class Action>
  std::invoke_result_t<Action> blamed(const Action& action) const {
    try {
      return action();
    } catch (const Error& error) {
      fail("{} does not run: {}", title_, error.what());
    }
  }

  const Model& model_;
  std::string_view title_;
  runtime::Feed feed_;
};

std::vector<Difference> compare_outputs(const Contender& first, const Contender& second,
                                        std::optional<double> tolerance) {
  const NamedTensors expected = first.outputs();
  const NamedTensors actual = second.outputs();
  const auto name = &NamedTensors::value_type::first;
  std::vector<Difference> differences;
  for (const auto& output : expected) {
    const auto other = std::ranges::find(actual, output.first, name);
    differences.push_back(other == actual.end() ? Difference{.fault = "only the first model has it"}
                                                : find_difference(output.second, other->second, tolerance));
    differences.back().name = output.first;
  }
  for (const auto& output : actual) {
    if (std::ranges::count(expected, output.first, name) == 0)
      differences.push_back({output.first, "only the second model has it"});
  }
  return differences;
}

Timing time_both(const Contender& first, const Contender& second, const TimingOptions& options) {
  const std::function<double()> first_timer = first.timer();
  return runtime::take_turns(first_timer, second.timer(), options);
}

void check_options(const CompareOptions& options, std::int64_t fewest_runs) {
  if (options.timing.warmup < 0) fail("the number of warm-up runs cannot be {}", options.timing.warmup);
  if (options.timing.runs < fewest_runs) fail("the number of timed runs cannot be {}", options.timing.runs);
  if (options.tolerance && (std::isnan(*options.tolerance) || *options.tolerance < 0))
    fail("the tolerance cannot be {}", *options.tolerance);
}

std::string explain_timing(const Timing& timing, const FasterOptions& options) {
  const auto cost = [&](const std::vector<double>& samples) {
    return options.cost ? fmt::format("{:.6g}", median(samples)) : runtime::format_seconds(median(samples));
  };
  std::string figures =
      fmt::format("{:.3g}x as fast ({} -> {})", timing.speedup(), cost(timing.first), cost(timing.second));
  if (timing.is_faster(options.threshold)) return figures;
  if (timing.speedup() > options.threshold) return figures + ", which is within the noise";
  return fmt::format("{}, which is not above the threshold of {}", figures, options.threshold);
}

/// Fills in what ONNX Runtime has to say, and returns its objection, or nothing.
std::string run_both(const Model& original, const Model& rewritten, const FasterOptions& options, Comparison& result) {
  try {
    // The rewrite may have fixed sizes that the original leaves open.
    const NamedTensors inputs = make_inputs(rewritten, options.compare.inputs);
    const Contender first(original, "the original", inputs);
    const Contender second(rewritten, "the rewritten model", inputs);
    if (options.check_outputs) result.outputs = compare_outputs(first, second, options.compare.tolerance);
    for (const Difference& output : result.outputs) {
      if (!output.agrees()) return fmt::format("the output '{}' changes: {}", output.name, to_string(output));
    }
    if (!options.cost) result.seconds = time_both(first, second, options.compare.timing);
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

bool Comparison::agrees() const { return std::ranges::all_of(outputs, &Difference::agrees); }

Comparison compare(const Model& first, const Model& second, const CompareOptions& options) {
  check_options(options, 0);
  const NamedTensors inputs = make_inputs(first, options.inputs);
  const Contender a(first, "the first model", inputs);
  const Contender b(second, "the second model", inputs);
  Comparison comparison{.outputs = compare_outputs(a, b, options.tolerance)};
  if (options.timing.runs > 0) comparison.seconds = time_both(a, b, options.timing);
  return comparison;
}

std::string to_json(const Comparison& comparison) {
  nlohmann::ordered_json json = {{"agree", comparison.agrees()}, {"outputs", nlohmann::ordered_json::array()}};
  for (const Difference& output : comparison.outputs) {
    json["outputs"].push_back({{"name", output.name},
                               {"agrees", output.agrees()},
                               {"fault", output.fault},
                               {"elements", output.elements},
                               {"beyond_tolerance", output.beyond_tolerance},
                               {"largest", output.largest},
                               {"largest_relative", output.largest_relative}});
  }
  if (const Timing& timing = comparison.seconds; !timing.first.empty()) {
    json["seconds"] = {{"first", timing.first}, {"second", timing.second}};
    json["speedup"] = timing.speedup();
  }
  return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace);
}

Decision keep_if_faster(Model& model, const std::function<Report(Model&)>& rewrite, const FasterOptions& options) {
  check_options(options.compare, 1);
  if (!std::isfinite(options.threshold) || options.threshold <= 0)
    fail("the threshold cannot be {}", options.threshold);
  // A fault in what the caller gave is an error, where a model that nothing can be made up for is only a reason.
  const InputOptions& inputs = options.compare.inputs;
  if (!inputs.dims.empty() || !inputs.given.empty()) make_inputs(model, inputs);

  Model rewritten = model;
  Decision decision{.report = rewrite(rewritten)};
  if (rewritten.edit_count() == model.edit_count() && decision.report.rewrites == 0) {
    decision.reason = "nothing was rewritten";
    return decision;
  }
  if (options.check_outputs || !options.cost)
    decision.reason = run_both(model, rewritten, options, decision.comparison);
  if (!decision.reason.empty()) return decision;
  Timing& timing = decision.comparison.seconds;
  if (options.cost) {
    timing = runtime::take_turns([&] { return options.cost(model); }, [&] { return options.cost(rewritten); },
                                 options.compare.timing);
  }
  decision.kept = timing.is_faster(options.threshold);
  decision.reason = explain_timing(timing, options);
  if (decision.kept) model = std::move(rewritten);
  return decision;
}

}  // namespace regraft
