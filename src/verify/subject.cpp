#include "verify/subject.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/rewriter.hpp"
#include "passes/upgrade.hpp"
#include "verify/builder.hpp"
#include "verify/edits.hpp"
#include "verify/hazards.hpp"
#include "verify/test_models.hpp"

namespace regraft::verify {
namespace {

constexpr std::uint32_t kRunTopic = 1, kFirstEditTopic = 2, kMostEdits = 6;
static_assert(kFirstEditTopic + kMostEdits <= kFirstPatternTopic);
constexpr std::int64_t kNewestTarget = 24;

Miss nearest_miss(Model model, const engine::Library& library) {
  Miss nearest{.why = "the pattern's last operator did not occur"};
  for (const auto& trial :
       with_rewriter(model, library, [](engine::Rewriter& one) { return one.try_everywhere({}); })) {
    if (!trial.miss || (trial.nodes.size() <= nearest.matched && !nearest.place.empty())) continue;
    const Diagnostic& miss = *trial.miss;
    nearest = {trial.nodes.size(), fmt::format("{}:{}:{}", miss.file, miss.line, miss.column), miss.hint};
  }
  return nearest;
}

}  // namespace

std::vector<Example> read_examples(const engine::Library& library) {
  std::vector<Example> examples;
  for (const auto& unit : library.units()) {
    for (const program::Test& test : unit->program.tests) {
      Model model = read_test_model(*unit, test.model);
      try {
        store_constants(model);
        examples.push_back({&test, with_usual_sizes(std::move(model))});
      } catch (const Error&) {
        continue;  // An input is a sequence or the like.
      }
    }
  }
  return examples;
}

Subject::Subject(const engine::Library& library, const engine::RuleRef& rule, std::span<const Example> examples,
                 bool upgrade)
    : library_(library.units(), {&rule, 1}), hints_(rule), upgrade_(upgrade) {
  for (const auto& [test, instance] : examples) {
    const auto is_matched = [&](NodeId node) {
      return std::ranges::count(hints_.matched, instance.model.op(node)) != 0;
    };
    if (std::ranges::none_of(instance.model.nodes(kMain), is_matched) && instance.model.graph_limit() == 1) continue;
    const bool is_named = std::ranges::count(test->rules, rule.rule->name) != 0;
    if (!is_named && !test->rules.empty()) continue;
    const auto outcome = is_named ? Miss() : fire(instance);
    if (is_named || std::holds_alternative<Firing>(outcome) || std::get<Miss>(outcome).matched > 1)
      examples_.push_back(&instance);
  }
}

std::variant<Miss, Firing> Subject::attempt(std::size_t origin, Choices& choices) const {
  Instance instance;
  try {
    instance = origin == 0 ? Builder(library_.rules().front(), hints_, choices).build() : *examples_[origin - 1];
    for (std::uint32_t number = 0; number < kMostEdits; ++number) {
      const Choices::Topic topic(choices, kFirstEditTopic + number);
      if (choices.chance(origin == 0 ? 13 : 35)) edit(instance, hints_, choices);
    }
    settle_types(instance.model);
  } catch (const Rejection& rejection) {
    return Miss{.why = rejection.why};
  } catch (const Error& error) {
    return Miss{.why = error.what()};
  }
  const Choices::Topic topic(choices, kRunTopic);
  instance.seed = choices.seed();
  if (const auto hazard = find_hazard(with_fixed_shapes(instance.model, instance.shapes))) return Miss{.why = *hazard};
  std::variant<Miss, Firing> outcome = upgrade_ ? convert(std::move(instance), choices) : fire(std::move(instance));
  const Firing* firing = std::get_if<Firing>(&outcome);
  if (firing != nullptr && has_empty_hazard(with_fixed_shapes(firing->after, firing->before.shapes)))
    return Miss{.why = "the result cannot be run on an empty tensor"};
  return outcome;
}

std::variant<Miss, Firing> Subject::fire(Instance instance) const {
  Model after = instance.model;
  try {
    const std::vector<Match> matches =
        with_rewriter(after, library_, [](engine::Rewriter& one) { return one.select(); });
    if (matches.empty() ||
        !with_rewriter(after, library_, [&](engine::Rewriter& one) { return one.replace(matches.front()); })) {
      return nearest_miss(std::move(after), library_);
    }
  } catch (const Error& error) {
    return Firing{std::move(instance), std::move(after), error.what()};
  }
  return Firing{std::move(instance), std::move(after)};
}

std::variant<Miss, Firing> Subject::convert(Instance instance, Choices& choices) const {
  Model after = instance.model;
  const std::int64_t old = after.opset(kMain);
  try {
    const std::int64_t target = kNewestTarget - choices.below(std::max<std::int64_t>(kNewestTarget - old, 1));
    if (passes::upgrade_opset(after, target, library_) == 0) return Miss{.why = "no node needed converting"};
  } catch (const Error& error) {
    return Miss{.matched = 1, .why = error.what()};
  }
  return Firing{std::move(instance), std::move(after)};
}

}  // namespace regraft::verify
