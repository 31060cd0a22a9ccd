#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "regraft/model.hpp"
#include "regraft/rules.hpp"

// A search for models on which a rule changes the result. Finding none proves nothing.
namespace regraft {

struct VerifyOptions {
  std::vector<std::string> rules;  ///< Only these; empty for all.
  std::uint64_t seed = 0;
  std::size_t budget = 500;   ///< On how many different models each rule is to fire and be compared.
  std::size_t processes = 0;  ///< 0 for one on each core. The verdicts do not depend on it.
  bool upgrade = false;       ///< The rules convert nodes to a newer opset, and are applied as that conversion does.
};

/// Each input's default is the tensor that shows the fault, so both models run with no inputs given.
struct Counterexample {
  Model before, after;
  std::string text;  ///< Both models in ONNX text syntax, the inputs and the results.
};

struct RuleVerdict {
  enum class Outcome : std::uint8_t { NoneFound, Refuted, NotVerified };

  std::string rule;
  Outcome outcome = Outcome::NotVerified;
  std::size_t instances = 0;  ///< The different models on which it fired, and whose results were compared.
  std::size_t crashes = 0;    ///< The models that were skipped because running them crashed or hung.
  std::string reason;         ///< What is wrong, or why it is not verified.
  std::optional<Counterexample> counterexample;
  /// For an approximate rule: the largest absolute error, and the original's result at that element.
  struct Error {
    double size = 0, original = 0;
  };
  std::optional<Error> largest_error;
};

/// A verdict for each rule, in the order written; `progress` hears of each as soon as those before it are done. Models
/// are built from the rule's pattern and from the tests in `rules`, and run in child processes. The same rules, tests
/// and options give the same verdicts. Throws Error for a name that is no rule, or a test whose model cannot be read.
std::vector<RuleVerdict> verify_rules(const RuleSet& rules, const VerifyOptions& options = {},
                                      const std::function<void(const RuleVerdict&)>& progress = {});

/// "no counterexample in 200 instances", "REFUTED: ..." or "not verified: ...".
std::string to_string(const RuleVerdict& verdict);

/// Writes RULE.before.onnx and RULE.after.onnx into `folder`, which is made if need be. Returns their paths.
std::vector<std::filesystem::path> save_counterexample(const RuleVerdict& verdict, const std::filesystem::path& folder);

}  // namespace regraft
