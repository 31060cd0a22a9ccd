#pragma once

#include <initializer_list>
#include <span>

#include "engine/context.hpp"
#include "engine/settings.hpp"

namespace regraft::engine {

/// For `let *parts = Split(...)`: as many outputs as the arguments or the schema call for.
inline constexpr std::size_t kImpliedOutputs = 0;

/// Drafts a node in the form that the model's opset needs, with numbers and lists as constants of the types that the
/// schema asks for. Gives its output, or a list of several, or Unknown if there can be no such node.
/// A keyword with no name holds `**attrs`.
Datum build_node(Context& context, Op op, std::span<const Datum> arguments, std::span<const Named> keywords,
                 std::size_t output_count);

inline Datum build_node(Context& context, Op op, std::initializer_list<Datum> arguments) {
  return build_node(context, op, arguments, {}, 1);
}

}  // namespace regraft::engine
