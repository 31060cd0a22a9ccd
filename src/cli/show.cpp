// `show` and `diff`.

#include "cli/rule_arguments.hpp"
#include "cli/terminal.hpp"
#include "regraft/io.hpp"
#include "regraft/rewrite.hpp"
#include "regraft/view.hpp"
#include "support/file.hpp"

namespace regraft::cli {
namespace {

std::string first, second, output, rule_name;
RuleArguments rule_arguments;

std::vector<Argument> options() {
  return std::vector<Argument>{
             {"-o,--output", &output, "Write a page with pictures, instead of text", Need::Optional, "X.html"}} +
         rule_arguments.declare(Need::Optional) +
         std::vector<Argument>{{"--rule", &rule_name, "Use only this one of the rules", Need::Optional, "NAME"}};
}

std::optional<RuleSet> chosen_rules() {
  if (rule_arguments.files.empty()) {
    if (!rule_name.empty() || !rule_arguments.definitions.empty()) throw UsageError{"--rule and -D need rules"};
    return std::nullopt;
  }
  const RuleSet rules = rule_arguments.load();
  return rule_name.empty() ? rules : rules.rule(rule_name);
}

std::string title(const std::string& file) { return std::filesystem::path(file).filename(); }

void check_output() {
  if (!output.empty() && !output.ends_with(".html")) throw UsageError{"the name after -o must end in .html"};
}

/// Prints the text, or writes the page.
int deliver(const std::function<std::string()>& text, const std::function<std::string()>& page) {
  if (output.empty()) {
    show_progress("summarising");
    print("{}", text());
    return 0;
  }
  show_progress("drawing");
  write_file(output, page());
  return 0;
}

int show() {
  check_output();
  if (first.ends_with(".rules") || first.ends_with(".rgp") || first.ends_with(".so")) {
    rule_arguments.files.insert(rule_arguments.files.begin(), first);
    const RuleSet rules = *chosen_rules();
    return deliver([&] { return summarize(rules); }, [&] { return draw(rules, title(first)); });
  }
  const std::optional<RuleSet> rules = chosen_rules();
  show_progress("loading");
  const Model model = load_model(first);
  if (!rules) return deliver([&] { return summarize(model); }, [&] { return draw(model, title(first)); });
  const auto text = [&] {
    Model rewritten = model;
    apply(rewritten, *rules);
    return summarize(model, rewritten, rules);
  };
  return deliver(text, [&] { return draw_rewrites(model, *rules, title(first)); });
}

int diff() {
  check_output();
  const std::optional<RuleSet> rules = chosen_rules();
  show_progress("loading");
  const Model before = load_model(first), after = load_model(second);
  return deliver([&] { return summarize(before, after, rules); },
                 [&] { return draw_changes(before, after, title(first) + " => " + title(second), rules); });
}

const Registration kShow(
    120, {.name = "show",
          .summary = "Describe or draw a model, rules, or what rules do to a model",
          .examples = {"regraft show model.onnx", "regraft show model.onnx -r fuse.rules -o rewrites.html",
                       "regraft show fuse.rules --rule gelu -o gelu.html"},
          .arguments = std::vector<Argument>{{"FILE", &first, "A model, a .rules file or a plugin", Need::Required}} +
                       options(),
          .run = show});

const Registration kDiff(121, {.name = "diff",
                               .summary = "Describe or draw how two models differ",
                               .examples = {"regraft diff model.onnx optimized.onnx",
                                            "regraft diff model.onnx fused.onnx -r fuse.rules -o changes.html"},
                               .arguments = std::vector<Argument>{{"A", &first, "The model before", Need::Required},
                                                                  {"B", &second, "The model after", Need::Required}} +
                                            options(),
                               .run = diff});

}  // namespace
}  // namespace regraft::cli
