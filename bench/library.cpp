// Times one use of the C++ API, and prints its seconds. Usage: regraft_bench {optimize,clone,edit} MODEL [OUTPUT]

#include <fmt/format.h>

#include <span>
#include <string_view>
#include <vector>

#include "graph/lists.hpp"
#include "regraft/clone.hpp"
#include "regraft/edit.hpp"
#include "regraft/io.hpp"
#include "regraft/optimize.hpp"
#include "support/stopwatch.hpp"

namespace {

using namespace regraft;

/// Puts a node between each node and its first input, and takes it out again.
void edit_everywhere(Model& model) {
  const Op identity("Identity");
  for (const NodeId node : node_list(model, Model::main_graph())) {
    const ValueId input = model.input(node, 0);
    const NodeId added = insert_before(model, node, {identity, {input}});
    set_input(model, node, 0, added);
    replace_node(model, added, std::span(&input, 1));
  }
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): the caller shows what is thrown.
  const std::vector<std::string_view> arguments(argv + 1, argv + argc);
  Stopwatch stopwatch;
  Model model = load_model(arguments.at(1));
  if (arguments[0] == "optimize") {
    optimize(model);
    save_model(model, arguments.at(2));
  } else {
    stopwatch.lap();
    arguments[0] == "clone" ? void(clone_model(model)) : edit_everywhere(model);
  }
  fmt::println("{}", stopwatch.lap());
}
