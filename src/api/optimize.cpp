#include "regraft/optimize.hpp"

#include <algorithm>
#include <filesystem>

#include "api/standard.hpp"
#include "engine/library.hpp"
#include "graph/census.hpp"
#include "passes/driver.hpp"
#include "passes/embedded.hpp"
#include "passes/inputs.hpp"
#include "passes/upgrade.hpp"
#include "program/plugin.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace regraft {
namespace {

constexpr std::string_view kPassFamily = "passes";
constexpr std::string_view kInlineFunctions = "inline_functions";

engine::Units decode(std::string_view plugin) {
  const std::map<std::string, ExternFunction> no_externs;
  return {std::make_shared<const engine::Unit>(program::decode_plugin(plugin, "<built in>"), no_externs)};
}

const engine::Units& standard_units() {
  static const engine::Units units = decode(passes::standard_plugin());
  return units;
}

const RuleSet& exact_rules() {
  static const RuleSet rules = [] {
    std::vector<engine::RuleRef> exact = engine::all_rules(standard_units());
    std::erase_if(exact, [](const engine::RuleRef& ref) { return ref.rule->approximate; });
    return RuleSet(std::make_shared<const engine::Library>(standard_units(), exact));
  }();
  return rules;
}

const engine::Library& upgrade_rules() {
  static const engine::Library rules(decode(passes::upgrade_plugin()));
  return rules;
}

void list_rules(const RuleSet& rules, std::vector<Optimization>& list) {
  for (const engine::RuleRef& ref : rules.library().rules()) {
    const std::filesystem::path file = ref.unit->program.sources[ref.rule->location.source].name;
    list.push_back({ref.rule->name, file.stem().string(), ref.rule->doc});
  }
}

/// The names of the rules and passes that `skip` names, itself or by their family.
std::vector<std::string> find_skipped(const OptimizeOptions& options) {
  if (options.skip.empty()) return {};
  std::vector<Optimization> all = list_optimizations();
  if (options.rules) list_rules(*options.rules, all);
  std::vector<std::string> skipped;
  for (const std::string& name : options.skip) {
    const std::size_t before = skipped.size();
    std::vector<std::string_view> known;
    for (const Optimization& entry : all) {
      if (entry.name == name || entry.family == name) skipped.push_back(entry.name);
      known.insert(known.end(), {entry.name, entry.family});
    }
    if (skipped.size() == before) fail_no_such("rule, pass or family", name, known);
  }
  return skipped;
}

RuleSet leave_out(const RuleSet& rules, std::span<const std::string> unwanted) {
  if (unwanted.empty()) return rules;
  std::vector<std::string> names = rules.names();
  std::erase_if(names, [&](const std::string& name) { return std::ranges::count(unwanted, name) == 0; });
  return names.empty() ? rules : rules.without(names);
}

/// A standard rule gives way to the user's of the same name.
RuleSet choose_rules(const OptimizeOptions& options, std::span<const std::string> skipped) {
  const RuleSet& standard = standard_rules_for(options.opset.has_value());
  return leave_out(options.rules ? options.rules->with(leave_out(standard, options.rules->names())) : standard,
                   skipped);
}

/// The user's rules may match and make the calls of functions in these domains, which therefore stay.
std::vector<Symbol> declared_domains(const OptimizeOptions& options) {
  std::vector<Symbol> domains;
  if (!options.rules) return domains;
  for (const auto& unit : options.rules->library().units()) {
    for (const program::Domain& domain : unit->program.domains) domains.push_back(domain.name);
  }
  return domains;
}

/// What is done once, before the rules and the other passes.
void prepare(Model& model, const OptimizeOptions& options, bool inlines, passes::Counts& counts) {
  if (options.freeze_initializers) passes::add_count(counts, "freeze_initializers", passes::freeze_initializers(model));
  if (inlines) passes::add_count(counts, kInlineFunctions, passes::inline_functions(model, declared_domains(options)));
  if (!options.input_shapes.empty() || !options.dims.empty()) {
    passes::set_input_shapes(model, options.input_shapes, options.dims);
  }
  if (options.opset && *options.opset != model.opset(Model::main_graph())) {
    passes::add_count(counts, "upgrade_opset", passes::upgrade_opset(model, *options.opset, upgrade_rules()));
  }
}

}  // namespace

const RuleSet& standard_rules() {
  static const RuleSet rules(std::make_shared<const engine::Library>(standard_units()));
  return rules;
}

const RuleSet& standard_rules_for(bool chooses_opset) { return chooses_opset ? standard_rules() : exact_rules(); }

std::vector<Optimization> list_optimizations() {
  std::vector<Optimization> list{{std::string(kInlineFunctions), std::string(kPassFamily),
                                  "Replaces each call of a local function by the function's body."}};
  for (const passes::Pass& pass : passes::repeated_passes()) {
    list.push_back({std::string(pass.name), std::string(kPassFamily), std::string(pass.doc)});
  }
  list_rules(standard_rules(), list);
  return list;
}

Report optimize(Model& model, const OptimizeOptions& options) {
  Stopwatch stopwatch;
  const std::vector<std::string> skipped = find_skipped(options);
  const auto runs = [&](std::string_view name) { return std::ranges::count(skipped, name) == 0; };
  const RuleSet rules = choose_rules(options, skipped);
  std::vector<passes::Pass> chosen;
  std::ranges::copy_if(passes::repeated_passes(), std::back_inserter(chosen), runs, &passes::Pass::name);

  Report report{.nodes_before = operator_count(model)};
  if (options.opset || options.freeze_initializers || !options.input_shapes.empty() || !options.dims.empty()) {
    Model copy = model;  // Any of these options may be refused half way.
    prepare(copy, options, runs(kInlineFunctions), report.rules);
    model = std::move(copy);
  } else {
    prepare(model, options, runs(kInlineFunctions), report.rules);
  }
  passes::run_to_fixed_point(model, chosen, rules.library(), report.rules);
  for (const auto& [name, count] : report.rules) report.rewrites += count;
  report.nodes_after = operator_count(model);
  report.seconds.rewrite = stopwatch.lap();
  return report;
}

}  // namespace regraft
