// A step of the build: `regraft_embed FILE.rules FUNCTION OUTPUT.cpp` compiles the rules, and writes a C++ function
// that returns the plugin.

#include <fmt/format.h>

#include <cstdio>
#include <iterator>

#include "lang/compile.hpp"
#include "program/plugin.hpp"
#include "support/file.hpp"

namespace {

std::string to_source(std::string_view function, std::string_view bytes) {
  constexpr std::size_t kBytesInLine = 64;
  std::string text = fmt::format(
      "#include \"passes/embedded.hpp\"\n\nstd::string_view regraft::passes::{}() {{\n  return {{\"", function);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i % kBytesInLine == 0) text += "\"\n\"";
    fmt::format_to(std::back_inserter(text), "\\{:o}", static_cast<unsigned char>(bytes[i]));
  }
  return text + fmt::format("\", {}}};\n}}\n", bytes.size());
}

int embed(const char* rules, const char* function, const char* output) {
  using namespace regraft;
  const program::SourceFile file{rules, read_file(rules)};
  lang::Compilation compilation = lang::compile({&file, 1}, lang::Warnings::Skip);
  for (const Diagnostic& diagnostic : compilation.diagnostics) fmt::print(stderr, "{}\n", to_string(diagnostic));
  if (!compilation.program) return 1;
  compilation.program->tests.clear();
  write_file(output, to_source(function, program::encode_plugin(*compilation.program)));
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  return argc == 4 ? embed(argv[1], argv[2], argv[3]) : 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
