#include <algorithm>

#include "cli/rule_arguments.hpp"
#include "cli/terminal.hpp"
#include "regraft/io.hpp"
#include "regraft/rewrite.hpp"
#include "support/text.hpp"

namespace regraft::cli {
namespace {

std::string path;
RuleArguments rules;
std::string rule;
std::string node;
std::int64_t limit = 5;

int run() {
  if (limit < 1) throw UsageError{"--limit must be at least 1"};
  const RuleSet loaded = rules.load();
  show_progress("loading");
  const Model model = load_model(path);
  show_progress("matching");
  const auto [matches, misses] = explain(model, loaded, rule, node);
  print("{} fires at {} and misses at {}\n", rule, counted(matches.size(), "place"), misses.size());
  if (matches.empty() && misses.empty()) print("no node has the operator that its pattern ends in\n");
  if (!node.empty()) {
    for (const Match& match : matches) print("{}\n", describe(model, match));
  }
  const std::size_t shown = std::min<std::size_t>(misses.size(), limit);
  for (const Miss& miss : std::span(misses).first(shown)) print_diagnostics({&miss.reason, 1}, stdout);
  if (shown < misses.size())
    print("{} more; see them with --limit, or choose one with --node\n", misses.size() - shown);
  return 0;
}

const Registration kExplain(
    60, {.name = "explain",
         .summary = "Show why a rule does not fire where it nearly does",
         .examples = {"regraft explain model.onnx -r fuse.rules --rule fold_batchnorm",
                      "regraft explain model.onnx -r fuse.rules --rule gelu --node /encoder/layer.0/Mul_1"},
         .arguments = std::vector<Argument>{{"MODEL", &path, "An .onnx or .onnxtxt file", Need::Required},
                                            {"--rule", &rule, "The rule to explain", Need::Required, "NAME"},
                                            {"--node", &node, "Only round this node, or the one that makes this value",
                                             Need::Optional, "NAME"},
                                            {"--limit", &limit, "How many misses to show, nearest first (default: 5)",
                                             Need::Optional, "N"}} +
                      rules.declare(Need::Required),
         .run = run});

}  // namespace
}  // namespace regraft::cli
