#include "program/builtin.hpp"

#include <algorithm>

namespace regraft::program {

std::span<const BuiltinInfo> builtins() {
  static constexpr BuiltinInfo kTable[] = {
#define BUILTIN(id, ...) {Builtin::id, __VA_ARGS__},
#include "program/builtins.def"
#undef BUILTIN
  };
  return kTable;
}

std::optional<Builtin> builtin_named(std::string_view name) {
  const auto table = builtins();
  const auto found = std::ranges::find(table, name, &BuiltinInfo::name);
  return found == table.end() ? std::nullopt : std::optional(found->id);
}

}  // namespace regraft::program
