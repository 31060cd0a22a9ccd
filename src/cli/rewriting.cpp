#include "cli/rewriting.hpp"

#include <algorithm>

#include "cli/heap.hpp"
#include "cli/terminal.hpp"
#include "regraft/io.hpp"
#include "support/overwrite.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace regraft::cli {
namespace {

void print_table(const Report& report) {
  std::size_t width = 0;
  for (const auto& [name, count] : report.rules) width = std::max(width, name.size());
  for (const auto& [name, count] : report.rules) print("{:{}} {:6}\n", name, width, count);
  print("{}, {} -> {} nodes\n", counted(report.rewrites, "rewrite"), report.nodes_before, report.nodes_after);
}

}  // namespace

std::vector<Argument> RewriteArguments::declare() {
  return std::vector<Argument>{
             {"MODEL", &model, "An .onnx or .onnxtxt file", Need::Required},
             {"-o,--output", &output, "Where to write the result", Need::Required, "OUT"},
             {"--report", &report, "Write what fired, and the times, as JSON", Need::Optional, "FILE"},
             {"--external-data", &external_data, "Put the weights in a data file beside OUT"},
             {"--single-file", &single_file, "Put the weights in OUT, even if MODEL has a data file"},
             {"--if-faster", &if_faster, "Write the original unless the result agrees with it and runs faster"},
             {"--threshold", &threshold, "The least speed-up that --if-faster keeps (1.01)", Need::Optional, "X"}} +
         measure.declare();
}

int RewriteArguments::run(const std::function<Report(Model&)>& rewrite) const {
  if (external_data && single_file) throw UsageError{"--external-data and --single-file exclude each other"};
  if (!if_faster && (measure != MeasureArguments() || threshold != FasterOptions().threshold)) {
    throw UsageError{
        "--threshold, --inputs, --input-dim, --seed, --tolerance, --warmup and --runs are settings of --if-faster"};
  }
  if (measure.runs == 0 || threshold <= 0) throw UsageError{"--runs and --threshold must be positive"};
  const FasterOptions faster{.compare = measure.load(), .threshold = threshold};
  const std::unique_ptr<OutputFile> report_file = open_report(report, model, output);

  prefer_huge_pages();
  Stopwatch stopwatch;
  show_progress("loading");
  static Model graph;  // Static, and so never taken apart: see main.
  graph = load_model(model);
  const double load = stopwatch.lap();
  show_progress("rewriting");
  double rewriting = 0;
  const auto timed_rewrite = [&](Model& target) {
    stopwatch.lap();
    Report done = rewrite(target);
    rewriting = stopwatch.lap();
    if (if_faster) show_progress("running both models");
    return done;
  };
  const Decision decision =
      if_faster ? keep_if_faster(graph, timed_rewrite, faster) : Decision{.kept = true, .report = timed_rewrite(graph)};
  Report result = decision.report;
  if (!decision.kept) result = {.nodes_before = result.nodes_before, .nodes_after = result.nodes_before};
  stopwatch.lap();
  show_progress("saving");
  const ExternalData choice = external_data ? ExternalData::Always
                              : single_file ? ExternalData::Never
                                            : ExternalData::Auto;
  save_model(graph, output, {.external_data = choice});
  result.seconds = {load, rewriting, stopwatch.lap()};

  if (report_file) {
    report_file->write(to_json(result) + '\n');
    report_file->commit();
  }
  print_table(decision.report);
  if (if_faster) print("{}: {}\n", decision.kept ? "kept the rewrite" : "wrote the original", decision.reason);
  return 0;
}

std::unique_ptr<OutputFile> open_report(const std::string& report, const std::string& model,
                                        const std::string& output) {
  if (report.empty()) return nullptr;
  for (const std::string& other : {model, output}) {
    if (std::filesystem::weakly_canonical(std::filesystem::absolute(report)) ==
        std::filesystem::weakly_canonical(std::filesystem::current_path() / other)) {
      throw UsageError{"--report would overwrite " + other};
    }
  }
  auto file = std::make_unique<OutputFile>(report);
  refuse_to_overwrite_others(*file,
                             {"a report", ".json", [](std::string_view text) { return text.starts_with("{\n"); }});
  return file;
}

}  // namespace regraft::cli
