#pragma once

#include <string_view>

// The rule files under patterns/, which the build compiles into portable plugins.
namespace regraft::passes {

std::string_view standard_plugin();
std::string_view upgrade_plugin();

}  // namespace regraft::passes
