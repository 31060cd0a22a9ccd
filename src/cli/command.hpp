#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace regraft::cli {

enum class Need : bool { Optional, Required };

/// An option ("-o,--output"), a flag (one whose target is a bool), or a positional argument ("MODEL").
struct Argument {
  std::string names;
  std::variant<bool*, std::int64_t*, double*, std::string*, std::vector<std::string>*> target;
  std::string help;
  Need need = Need::Optional;
  std::string value_name;   ///< Shown in the help, as in "FILE".
  bool takes_many = false;  ///< `--inputs a b c`. Otherwise a list option is repeated: `-r a -r b`.
};

inline std::vector<Argument> operator+(std::vector<Argument> first, const std::vector<Argument>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline std::vector<std::filesystem::path> to_paths(const std::vector<std::string>& names) {
  return {names.begin(), names.end()};
}

/// Wrong usage that the arguments' declarations cannot express. Exit code 2.
struct UsageError {
  std::string message;
};

/// A subcommand, described as data so that only main.cpp compiles the argument parser.
struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;  ///< Whole command lines, for the help.
  std::vector<Argument> arguments;
  std::function<int()> run;  ///< Returns the exit code. An Error that it throws is printed, and exits 1.
};

/// Defining one at namespace scope adds a command. The help lists them by ascending `position`.
struct Registration {
  Registration(int position, Command command);
};

}  // namespace regraft::cli
