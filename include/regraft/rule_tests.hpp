#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "regraft/error.hpp"
#include "regraft/rules.hpp"

namespace regraft {

/// What came of one `test` block.
struct TestResult {
  std::string name;
  std::optional<Diagnostic> failure;  ///< Nothing if it passed.
  std::string result;                 ///< After a failure, the rewritten model in ONNX text syntax, if there is one.
  std::string not_compared;           ///< Why ONNX Runtime could not confirm a rewrite that was as expected, or empty.
};

/// Runs the tests of the file or text that `rules` was compiled from, without those of its imports, in the order
/// written. Each applies the rules to its model, checks the expectation, and compares the model before and after in
/// ONNX Runtime. That happens in child processes, so a crash there only fails a test.
std::vector<TestResult> run_tests(const RuleSet& rules);

/// The same for each file by itself, so that a test sees only the rules of its own file and its imports. A param need
/// exist in only one of them. Throws Error, before any test runs, if a file does not compile.
std::vector<std::vector<TestResult>> run_tests(std::span<const std::filesystem::path> paths,
                                               const RuleOptions& options = {});

}  // namespace regraft
