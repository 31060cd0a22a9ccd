#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "program/program.hpp"
#include "regraft/extern.hpp"

namespace regraft::program {

struct NativePlugin {
  Program program;
  std::map<std::string, ExternFunction> externs;  ///< They keep the library loaded.
};

/// Whether the bytes begin as a shared library does.
bool is_native_plugin(std::string_view bytes);
/// Loads the library, which runs its code. Throws Error if it is no plugin, or one of another version.
NativePlugin load_native_plugin(const std::filesystem::path& path);
/// Builds a shared library from the program and the C++ files that define its `extern` functions.
void build_native_plugin(const Program& program, std::span<const std::filesystem::path> sources,
                         const std::filesystem::path& output);

}  // namespace regraft::program
