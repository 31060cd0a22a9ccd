// Applies a plugin to a model, and saves the result only if ONNX Runtime finds that it computes the same.

#include <cstdio>
#include <regraft/compare.hpp>
#include <regraft/io.hpp>
#include <regraft/rewrite.hpp>

int main(int argc, char** argv) try {
  if (argc != 4) throw regraft::Error("usage: rewrite RULES MODEL OUT");
  const regraft::RuleSet rules = regraft::load_rules(argv[1]);
  const regraft::Model original = regraft::load_model(argv[2]);

  regraft::Model model = original;  // The weights are shared, not copied.
  const regraft::Report report = regraft::apply(model, rules);
  if (!regraft::compare(original, model, {.timing = {.runs = 0}}).agrees()) throw regraft::Error("the outputs differ");

  regraft::save_model(model, argv[3]);
  std::printf("%zu -> %zu nodes\n", report.nodes_before, report.nodes_after);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
