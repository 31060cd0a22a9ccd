#pragma once

#include <string>
#include <string_view>

namespace regraft::testing {

/// The absolute path of a file of the project, such as "patterns/noops.rules".
std::string checkout_path(std::string_view relative);

}  // namespace regraft::testing
