#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <iterator>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "regraft/error.hpp"
#include "regraft/format.hpp"
#include "support/file.hpp"

namespace regraft::cli {
namespace {

namespace fs = std::filesystem;

struct {
  std::vector<std::string> files;
  bool check = false;
} options;

std::vector<fs::path> rule_files(const fs::path& path) {
  if (!fs::is_directory(path)) return {path};
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
    if (entry.path().extension() == ".rules" && entry.is_regular_file()) found.push_back(entry.path());
  }
  std::ranges::sort(found);
  return found;
}

/// False if `--check` finds that the file would change.
bool format_file(const fs::path& path) {
  const bool piped = path == "-";
  const std::string name = piped ? "<stdin>" : path.string();
  const std::string text = piped ? std::string(std::istreambuf_iterator<char>(std::cin), {}) : read_file(path);
  const std::string formatted = format_rules(text, name);
  if (options.check) {
    if (formatted != text) print("{} is not formatted\n", name);
    return formatted == text;
  }
  if (piped) {
    fmt::print("{}", formatted);
  } else if (formatted != text) {
    write_file(path, formatted);
  }
  return true;
}

int run() {
  bool passed = true;
  for (const std::string& name : options.files) {
    for (const fs::path& path : rule_files(name)) {
      try {
        passed &= format_file(path);
      } catch (const Error& error) {
        print_error(error);
        passed = false;
      }
    }
  }
  return passed ? 0 : 1;
}

const Registration kFmt(
    150,
    {.name = "fmt",
     .summary = "Format rule files in place",
     .examples = {"regraft fmt fuse.rules", "regraft fmt --check patterns/", "regraft fmt - < fuse.rules"},
     .arguments = {{"FILE", &options.files, "Rule files, folders of them, or - for standard input", Need::Required},
                   {"--check", &options.check, "Change nothing; list the files that would change, and exit 1"}},
     .run = run});

}  // namespace
}  // namespace regraft::cli
