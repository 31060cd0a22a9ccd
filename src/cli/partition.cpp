#include "regraft/partition.hpp"

#include <fmt/format.h>

#include "cli/rewriting.hpp"
#include "cli/rule_arguments.hpp"
#include "cli/terminal.hpp"
#include "regraft/io.hpp"
#include "support/fail.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace regraft::cli {
namespace {

std::string model_path;
std::string output_path;
std::string folder;
std::string report_path;
std::string target;
RuleArguments rules;
std::vector<std::string> non_compute;
bool allow_single_node = false;
bool connected = false;

void print_table(const Model& model, std::span<const Partition> partitions, std::span<const std::string> names) {
  const std::size_t width = std::max(names.empty() ? 0 : names.back().size(), std::string_view("partition").size());
  constexpr std::string_view kRow = "{:{}} {:>6} {:>6} {:>7}{}\n";
  if (!partitions.empty()) print(kRow, "partition", width, "nodes", "inputs", "outputs", "  split off by");
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    const Partition& partition = partitions[i];
    std::string note = partition.forced_by.empty() ? "" : "  " + count_operators(model, partition.forced_by);
    if (const NodeId owner = model.graph(partition.graph).owner)
      note += fmt::format("  (inside {})", describe(model, owner));
    print(kRow, names[i], width, partition.nodes.size(), partition.inputs.size(), partition.outputs.size(), note);
  }
  const std::vector<NodeId> rest = nodes_outside(model, partitions);
  print("{}; {} left outside{}{}\n", counted(partitions.size(), "partition"), counted(rest.size(), "node"),
        rest.empty() ? "" : ": ", count_operators(model, rest));
}

void save_parts(std::span<const Model> parts, std::span<const std::string> names) {
  namespace fs = std::filesystem;
  std::error_code error;
  std::vector<fs::path> paths;
  for (const std::string& name : names) {
    const fs::path& path = paths.emplace_back(fs::path(folder) / (name + ".onnx"));
    if (fs::equivalent(path, model_path, error)) fail("--split would overwrite {}; choose another folder", model_path);
  }
  fs::create_directories(folder, error);
  if (error) fail("cannot make the folder {}: {}", folder, error.message());
  for (std::size_t i = 0; i < parts.size(); ++i) save_model(parts[i], paths[i]);
}

int run() {
  const RuleSet targets = rules.load();
  const std::unique_ptr<OutputFile> report = open_report(report_path, model_path, output_path);
  show_progress("loading");
  Stopwatch stopwatch;
  const Model model = load_model(model_path);
  std::vector<std::pair<std::string, double>> seconds{{"load", stopwatch.lap()}};

  show_progress("partitioning");
  PartitionOptions options{.allow_single_node = allow_single_node, .merge_independent = !connected};
  for (const std::string& name : non_compute) options.non_compute.push_back(operator_named(name));
  const std::vector<Partition> partitions = propose_partitions(model, supported_nodes(model, targets, target), options);
  seconds.emplace_back("propose", stopwatch.lap());
  const std::vector<std::string> names = partition_names(model, partitions.size(), target);
  const std::vector<Model> parts = folder.empty() ? std::vector<Model>() : extract_partitions(model, partitions);
  Model outlined = model;
  if (!output_path.empty()) outline_partitions(outlined, partitions, target);
  seconds.emplace_back("outline", stopwatch.lap());

  show_progress("saving");
  if (!folder.empty()) save_parts(parts, names);
  if (!output_path.empty()) save_model(outlined, output_path);
  seconds.emplace_back("save", stopwatch.lap());
  if (report) {
    report->write(to_json(model, partitions, names, seconds) + '\n');
    report->commit();
  }
  print_table(model, partitions, names);
  return 0;
}

const Registration kPartition(
    90, {.name = "partition",
         .summary = "Group the nodes that a device supports into functions or models",
         .examples = {"regraft partition model.onnx -r npu.rules --target npu -o out.onnx",
                      "regraft partition model.onnx -r npu.rules --target npu --split parts/ --non-compute Reshape"},
         .arguments =
             std::vector<Argument>{
                 {"MODEL", &model_path, "An .onnx or .onnxtxt file", Need::Required},
                 {"--target", &target, "The target block that lists what is supported", Need::Required, "NAME"},
                 {"-o,--output", &output_path, "Write the model with each partition as a local function",
                  Need::Optional, "OUT"},
                 {"--split", &folder, "Write each partition as a model of its own", Need::Optional, "FOLDER"},
                 {"--report", &report_path, "Write the partitions, and the times, as JSON", Need::Optional, "FILE"},
                 {"--allow-single-node", &allow_single_node, "Keep partitions in which only one node does work"},
                 {"--non-compute", &non_compute, "Operators that do not count as work", Need::Optional, "OP", true},
                 {"--connected", &connected, "Do not merge groups that do not touch"}} +
             rules.declare(Need::Required),
         .run = run});

}  // namespace
}  // namespace regraft::cli
