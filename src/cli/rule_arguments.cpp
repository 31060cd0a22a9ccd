#include "cli/rule_arguments.hpp"

#include <fmt/format.h>

namespace regraft::cli {

std::vector<Argument> RuleArguments::declare(Need need) {
  return {{"-r,--rules", &files, "A .rules file or a plugin; may be repeated", need, "RULES"},
          {"-D,--define", &definitions, "Set a param; may be repeated", Need::Optional, "NAME=VALUE"}};
}

std::vector<Argument> RuleArguments::declare_positional() {
  std::vector<Argument> arguments = declare(Need::Required);
  arguments.front() = {"FILE", &files, "Rule files or plugins", Need::Required};
  return arguments;
}

RuleOptions RuleArguments::options() const {
  RuleOptions options;
  for (const std::string& definition : definitions) {
    const std::size_t equals = definition.find('=');
    if (equals == std::string::npos) throw UsageError{fmt::format("-D {} is not of the form NAME=VALUE", definition)};
    options.params[definition.substr(0, equals)] = definition.substr(equals + 1);
  }
  return options;
}

RuleSet RuleArguments::load() const { return load_rules(to_paths(files), options()); }

}  // namespace regraft::cli
