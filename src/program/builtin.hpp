#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace regraft::program {

enum class Builtin : std::uint8_t {
#define BUILTIN(id, ...) id,
#include "program/builtins.def"
#undef BUILTIN
};

struct BuiltinInfo {
  Builtin id;
  std::string_view name;
  std::size_t min_arguments, max_arguments;
  std::string_view usage, meaning;
};

/// Indexed by Builtin.
std::span<const BuiltinInfo> builtins();
std::optional<Builtin> builtin_named(std::string_view name);

}  // namespace regraft::program
