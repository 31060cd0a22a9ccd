#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "checkout.hpp"
#include "lang/compile.hpp"

namespace regraft::testing {

/// The files of a folder of the project that end in `extension`, sorted.
inline std::vector<std::string> files_in(std::string_view folder, std::string_view extension) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(checkout_path(folder))) {
    if (entry.path().extension() == extension) names.push_back(entry.path().string());
  }
  std::ranges::sort(names);
  return names;
}

inline lang::Compilation compile_text(std::string text, std::string name = "test.rules") {
  const program::SourceFile file{std::move(name), std::move(text)};
  return lang::compile({&file, 1}, lang::Warnings::Find);
}

inline std::string messages(const lang::Compilation& compilation) {
  std::string text;
  for (const Diagnostic& diagnostic : compilation.diagnostics) text += to_string(diagnostic) + '\n';
  return text;
}

/// The program of a text that must have no error.
inline program::Program program_of(std::string text, std::string name = "test.rules") {
  lang::Compilation compilation = compile_text(std::move(text), std::move(name));
  REQUIRE_MESSAGE(compilation.program, messages(compilation));
  return std::move(*compilation.program);
}

}  // namespace regraft::testing
