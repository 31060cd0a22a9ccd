#pragma once

#include "lang/findings.hpp"
#include "program/program.hpp"

namespace regraft::lang {

/// Warns of each rule that another always beats, and of each that matches its own result. It says only what it can
/// prove, and leaves the program as it was.
void warn_of_futile_rules(program::Program& program, Findings& findings);

}  // namespace regraft::lang
