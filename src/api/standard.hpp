#pragma once

#include "regraft/rules.hpp"

namespace regraft {

/// The standard rules that `optimize` runs, built on first use. The `approximate` ones wait for a choice of opset.
const RuleSet& standard_rules_for(bool chooses_opset);

}  // namespace regraft
