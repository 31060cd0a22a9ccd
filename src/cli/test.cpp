#include "cli/rule_arguments.hpp"
#include "cli/terminal.hpp"
#include "regraft/rule_tests.hpp"

namespace regraft::cli {
namespace {

RuleArguments rules;

/// Returns how many failed.
std::size_t print_results(const std::string& file, std::span<const TestResult> results) {
  std::size_t failed = 0;
  for (const TestResult& result : results) {
    if (!result.not_compared.empty()) print("{}: results not compared: {}\n", result.name, result.not_compared);
    if (!result.failure) continue;
    ++failed;
    print_diagnostics({&*result.failure, 1});
    write(stderr, result.result);
  }
  if (results.empty()) {
    print("{}: no tests\n", file);
  } else {
    print("{}: {} passed, {} failed\n", file, results.size() - failed, failed);
  }
  return failed;
}

int run() {
  show_progress("running the tests");
  const std::vector<std::vector<TestResult>> results = run_tests(to_paths(rules.files), rules.options());
  std::size_t failed = 0;
  for (std::size_t file = 0; file < results.size(); ++file) failed += print_results(rules.files[file], results[file]);
  return failed == 0 ? 0 : 1;
}

const Registration kTest(70, {.name = "test",
                              .summary = "Run the tests written beside the rules",
                              .examples = {"regraft test fuse.rules", "regraft test clamp.rules -D limit=4"},
                              .arguments = rules.declare_positional(),
                              .run = run});

}  // namespace
}  // namespace regraft::cli
