// Any text is refused or compiled. What compiles survives as a plugin, and what parses is formatted without loss.

#include <cstdint>
#include <cstdlib>

#include "lang/compile.hpp"
#include "lang/editor.hpp"
#include "lang/tokens.hpp"
#include "program/plugin.hpp"
#include "regraft/format.hpp"

namespace {

using namespace regraft;

void require(bool holds) {
  if (!holds) std::abort();
}

std::vector<std::string> words(std::string_view text) {
  const std::string clean = lang::normalize(text);
  std::vector<std::string> all;
  for (const lang::Token& token : lang::tokenize(clean, 0)) {
    if (token.significant) all.emplace_back(token.kind == lang::Token::Kind::End ? ";" : token.text);
  }
  return all;
}

void check_formatting(std::string_view text) {
  std::string formatted;
  try {
    formatted = format_rules(text);
  } catch (const Error&) {
    return;
  }
  require(format_rules(formatted) == formatted && words(formatted) == words(text));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  if (text.find("import") != std::string_view::npos) return -1;  // It would read this machine's files.
  const program::SourceFile file{"fuzz.rules", std::string(text)};
  const lang::Compilation compilation = lang::compile({&file, 1}, lang::Warnings::Find);
  require(compilation.program || !compilation.diagnostics.empty());
  if (compilation.program) {
    const std::string plugin = program::encode_plugin(*compilation.program);
    require(program::encode_plugin(program::decode_plugin(plugin, "fuzz.rgp")) == plugin);
  }
  check_formatting(text);

  const program::SourceFile open{file.name, lang::normalize(text)};
  const std::size_t offset = std::hash<std::string_view>()(text) % (open.text.size() + 1);
  if (size % 16 == 0) lang::complete(open, offset);
  if (size % 16 == 1) lang::describe(open, offset);
  if (size % 16 == 2) lang::find_origin(open, offset);
  return 0;
}
