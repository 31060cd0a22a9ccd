#include "cli/rule_arguments.hpp"
#include "cli/terminal.hpp"
#include "regraft/io.hpp"
#include "regraft/rewrite.hpp"
#include "support/text.hpp"

namespace regraft::cli {
namespace {

std::string path;
RuleArguments rules;
bool json = false;

int run() {
  const RuleSet loaded = rules.load();
  show_progress("loading");
  const Model model = load_model(path);
  show_progress("matching");
  const std::vector<Match> matches = find_matches(model, loaded);
  if (json) {
    print("{}\n", to_json(model, matches));
    return 0;
  }
  for (const Match& match : matches) print("{}\n", describe(model, match));
  print("{}\n", counted(matches.size(), "match"));
  return 0;
}

const Registration kMatch(
    50, {.name = "match",
         .summary = "List where rules would fire, and change nothing",
         .examples = {"regraft match model.onnx -r fuse.rules", "regraft match model.onnx -r fuse.rgp --json"},
         .arguments = std::vector<Argument>{{"MODEL", &path, "An .onnx or .onnxtxt file", Need::Required},
                                            {"--json", &json, "Print the nodes and variables of each match as JSON"}} +
                      rules.declare(Need::Required),
         .run = run});

}  // namespace
}  // namespace regraft::cli
