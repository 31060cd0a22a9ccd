#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "regraft/rules.hpp"

namespace regraft::cli {
namespace {

std::vector<std::string> files;
std::vector<std::string> native;
std::string output;

int run() {
  if (!native.empty() && !output.ends_with(".so")) throw UsageError{"--native needs an output whose name ends in .so"};
  show_progress("compiling");
  print_diagnostics(compile_plugin(to_paths(files), output, to_paths(native)));
  return 0;
}

const Registration kCompile(
    20, {.name = "compile",
         .summary = "Compile rule files into a plugin",
         .examples = {"regraft compile fuse.rules -o fuse.rgp",
                      "regraft compile fuse.rules -o fuse.so --native externs.cpp"},
         .arguments = {{"FILE", &files, "Rule files", Need::Required},
                       {"-o,--output", &output, "X.rgp for a portable plugin, X.so for a native one", Need::Required,
                        "PLUGIN"},
                       {"--native", &native, "A C++ file that defines extern functions; may be repeated",
                        Need::Optional, "X.cpp"}},
         .run = run});

}  // namespace
}  // namespace regraft::cli
