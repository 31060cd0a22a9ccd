#include "regraft/rules.hpp"

#include <algorithm>
#include <set>

#include "engine/library.hpp"
#include "lang/compile.hpp"
#include "program/native.hpp"
#include "program/plugin.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/overwrite.hpp"
#include "support/text.hpp"

namespace regraft {
namespace {

using engine::Library;
using engine::RuleRef;
using program::SourceFile;

lang::Compilation compile_or_throw(std::span<const SourceFile> files, lang::Warnings warnings) {
  lang::Compilation compilation = lang::compile(files, warnings);
  if (!compilation.program) throw Error(std::move(compilation.diagnostics));
  return compilation;
}

std::vector<SourceFile> read_rule_files(std::span<const std::filesystem::path> paths) {
  std::vector<SourceFile> files;
  for (const std::filesystem::path& path : paths) {
    files.push_back({path.string(), read_file(path)});
    if (program::is_plugin(files.back().text) || program::is_native_plugin(files.back().text)) {
      fail("{} is a plugin, not a rule file", path.string());
    }
  }
  return files;
}

/// Collects programs, with the user's params and externs applied, into one rule set.
class Linker {
 public:
  explicit Linker(const RuleOptions& options) : options_(options) {}

  void add(program::Program program, std::map<std::string, ExternFunction> externs = {}) {
    for (const auto& [name, text] : options_.params) lang::set_param(program, name, text);
    externs.insert(options_.externs.begin(), options_.externs.end());
    units_.push_back(std::make_shared<const engine::Unit>(std::move(program), externs));
  }

  /// Rule files that are named one after another are compiled together, so that what they all import counts once.
  void add(std::vector<SourceFile>& files) {
    if (!files.empty()) add(*compile_or_throw(std::exchange(files, {}), lang::Warnings::Skip).program);
  }

  RuleSet finish() const {
    std::vector<std::string_view> params;
    for (const auto& unit : units_) {
      for (const program::Param& param : unit->program.params) params.push_back(param.name);
    }
    for (const auto& [name, text] : options_.params) {
      if (std::ranges::count(params, name) == 0) fail_no_such("param", name, params);
    }
    return RuleSet(std::make_shared<const Library>(units_));
  }

 private:
  const RuleOptions& options_;
  engine::Units units_;
};

std::vector<RuleRef> rules_of(const Library& library) { return {library.rules().begin(), library.rules().end()}; }

}  // namespace

std::vector<std::string> RuleSet::names() const {
  std::vector<std::string> names;
  for (const RuleRef& ref : library_->rules()) names.push_back(ref.rule->name);
  return names;
}

RuleSet RuleSet::rule(std::string_view name) const {
  const RuleRef only = (*library_)[library_->find(name)];
  return RuleSet(std::make_shared<const Library>(library_->units(), std::span(&only, 1)));
}

RuleSet RuleSet::without(std::span<const std::string> names) const {
  std::set<const program::Rule*> dropped;
  for (const std::string& name : names) dropped.insert((*library_)[library_->find(name)].rule);
  std::vector<RuleRef> rules = rules_of(*library_);
  std::erase_if(rules, [&](const RuleRef& ref) { return dropped.contains(ref.rule); });
  return RuleSet(std::make_shared<const Library>(library_->units(), rules));
}

RuleSet RuleSet::with(const RuleSet& more) const {
  engine::Units units = library_->units();
  std::vector<RuleRef> rules = rules_of(*library_);
  std::ranges::copy(more.library_->units(), std::back_inserter(units));
  std::ranges::copy(rules_of(*more.library_), std::back_inserter(rules));
  engine::require_distinct_names(rules);
  return RuleSet(std::make_shared<const Library>(std::move(units), rules));
}

RuleSet compile_rules(std::string_view text, const RuleOptions& options, std::string_view file_name) {
  std::vector<SourceFile> files{{std::string(file_name), std::string(text)}};
  Linker linker(options);
  linker.add(files);
  return linker.finish();
}

RuleSet load_rules(std::span<const std::filesystem::path> paths, const RuleOptions& options) {
  Linker linker(options);
  std::vector<SourceFile> files;
  for (const std::filesystem::path& path : paths) {
    const auto file = MappedFile::open(path);
    if (program::is_native_plugin(file->bytes())) {
      linker.add(files);
      program::NativePlugin plugin = program::load_native_plugin(path);
      linker.add(std::move(plugin.program), std::move(plugin.externs));
    } else if (program::is_plugin(file->bytes()) || path.extension() == ".rgp" || path.extension() == ".so") {
      linker.add(files);
      linker.add(program::decode_plugin(file->bytes(), path.string()));
    } else {
      files.push_back({path.string(), std::string(file->bytes())});
    }
  }
  linker.add(files);
  return linker.finish();
}

RuleSet load_rules(const std::filesystem::path& path, const RuleOptions& options) {
  return load_rules({&path, 1}, options);
}

std::vector<Diagnostic> check_rules(std::span<const std::filesystem::path> paths) {
  std::vector<Diagnostic> found;
  std::set<std::string> seen;  // Two files may import a third.
  for (const SourceFile& file : read_rule_files(paths)) {
    for (Diagnostic& diagnostic : lang::compile({&file, 1}, lang::Warnings::Find).diagnostics) {
      if (seen.insert(to_string(diagnostic)).second) found.push_back(std::move(diagnostic));
    }
  }
  return found;
}

std::vector<Diagnostic> compile_plugin(std::span<const std::filesystem::path> paths,
                                       const std::filesystem::path& output,
                                       std::span<const std::filesystem::path> native) {
  const bool is_native = output.extension() == ".so";
  if (!is_native && !native.empty()) fail("C++ files can go only into a native plugin, whose name ends in .so");
  lang::Compilation compilation = compile_or_throw(read_rule_files(paths), lang::Warnings::Find);
  if (is_native) {
    program::build_native_plugin(*compilation.program, native, output);
  } else {
    OutputFile file(output);
    refuse_to_overwrite_others(file, {"a plugin", ".rgp", program::is_plugin});
    file.write(program::encode_plugin(*compilation.program));
    file.commit();
  }
  return std::move(compilation.diagnostics);
}

}  // namespace regraft
