#pragma once

#include <string>
#include <vector>

#include "program/program.hpp"
#include "view/sketch.hpp"

namespace regraft::view {

/// The rule as it is written, under its comment.
std::string rule_text(const program::Program& program, const program::Rule& rule);
/// The pattern and the replacement.
std::vector<Sketch> sketch_rule(const program::Program& program, const program::Rule& rule);

}  // namespace regraft::view
