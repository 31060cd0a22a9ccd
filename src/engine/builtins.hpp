#pragma once

#include <span>

#include "engine/context.hpp"

namespace regraft::engine {

using Arguments = std::span<const Datum>;

/// No argument is Unknown. While `testing`, the result decides a condition and does not go into the graph.
Datum call_builtin(Context& context, program::Builtin builtin, Arguments arguments, bool testing);

// One function for each row of the table, in builtins_*.cpp.
namespace builtin {
#define BUILTIN(id, ...) Datum id(Context& context, Arguments arguments);
#include "program/builtins.def"
#undef BUILTIN
}  // namespace builtin

/// An outcome as a bool, or as an Unknown that says what could not be decided.
Datum verdict(Context& context, std::optional<bool> outcome, Arguments about);
/// "rank cannot be applied to [1, 2]".
Datum misapplied(Context& context, std::string_view name, Arguments arguments);

}  // namespace regraft::engine
