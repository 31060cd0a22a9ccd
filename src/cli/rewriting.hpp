#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "regraft/rewrite.hpp"

// What the commands that take rules, or that turn one model into another, have in common.
namespace regraft::cli {

/// -r and -D.
struct RuleArguments {
  std::vector<std::string> files;
  std::vector<std::string> definitions;

  std::vector<Argument> declare(Need need);
  std::vector<Argument> declare_positional();  ///< The files as FILE..., without -r.
  RuleOptions options() const;
  RuleSet load() const;
};

/// MODEL, -o, --report and the choice of external data.
struct RewriteArguments {
  std::string model;
  std::string output;
  std::string report;
  bool external_data = false;
  bool single_file = false;

  std::vector<Argument> declare();
  /// Loads, rewrites, saves, and prints the table of what fired.
  int run(const std::function<Report(Model&)>& rewrite) const;
};

std::vector<std::filesystem::path> to_paths(const std::vector<std::string>& names);
std::vector<Argument> operator+(std::vector<Argument> first, const std::vector<Argument>& second);

}  // namespace regraft::cli
