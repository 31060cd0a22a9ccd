#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "cli/measuring.hpp"
#include "regraft/rewrite.hpp"
#include "support/file.hpp"

// What the commands that turn one model into another have in common.
namespace regraft::cli {

/// MODEL, -o, --report, the choice of external data, and --if-faster.
struct RewriteArguments {
  std::string model;
  std::string output;
  std::string report;
  bool external_data = false;
  bool single_file = false;
  bool if_faster = false;
  double threshold = FasterOptions().threshold;
  MeasureArguments measure;

  std::vector<Argument> declare();
  /// Loads, rewrites, saves, and prints the table of what fired.
  int run(const std::function<Report(Model&)>& rewrite) const;
};

/// The file for --report, or null without one. Open it first, so that a bad path fails before OUT is replaced.
std::unique_ptr<OutputFile> open_report(const std::string& report, const std::string& model, const std::string& output);

}  // namespace regraft::cli
