#include <fmt/format.h>

#include <cstdlib>

#include "lang/rules.hpp"
#include "lang/tokens.hpp"
#include "rule_files.hpp"
#include "support/file.hpp"

namespace regraft::testing {
namespace {

TEST_CASE("every rules block in the documentation compiles without a word") {
  constexpr std::string_view kFence = "```rules\n";
  std::vector<std::string> pages = files_in("docs", ".md");
  if (std::filesystem::exists(checkout_path("README.md"))) pages.push_back(checkout_path("README.md"));
  int blocks = 0;
  for (const std::string& page : pages) {
    const std::string text = read_file(page);
    for (std::size_t at = text.find(kFence); at != std::string::npos; at = text.find(kFence, at), ++blocks) {
      at += kFence.size();
      // Blank lines in front make the messages point into the page. Imports are relative to its folder.
      const std::string lead(std::ranges::count(text.substr(0, at), '\n'), '\n');
      CHECK(messages(compile_text(lead + text.substr(at, text.find("```", at) - at), page)) == "");
    }
  }
  CHECK(blocks >= 10);
}

TEST_CASE("docs/builtins.md lists the built-ins; set REGRAFT_UPDATE_DOCS=1 to write it") {
  std::string table = "| Call | Result |\n| --- | --- |\n";
  for (const program::BuiltinInfo& info : program::builtins()) {
    if (!info.meaning.empty()) table += fmt::format("| `{}` | {} |\n", info.usage, info.meaning);
  }
  const std::string path = checkout_path("docs/builtins.md");
  const std::string page = read_file(path);
  const std::string current = page.substr(0, page.find("| Call |")) + table;
  if (std::getenv("REGRAFT_UPDATE_DOCS") != nullptr) write_file(path, current);
  CHECK(read_file(path) == current);
}

TEST_CASE("the TextMate grammar knows every word that starts an item or marks a rule") {
  const std::string grammar = read_file(checkout_path("editor/syntaxes/rules.tmLanguage.json"));
  for (const auto words : {lang::item_words(), lang::rule_modifiers()}) {
    for (const std::string_view word : words) CHECK_MESSAGE(grammar.find(word) != std::string::npos, std::string(word));
  }
}

}  // namespace
}  // namespace regraft::testing
