#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace regraft {

struct Finished {
  bool succeeded = false;
  std::string output;
  std::string errors;
};

/// Runs a program from PATH, without a shell, and waits for it. Gives nothing if there is no such program, and throws
/// Error if it cannot be started for another reason.
std::optional<Finished> run_program(std::vector<std::string> command, std::string_view input = "");

}  // namespace regraft
