#pragma once

#include "program/program.hpp"

namespace regraft::program {

/// Throws wire::Malformed unless the program keeps every promise that the comments on its structs make, and is within
/// the limits. Whatever the compiler makes does.
void validate(const Program& program);

}  // namespace regraft::program
