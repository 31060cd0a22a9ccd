#include <fmt/format.h>

#include <sstream>

#include "program/plugin.hpp"
#include "rule_files.hpp"
#include "support/file.hpp"

namespace regraft::testing {
namespace {

/// "LINE: error: MESSAGE; HINT" for each `# error: MESSAGE; HINT` in the text, and likewise for warnings and notes.
std::string expected_findings(const std::string& text) {
  std::string findings;
  std::istringstream lines(text);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    for (std::size_t at = line.find("  # "); at != std::string::npos;) {
      const std::size_t begin = at + 4;
      at = line.find("  # ", begin);
      const std::string comment = line.substr(begin, at - begin);
      if (comment.starts_with("error: ") || comment.starts_with("warning: ") || comment.starts_with("note: ")) {
        findings += fmt::format("{}: {}\n", number, comment);
      }
    }
  }
  return findings;
}

std::string actual_findings(lang::Compilation compilation) {
  std::string findings;
  std::ranges::stable_sort(compilation.diagnostics, {}, &Diagnostic::line);
  for (Diagnostic& diagnostic : compilation.diagnostics) {
    diagnostic.source_line.clear();
    diagnostic.file.clear();
    const std::string text = to_string(diagnostic);
    findings += fmt::format("{}:{}\n", diagnostic.line, text.substr(text.find(' ')));
  }
  return findings;
}

TEST_CASE("every file under tests/rules/pass compiles without a word, and survives as a plugin") {
  for (const std::string& file : files_in("tests/rules/pass", ".rules")) {
    CAPTURE(file);
    const lang::Compilation compilation = compile_text(read_file(file), file);
    CHECK(messages(compilation) == "");
    REQUIRE(compilation.program);
    const std::string plugin = program::encode_plugin(*compilation.program);
    CHECK(program::encode_plugin(program::decode_plugin(plugin, file)) == plugin);
  }
}

TEST_CASE("every file under tests/rules/fail gets exactly the messages written in it") {
  for (const std::string& file : files_in("tests/rules/fail", ".rules")) {
    CAPTURE(file);
    const std::string text = read_file(file);
    const std::string expected = expected_findings(text);
    const lang::Compilation compilation = compile_text(text, file);
    REQUIRE(expected != "");
    CHECK(actual_findings(compilation) == expected);
    CHECK(compilation.program.has_value() == (expected.find(": error: ") == std::string::npos));
  }
}

}  // namespace
}  // namespace regraft::testing
