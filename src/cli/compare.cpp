#include "regraft/compare.hpp"

#include <algorithm>

#include "cli/measuring.hpp"
#include "cli/terminal.hpp"
#include "regraft/io.hpp"
#include "runtime/timing.hpp"

namespace regraft::cli {
namespace {

std::string first_path;
std::string second_path;
MeasureArguments measure;
bool as_json = false;

void print_timing(const Timing& timing) {
  const std::size_t width = std::max(first_path.size(), second_path.size());
  for (const auto& [path, samples] : {std::tie(first_path, timing.first), std::tie(second_path, timing.second)}) {
    const auto [least, most] = std::ranges::minmax(samples);
    print("{:{}}  {:>8}  ({} to {})\n", path, width, runtime::format_seconds(median(samples)),
          runtime::format_seconds(least), runtime::format_seconds(most));
  }
  const bool is_clear = timing.is_faster(1) || Timing{timing.second, timing.first}.is_faster(1);
  print("{} is {:.3g}x as fast{}\n", second_path, timing.speedup(), is_clear ? "" : ", which is within the noise");
}

int run() {
  const CompareOptions options = measure.load();
  show_progress("loading");
  const Model first = load_model(first_path);
  const Model second = load_model(second_path);
  show_progress("running both models");
  const Comparison comparison = compare(first, second, options);
  if (as_json) {
    print("{}\n", to_json(comparison));
  } else {
    for (const Difference& output : comparison.outputs) print("{}: {}\n", output.name, to_string(output));
    if (options.timing.runs > 0) print_timing(comparison.seconds);
  }
  return comparison.agrees() ? 0 : 1;
}

const Registration kCompare(
    80, {.name = "compare",
         .summary = "Run two models, and report their differences and speeds",
         .examples = {"regraft compare model.onnx optimized.onnx",
                      "regraft compare a.onnx b.onnx --input-dim batch=8 --input-dim sequence=128",
                      "regraft compare a.onnx b.onnx --inputs sample.npz --runs 0"},
         .arguments = std::vector<Argument>{{"A", &first_path, "The model whose outputs are taken as right",
                                             Need::Required},
                                            {"B", &second_path, "The other model", Need::Required},
                                            {"--json", &as_json, "Print the result as JSON"}} +
                      measure.declare(),
         .run = run});

}  // namespace
}  // namespace regraft::cli
