#include "regraft/verify.hpp"

#include <fmt/format.h>

#include <algorithm>
#include "cli/rule_arguments.hpp"
#include "cli/terminal.hpp"
#include "support/text.hpp"

namespace regraft::cli {
namespace {

using Outcome = RuleVerdict::Outcome;

RuleArguments rules;
VerifyOptions options;
std::int64_t seed = 0;
std::int64_t budget = static_cast<std::int64_t>(options.budget);
std::int64_t jobs = 0;
bool strict = false;
std::string folder = "counterexamples";

void print_verdict(const RuleVerdict& verdict) {
  print("{}: {}\n", verdict.rule, to_string(verdict));
  if (verdict.counterexample) {
    print("{}", verdict.counterexample->text);
    const std::vector<std::filesystem::path> paths = save_counterexample(verdict, folder);
    print("# Saved, with these inputs as defaults, as {} and {}\n\n", paths[0].string(), paths[1].string());
  }
  std::fflush(stdout);
}

int run() {
  if (budget < 1) throw UsageError{"--budget must be at least 1"};
  if (jobs < 0) throw UsageError{"--jobs must not be negative"};
  options.seed = seed;
  options.budget = budget;
  options.processes = jobs;
  const RuleSet loaded = rules.load();
  const std::size_t total = options.rules.empty() ? loaded.names().size() : options.rules.size();
  std::size_t done = 0;
  const auto announce = [&] { show_progress(fmt::format("searching; {} of {} rules done", done, total)); };
  announce();
  const std::vector<RuleVerdict> verdicts = verify_rules(loaded, options, [&](const RuleVerdict& verdict) {
    print_verdict(verdict);
    ++done;
    announce();
  });
  const auto count = [&](Outcome outcome) { return std::ranges::count(verdicts, outcome, &RuleVerdict::outcome); };
  print("{}: {} refuted, {} not verified, {} without a counterexample. This was a search, not a proof.\n",
        counted(verdicts.size(), "rule"), count(Outcome::Refuted), count(Outcome::NotVerified),
        count(Outcome::NoneFound));
  return count(Outcome::Refuted) != 0 || (strict && count(Outcome::NotVerified) != 0) ? 1 : 0;
}

const Registration kVerify(
    75, {.name = "verify",
         .summary = "Search for a model on which a rule changes the result",
         .examples = {"regraft verify fuse.rules",
                      "regraft verify fuse.rules --rule fold_batchnorm --budget 5000 --seed 7"},
         .arguments = rules.declare_positional() +
                      std::vector<Argument>{
                          {"--rule", &options.rules, "Only this rule; may be repeated", Need::Optional, "NAME"},
                          {"--budget", &budget, "On how many models each rule is to fire (default: 500)",
                           Need::Optional, "N"},
                          {"--seed", &seed, "Another seed gives other models (default: 0)", Need::Optional, "N"},
                          {"--strict", &strict, "Exit with 1 also if a rule is not verified"},
                          {"-o,--output", &folder, "Where to save counterexamples (default: counterexamples)",
                           Need::Optional, "FOLDER"},
                          {"--upgrade", &options.upgrade, "Apply the rules as conversions to a newer opset"},
                          {"-j,--jobs", &jobs, "How many rules to work on at once (default: one for each core)",
                           Need::Optional, "N"}},
         .run = run});

}  // namespace
}  // namespace regraft::cli
