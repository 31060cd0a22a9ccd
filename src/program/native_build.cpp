#include <fmt/ranges.h>
#include <unistd.h>

#include <boost/token_functions.hpp>
#include <boost/tokenizer.hpp>
#include <cstdlib>
#include <set>

#include "program/native.hpp"
#include "program/plugin.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/process.hpp"
#include "support/temporary_folder.hpp"

namespace regraft::program {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kHeader =
#include "program/native_header.inc"
    ;

/// Every byte is escaped, so no text of the user's can be taken for code.
std::string string_literal(std::string_view bytes) {
  constexpr std::size_t kBytesInLine = 32;
  std::string literal = "\"";
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    if (index % kBytesInLine == 0) literal += "\"\n\"";
    fmt::format_to(std::back_inserter(literal), "\\{:03o}", static_cast<unsigned char>(bytes[index]));
  }
  return literal + '"';
}

std::set<std::string> extern_names(const Program& program) {
  std::set<std::string> names;
  for (const Function& function : program.functions) {
    if (function.body) continue;
    const auto is_word = [](unsigned char letter) {
      return letter < 0x80 && (std::isalnum(letter) != 0 || letter == '_');
    };
    if (!std::ranges::all_of(function.name, is_word)) fail("{:?} cannot be the name of an extern", function.name);
    names.insert(function.name);
  }
  return names;
}

std::string entry_point_source(const Program& program, const std::set<std::string>& externs) {
  std::string declarations;
  std::string table;
  for (const std::string& name : externs) {
    declarations +=
        fmt::format("extern \"C\" [[gnu::visibility(\"hidden\")]] RegraftFunction regraft_extern_{};\n", name);
    table += fmt::format("{{\"{0}\", regraft_extern_{0}}}, ", name);
  }
  return fmt::format(R"(#include <regraft/native.hpp>
{}
static const char program[] = {};
static const RegraftExtern externs[] = {{{}{{}}}};
extern "C" [[gnu::visibility("default")]] const RegraftPlugin* regraft_plugin() {{
  static const RegraftPlugin plugin{{REGRAFT_NATIVE_VERSION, program, sizeof program - 1, externs, {}}};
  return &plugin;
}}
)",
                     declarations, string_literal(encode_plugin(program)), table, externs.size());
}

/// Appends the words of an environment variable. Quotes and backslashes keep spaces; nothing is expanded.
void append_words(std::vector<std::string>& command, const char* variable) {
  const char* value = std::getenv(variable);
  const std::string text = value == nullptr ? "" : value;
  try {
    for (const std::string& word : boost::tokenizer(text, boost::escaped_list_separator<char>("\\", " \t", "\"'"))) {
      if (!word.empty()) command.push_back(word);
    }
  } catch (const boost::escaped_list_error& error) {
    fail("cannot read ${}: {}", variable, error.what());
  }
}

/// Linkers word it differently, but each says "undefined" before the symbol, on one line.
bool is_reported_undefined(std::string_view log, const std::string& name) {
  const std::string symbol = "regraft_extern_" + name;
  for (std::size_t at = log.find(symbol); at != std::string_view::npos; at = log.find(symbol, at + 1)) {
    const std::size_t line = log.rfind('\n', at) + 1;
    const bool whole = log.find_first_of("'\n", at) == at + symbol.size();
    if (whole && log.substr(line, at - line).find("undefined") != std::string_view::npos) return true;
  }
  return false;
}

[[noreturn]] void fail_missing(const std::set<std::string>& missing) {
  fail("no --native file defines the extern '{}'; write REGRAFT_EXTERN({}, arguments) {{ ... }} in one",
       fmt::join(missing, "', '"), *missing.begin());
}

}  // namespace

void build_native_plugin(const Program& program, std::span<const fs::path> sources, const fs::path& output) {
  std::set<std::string> externs = extern_names(program);
  if (sources.empty() && !externs.empty()) fail_missing(externs);
  const TemporaryFolder scratch;
  const fs::path& folder = scratch.path();
  fs::create_directory(folder / "regraft");
  write_file(folder / "regraft" / "native.hpp", kHeader);
  write_file(folder / "entry.cpp", entry_point_source(program, externs));

  std::vector<std::string> command;
  append_words(command, "CXX");
  if (command.empty()) command.emplace_back("c++");
  command.insert(command.end(),
                 {"-std=c++20", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-Wl,--no-undefined", "-I", folder});
  append_words(command, "CXXFLAGS");
  command.insert(command.end(), {"-o", folder / "plugin.so", folder / "entry.cpp"});
  for (const fs::path& source : sources) {
    MappedFile::open(source);                                         // For our own message if it cannot be read.
    command.push_back(source.is_absolute() ? source : "." / source);  // So that no name is taken for an option.
  }
  append_words(command, "LDFLAGS");

  const std::optional<Finished> compiler = run_program(command);
  if (!compiler) {
    fail(
        "cannot run the C++ compiler '{}': there is no such program; set CXX, or make a portable .rgp plugin, which "
        "needs no compiler",
        command.front());
  }
  if (!compiler->succeeded) {
    const std::string log = compiler->output + compiler->errors;
    std::erase_if(externs, [&](const std::string& name) { return !is_reported_undefined(log, name); });
    if (!externs.empty()) fail_missing(externs);
    fail("the C++ compiler could not build {}:\n{}", output.string(), log);
  }
  write_file(output, MappedFile::open(folder / "plugin.so")->bytes());
}

}  // namespace regraft::program
