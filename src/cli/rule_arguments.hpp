#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "regraft/rules.hpp"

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

}  // namespace regraft::cli
