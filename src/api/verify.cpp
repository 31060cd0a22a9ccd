#include "regraft/verify.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "regraft/io.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"
#include "support/wire.hpp"
#include "verify/isolate.hpp"
#include "verify/judge.hpp"
#include "verify/search.hpp"

namespace regraft {
namespace {

constexpr std::size_t kMostCrashes = 100;
constexpr std::size_t kLargestBudget = 10'000'000;

/// A verdict on its way out of a child process.
enum Field : std::uint32_t { kOutcome = 1, kInstances, kCrashes, kReason, kBefore, kAfter, kText, kError, kOriginal };

std::string encode(const RuleVerdict& verdict) {
  wire::Writer out;
  out.integer(kOutcome, static_cast<std::int64_t>(verdict.outcome));
  out.integer(kInstances, verdict.instances);
  out.integer(kCrashes, verdict.crashes);
  out.bytes(kReason, verdict.reason);
  if (verdict.counterexample) {
    out.bytes(kBefore, model_to_bytes(verdict.counterexample->before));
    out.bytes(kAfter, model_to_bytes(verdict.counterexample->after));
    out.bytes(kText, verdict.counterexample->text);
  }
  if (verdict.largest_error) {
    out.real64(kError, verdict.largest_error->size);
    out.real64(kOriginal, verdict.largest_error->original);
  }
  return out.str();
}

RuleVerdict decode(std::string rule, std::string_view message) {
  const auto text = [&](Field field) { return std::string(wire::find_bytes(message, field)); };
  RuleVerdict verdict{.rule = std::move(rule),
                      .outcome = static_cast<RuleVerdict::Outcome>(wire::find_integer(message, kOutcome)),
                      .instances = static_cast<std::size_t>(wire::find_integer(message, kInstances)),
                      .crashes = static_cast<std::size_t>(wire::find_integer(message, kCrashes)),
                      .reason = text(kReason)};
  for (const wire::Field& field : wire::Fields(message)) {
    if (field.number == kText)
      verdict.counterexample = {model_from_bytes(text(kBefore)), model_from_bytes(text(kAfter)), text(kText)};
    if (field.number == kError) verdict.largest_error = {field.real64()};
    if (field.number == kOriginal) verdict.largest_error->original = field.real64();
  }
  return verdict;
}

}  // namespace

std::vector<RuleVerdict> verify_rules(const RuleSet& rules, const VerifyOptions& options,
                                      const std::function<void(const RuleVerdict&)>& progress) {
  if (options.budget < 1 || options.budget > kLargestBudget) fail("the budget must be from 1 to {}", kLargestBudget);
  const engine::Library& library = rules.library();
  for (const std::string& name : options.rules) library.find(name);
  std::vector<engine::RuleRef> chosen(library.rules().begin(), library.rules().end());
  std::erase_if(chosen, [&](const engine::RuleRef& ref) {
    return !options.rules.empty() && std::ranges::count(options.rules, ref.rule->name) == 0;
  });
  const std::vector<verify::Example> examples = verify::read_examples(library);
  verify::warm_up();

  std::vector<RuleVerdict> verdicts;
  verify::run_isolated(
      chosen.size(), {options.processes, verify::journal_size(options), kMostCrashes},
      [&](std::size_t index, std::span<std::uint8_t> journal) {
        return encode(verify::search({library, chosen[index], examples, options.upgrade}, options, journal));
      },
      [&](std::size_t index, const std::optional<std::string>& message) {
        const std::string& name = chosen[index].rule->name;
        const RuleVerdict lost{.rule = name,
                               .reason = fmt::format("the search crashed more than {} times", kMostCrashes)};
        verdicts.push_back(message ? decode(name, *message) : lost);
        if (progress) progress(verdicts.back());
      });
  return verdicts;
}

std::string to_string(const RuleVerdict& verdict) {
  if (verdict.outcome == RuleVerdict::Outcome::Refuted) return "REFUTED: " + verdict.reason;
  if (verdict.outcome == RuleVerdict::Outcome::NotVerified) return "not verified: " + verdict.reason;
  std::string text = "no counterexample in " + counted(verdict.instances, "instance");
  if (const auto& error = verdict.largest_error) {
    text += fmt::format("; approximate, with a largest error of {:.3g}", error->size);
    if (error->size != 0) text += fmt::format(" where the original gives {:.3g}", error->original);
  }
  if (verdict.crashes != 0) text += fmt::format("; {} more crashed or hung, and were skipped", verdict.crashes);
  return text;
}

std::vector<std::filesystem::path> save_counterexample(const RuleVerdict& verdict,
                                                       const std::filesystem::path& folder) {
  if (!verdict.counterexample) fail("there is no counterexample to '{}'", verdict.rule);
  // A plugin can hold any name.
  if (verdict.rule.find('/') != std::string::npos) fail("'{}' cannot be the name of a file", verdict.rule);
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail("cannot make the folder {}: {}", folder.string(), error.message());
  std::vector<std::filesystem::path> paths{folder / (verdict.rule + ".before.onnx"),
                                           folder / (verdict.rule + ".after.onnx")};
  save_model(verdict.counterexample->before, paths[0]);
  save_model(verdict.counterexample->after, paths[1]);
  return paths;
}

}  // namespace regraft
