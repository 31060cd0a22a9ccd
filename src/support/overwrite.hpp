#pragma once

#include <filesystem>
#include <string_view>

#include "support/fail.hpp"
#include "support/file.hpp"

namespace regraft {

struct FileKind {
  std::string_view name;                   ///< "a model".
  std::string_view extension;              ///< A file that has it is of this kind, even if it is damaged.
  bool (*is_one)(std::string_view bytes);  ///< For a file of any other name.
};

/// Throws Error if `output` would replace a file of another kind. That is a slip in a command line, and the file is
/// likely one of its inputs: rules, something that they import, or a model's weights.
inline void refuse_to_overwrite_others(const OutputFile& output, const FileKind& kind) {
  const std::filesystem::path& path = output.target();
  std::error_code absent;
  if (output.is_stream() || path.extension() == kind.extension || !std::filesystem::exists(path, absent)) return;
  const auto file = MappedFile::open(path);
  if (file->bytes().empty() || kind.is_one(file->bytes())) return;
  fail("this would overwrite {}, which is not {}; choose another name, or remove it first", path.string(), kind.name);
}

}  // namespace regraft
