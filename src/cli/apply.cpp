#include "cli/rewriting.hpp"
#include "cli/rule_arguments.hpp"

namespace regraft::cli {
namespace {

RewriteArguments files;
RuleArguments rules;
std::int64_t max_rewrites = 0;

int run() {
  if (max_rewrites < 0) throw UsageError{"--max-rewrites cannot be negative"};
  const RuleSet loaded = rules.load();
  return files.run(
      [&](Model& model) { return apply(model, loaded, {.max_rewrites = static_cast<std::size_t>(max_rewrites)}); });
}

const Registration kApply(
    30,
    {.name = "apply",
     .summary = "Rewrite a model with the given rules, and nothing else",
     .examples = {"regraft apply model.onnx -r fuse.rules -o fused.onnx",
                  "regraft apply model.onnx -r fuse.rgp -r more.rules -D limit=4 -o fused.onnx --report report.json"},
     .arguments = files.declare() + rules.declare(Need::Required) +
                  std::vector<Argument>{{"--max-rewrites", &max_rewrites,
                                         "Stop with an error after this many (default: 100,000 + 20 a node)",
                                         Need::Optional, "N"}},
     .run = run});

}  // namespace
}  // namespace regraft::cli
