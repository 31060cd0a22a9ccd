#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "graph/census.hpp"
#include "regraft/io.hpp"
#include "regraft/partition.hpp"

namespace regraft::cli {
namespace {

std::string model_path;
std::string output_path;
std::vector<std::string> inputs;
std::vector<std::string> outputs;

int run() {
  if (inputs.empty() && outputs.empty()) throw UsageError{"say where to cut, with --inputs, --outputs or both"};
  show_progress("loading");
  const Model model = load_model(model_path);
  const Model part = extract(model, inputs, outputs);
  show_progress("saving");
  save_model(part, output_path);
  const auto print_ports = [&](std::string_view side, const std::vector<Port>& ports) {
    for (const Port& port : ports) {
      const TensorType* type = part.declared_type(port.value);
      print("{:6} {}: {}\n", side, part.name(port.value), to_string(type != nullptr ? *type : TensorType()));
    }
  };
  print_ports("input", part.graph(Model::main_graph()).inputs);
  print_ports("output", part.graph(Model::main_graph()).outputs);
  print("{} of {} nodes\n", operator_count(part), operator_count(model));
  return 0;
}

const Registration kExtract(
    100, {.name = "extract",
          .summary = "Cut out the part of a model between named values",
          .examples = {"regraft extract model.onnx --inputs pooled --outputs logits -o head.onnx",
                       "regraft extract model.onnx --outputs pooled -o backbone.onnx"},
          .arguments = {{"MODEL", &model_path, "An .onnx or .onnxtxt file", Need::Required},
                        {"--inputs", &inputs, "Where the part begins; by default, the model's inputs that it needs",
                         Need::Optional, "VALUE", true},
                        {"--outputs", &outputs, "Where it ends; by default, the model's outputs", Need::Optional,
                         "VALUE", true},
                        {"-o,--output", &output_path, "Where to write the part", Need::Required, "OUT"}},
          .run = run});

}  // namespace
}  // namespace regraft::cli
