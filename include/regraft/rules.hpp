#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "regraft/error.hpp"
#include "regraft/extern.hpp"

namespace regraft {

namespace engine {
class Library;
}

struct RuleOptions {
  std::map<std::string, std::string> params;      ///< Values for `param`s, as `-D` takes them.
  std::map<std::string, ExternFunction> externs;  ///< Bodies for `extern` functions.
};

/// Compiled rules. Immutable and cheap to copy; any number of threads may use one at once.
class RuleSet {
 public:
  explicit RuleSet(std::shared_ptr<const engine::Library> library) : library_(std::move(library)) {}

  std::vector<std::string> names() const;  ///< In the order written.
  /// The rule of that name, as a set of one. Throws Error, with a suggestion, if there is none.
  RuleSet rule(std::string_view name) const;
  /// All but the named rules. Throws as `rule` does.
  RuleSet without(std::span<const std::string> names) const;
  /// These rules, then those of `more`. Throws Error if a name is in both.
  RuleSet with(const RuleSet& more) const;

  const engine::Library& library() const { return *library_; }  ///< For regraft's own use.

 private:
  std::shared_ptr<const engine::Library> library_;
};

/// Compiles rule text. Imports are relative to `file_name`. Throws Error with every error in the text.
RuleSet compile_rules(std::string_view text, const RuleOptions& options = {}, std::string_view file_name = "<rules>");
/// Loads rule files, portable plugins and native plugins. A native plugin runs code.
RuleSet load_rules(std::span<const std::filesystem::path> paths, const RuleOptions& options = {});
RuleSet load_rules(const std::filesystem::path& path, const RuleOptions& options = {});

/// Every error and warning in the rule files. Throws Error only if one cannot be read.
std::vector<Diagnostic> check_rules(std::span<const std::filesystem::path> paths);
/// Compiles rule files into a plugin: a native one, with the C++ files `native`, if `output` ends in ".so", and
/// otherwise a portable one. Returns the warnings.
std::vector<Diagnostic> compile_plugin(std::span<const std::filesystem::path> paths,
                                       const std::filesystem::path& output,
                                       std::span<const std::filesystem::path> native = {});

}  // namespace regraft
