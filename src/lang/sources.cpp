#include "lang/sources.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <map>

#include "lang/limits.hpp"
#include "lang/literals.hpp"
#include "lang/parse.hpp"
#include "lang/tokens.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"

namespace regraft::lang {
namespace {

namespace fs = std::filesystem;

/// The same for every way to name one file.
std::string identity(const fs::path& path) {
  std::error_code error;
  const fs::path canonical = fs::canonical(path, error);
  return error ? path.string() : canonical.string();
}

class Loader {
 public:
  Loader(std::span<const program::SourceFile> given, Findings& findings) : findings_(findings) {
    for (const program::SourceFile& file : given) given_.try_emplace(identity(file.name), file.text);
  }

  void load_given(const program::SourceFile& file) {
    const auto known = loaded_.find(identity(file.name));
    // Texts that are not files may well share a name.
    if (known == loaded_.end() || given_.at(known->first) != file.text) load(file.name, file.text);
  }

  Sources finish() { return std::move(sources_); }

 private:
  std::uint32_t load(const std::string& name, std::string_view text) {
    const std::uint32_t index = sources_.units.size();
    loaded_.try_emplace(identity(name), index);
    Unit& unit = sources_.units.emplace_back(Unit{{name, normalize(text.substr(0, 2 * kMaxFileBytes + 8))}});
    unit.syntax = parse(unit.source.text, index, findings_);
    unit.complete = unit.syntax.complete;
    for (const syntax::Term& path : unit.syntax.imports) {
      try {
        unit.imports.push_back(load_import(fs::path(name).parent_path() / read_string(path, findings_)));
      } catch (const Error& error) {
        findings_.error(path.location, error.what());
        unit.complete = false;
      }
    }
    sources_.order.push_back(index);
    return index;
  }

  std::uint32_t load_import(const fs::path& path) {
    const std::string key = identity(path);
    if (const auto known = loaded_.find(key); known != loaded_.end()) return known->second;
    if (sources_.units.size() >= kMaxFiles) fail("more than {} files are imported", kMaxFiles);
    if (path.extension() == ".so" || path.extension() == ".rgp") {
      fail("only rule files can be imported; give the plugin {} to -r", path.filename().string());
    }
    if (const auto given = given_.find(key); given != given_.end()) return load(path.string(), given->second);
    return load(path.string(), MappedFile::open(path)->bytes());
  }

  Findings& findings_;
  Sources sources_;
  std::map<std::string, std::string_view> given_;
  std::map<std::string, std::uint32_t> loaded_;
};

}  // namespace

Sources load_sources(std::span<const program::SourceFile> files, Findings& findings) {
  Loader loader(files, findings);
  for (const program::SourceFile& file : files) loader.load_given(file);
  return loader.finish();
}

}  // namespace regraft::lang
