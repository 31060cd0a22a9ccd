#pragma once

#include "lang/context.hpp"

namespace regraft::lang {

/// Checks every item of every file, and adds it to the context's program.
void check_items(Context& context);

}  // namespace regraft::lang
