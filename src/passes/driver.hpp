#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "passes/pass.hpp"

namespace regraft::engine {
class Library;
}

namespace regraft::passes {

struct Pass {
  std::string_view name;
  std::string_view doc;
  std::size_t (*run)(Context&);
};

/// The passes that take turns with the rules, in their order.
std::span<const Pass> repeated_passes();

/// How often each rule and pass changed the model, in the order in which they first did.
using Counts = std::vector<std::pair<std::string, std::size_t>>;
void add_count(Counts& counts, std::string_view name, std::size_t count);

/// Runs the passes and each phase of the rules in turn, until none changes the model. Throws Error if they never
/// settle.
void run_to_fixed_point(Model& model, std::span<const Pass> passes, const engine::Library& rules, Counts& counts);

}  // namespace regraft::passes
