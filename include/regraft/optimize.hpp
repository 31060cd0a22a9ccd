#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "regraft/model.hpp"
#include "regraft/rewrite.hpp"
#include "regraft/rules.hpp"

namespace regraft {

struct OptimizeOptions {
  /// Converts the model to this version of the standard domain first. It cannot be older than the model's.
  std::optional<std::int64_t> opset;
  /// New shapes for inputs, by name. A Dimension with neither a size nor a name stays as it is. A size for a named
  /// dimension holds wherever the model uses that name.
  std::map<std::string, std::vector<Dimension>> input_shapes;
  std::map<std::string, std::int64_t> dims;  ///< Sizes for named dimensions.
  std::vector<std::string> skip;             ///< Rules, passes and families that do not run.
  /// Takes the inputs that have a default off the model's inputs, which makes them constants.
  bool freeze_initializers = false;
  /// Run together with the standard library, and ahead of it. One that has the name of a standard rule replaces it.
  std::optional<RuleSet> rules;
};

/// Runs the standard library and the whole-graph passes until none of them changes the model. The report counts both.
/// Throws Error, with the model unchanged, for an option that does not suit it; and as `apply` does if rules never
/// settle.
Report optimize(Model& model, const OptimizeOptions& options = {});

/// The rules that `optimize` runs, which are built into the library.
const RuleSet& standard_rules();

/// A rule or a pass of `optimize`.
struct Optimization {
  std::string name;
  std::string family;  ///< "passes", or the name of the rule's file.
  std::string doc;
};

/// The passes, then the standard rules as they are written.
std::vector<Optimization> list_optimizations();

}  // namespace regraft
