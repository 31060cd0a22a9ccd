#pragma once

#include <span>

#include "engine/context.hpp"

namespace regraft::engine {

/// Calls the `extern` that is the program's function number `function`.
Datum call_extern(Context& context, std::size_t function, std::span<const Datum> arguments);

}  // namespace regraft::engine
