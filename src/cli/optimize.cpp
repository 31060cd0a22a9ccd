#include "regraft/optimize.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <future>
#include <limits>

#include "api/standard.hpp"
#include "cli/rewriting.hpp"
#include "cli/rule_arguments.hpp"
#include "cli/sizes.hpp"
#include "cli/terminal.hpp"

namespace regraft::cli {
namespace {

constexpr std::int64_t kSameOpset = std::numeric_limits<std::int64_t>::min();

RewriteArguments files;
RuleArguments rules;
std::int64_t opset = kSameOpset;
std::vector<std::string> input_shapes, dims, skip;
bool freeze = false;
bool list = false;

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> items;
  if (!text.empty()) boost::split(items, text, [](char c) { return c == ','; });
  for (std::string& item : items) boost::trim(item);
  return items;
}

/// The name ends at the last colon, since TensorFlow's names have one of their own.
std::pair<std::string, std::vector<Dimension>> parse_shape(const std::string& text) {
  const std::string wrong = fmt::format("--input-shape {} is not of the form NAME:1,3,224,224", text);
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos) throw UsageError{wrong};
  std::vector<Dimension> shape;
  for (const std::string& item : split_list(std::string_view(text).substr(colon + 1))) {
    if (item == "?" || item == "-1") {
      shape.emplace_back();
    } else if (const std::optional<std::int64_t> size = to_size(item)) {
      shape.push_back({*size});
    } else if (std::isalpha(static_cast<unsigned char>(item[0])) != 0 || item[0] == '_') {
      shape.push_back({.name = Symbol(item)});
    } else {
      throw UsageError{wrong};
    }
  }
  return {text.substr(0, colon), shape};
}

template <class Map>
void add_once(Map& map, std::string_view option, const typename Map::value_type& entry) {
  if (map.insert(entry).first->second != entry.second) {
    throw UsageError{fmt::format("{} is given twice for '{}'", option, entry.first)};
  }
}

OptimizeOptions read_options() {
  OptimizeOptions options{.freeze_initializers = freeze};
  if (opset != kSameOpset) options.opset = opset;
  for (const std::string& text : input_shapes) add_once(options.input_shapes, "--input-shape", parse_shape(text));
  for (const std::string& text : dims) add_once(options.dims, "--dim", parse_dim("--dim", text));
  for (const std::string& text : skip) std::ranges::copy(split_list(text), std::back_inserter(options.skip));
  if (!rules.files.empty() || !rules.definitions.empty()) options.rules = rules.load();
  return options;
}

void print_list() {
  const std::vector<Optimization> all = list_optimizations();
  std::size_t width = 0;
  for (const Optimization& entry : all) width = std::max(width, entry.name.size());
  std::string_view family;
  for (const Optimization& entry : all) {
    if (entry.family != family) print("{}{}\n", family.empty() ? "" : "\n", entry.family);
    family = entry.family;
    std::string doc = entry.doc;
    std::ranges::replace(doc, '\n', ' ');
    print("  {:{}}  {}\n", entry.name, doc.empty() ? 0 : width, doc);
  }
}

int run() {
  if (list) {
    print_list();
    return 0;
  }
  if (files.model.empty()) throw UsageError{"MODEL is required"};
  if (files.output.empty()) throw UsageError{"--output is required"};
  // On another core, while the model is read.
  [[maybe_unused]] const auto decoding = std::async(standard_rules_for, opset != kSameOpset);
  const OptimizeOptions options = read_options();
  return files.run([&](Model& model) { return optimize(model, options); });
}

std::vector<Argument> declare() {
  std::vector<Argument> arguments = files.declare();
  for (Argument& argument : arguments) argument.need = Need::Optional;  // --list takes none of them.
  return arguments +
         std::vector<Argument>{
             {"--opset", &opset, "Convert to this opset first, and fuse into the operators that it has", Need::Optional,
              "N"},
             {"--input-shape", &input_shapes, "Give an input a shape: sizes, names, or ? to keep one; may be repeated",
              Need::Optional, "NAME:1,3,H,?"},
             {"--dim", &dims, "Give a named dimension a size; may be repeated", Need::Optional, "NAME=SIZE"},
             {"--freeze-initializers", &freeze, "Treat inputs that have a default as constants"},
             {"--skip", &skip, "Leave out a rule, a pass or a family; may be repeated", Need::Optional, "NAME"},
             {"--list", &list, "List the passes and the rules by family, and do nothing else"}} +
         rules.declare(Need::Optional);
}

const Registration kOptimize(
    5,
    {.name = "optimize",
     .summary = "Simplify a model with the standard library and the whole-graph passes",
     .examples = {"regraft optimize model.onnx -o small.onnx", "regraft optimize model.onnx -o fused.onnx --opset 23",
                  "regraft optimize model.onnx -o fixed.onnx --dim batch=1 --skip merge_weights",
                  "regraft optimize --list"},
     .arguments = declare(),
     .run = run});

}  // namespace
}  // namespace regraft::cli
