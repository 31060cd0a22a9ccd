#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <new>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "regraft/error.hpp"
#include "support/overloaded.hpp"
#include "support/text.hpp"

namespace regraft::cli {
namespace {

constexpr int kInputFault = 1;
constexpr int kWrongUsage = 2;

std::multimap<int, Command>& commands() {
  static std::multimap<int, Command> all;
  return all;
}

void declare(CLI::App& app, const Argument& argument) {
  CLI::Option* option =
      std::visit(Overloaded{[&](bool* flag) { return app.add_flag(argument.names, *flag, argument.help); },
                            [&](auto* target) { return app.add_option(argument.names, *target, argument.help); }},
                 argument.target);
  option->required(argument.need == Need::Required)->type_name(argument.value_name);
  if (option->nonpositional() && !argument.takes_many) option->allow_extra_args(false);
}

int refuse_usage(std::string_view message, std::string_view command) {
  print_error(fmt::format("{}\nRun '{} --help' for the usage.", message, command));
  return kWrongUsage;
}

int refuse_usage(const CLI::App& app, const CLI::ParseError& error) {
  if (const auto chosen = app.get_subcommands(); !chosen.empty())
    return refuse_usage(error.what(), "regraft " + chosen.front()->get_name());
  const std::vector<std::string> words = app.remaining();
  if (words.empty() || words.front().starts_with('-')) return refuse_usage(error.what(), "regraft");
  std::vector<std::string_view> names;
  for (const auto& [position, command] : commands()) names.push_back(command.name);
  const std::string hint = suggestion(words.front(), names);
  return refuse_usage(fmt::format("there is no command '{}'{}{}", words.front(), hint.empty() ? "" : "; ", hint),
                      "regraft");
}

int run(const Command& command) {
  try {
    const int code = command.run();
    show_progress("");
    if (std::fflush(stdout) != 0) throw Error("cannot write to standard output");
    return code;
  } catch (const UsageError& error) {
    return refuse_usage(error.message, "regraft " + command.name);
  } catch (const Error& error) {
    print_error(error);
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return kInputFault;
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Compiles rewrite rules, and runs them on ONNX models.", "regraft");
  app.set_version_flag("--version", "regraft " REGRAFT_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Run 'regraft COMMAND --help' for a command's options and examples.");
  for (const auto& [position, command] : commands()) {
    CLI::App* subcommand = app.add_subcommand(command.name, command.summary);
    subcommand->footer(fmt::format("EXAMPLES:\n  {}", fmt::join(command.examples, "\n  ")));
    for (const Argument& argument : command.arguments) declare(*subcommand, argument);
  }
  app.get_formatter()->enable_footer_formatting(false);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return error.get_exit_code() == 0 ? app.exit(error) : refuse_usage(app, error);
  }
  for (const auto& [position, command] : commands()) {
    if (app.got_subcommand(command.name)) return run(command);
  }
  fmt::print(stderr, "{}", app.help());
  return kWrongUsage;
}

}  // namespace

Registration::Registration(int position, Command command) { commands().emplace(position, std::move(command)); }

}  // namespace regraft::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only a wrong declaration of an argument throws here.
int main(int argc, char** argv) {
  const int code = regraft::cli::parse_and_run(argc, argv);
  std::fflush(stdout);
  std::_Exit(code);  // Taking the rules and the model apart would be a tenth of a short run.
}
