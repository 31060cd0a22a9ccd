#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "graph/spelling.hpp"
#include "regraft/model.hpp"
#include "runtime/session.hpp"

namespace regraft::verify {

inline constexpr GraphId kMain(0);

/// A model to try rules on, and what it takes to feed it.
struct Instance {
  Model model;
  /// A shape on which the model is meant to run, for each input without a default. The declared one may say less.
  std::map<ValueId, Shape> shapes;
  std::uint64_t seed = 0;  ///< For the elements of the inputs.
};

/// Gives each open dimension a size of its own, and each input of unknown rank two dimensions. Throws Error for an
/// input that is not a tensor.
Instance with_usual_sizes(Model model);
/// Whether a zero in the second input ends the process.
inline bool is_integer_division(Op op, DType dtype) {
  return is_integer(dtype) && (op.name() == "Div" || op.name() == "Mod");
}

/// Inputs of each style, the easiest to read first. Some have other sizes for the open dimensions, so the model need
/// not run on all of them. `landmarks` are numbers that the rule mentions.
std::vector<runtime::Feed> make_feeds(const Instance& instance, std::span<const double> landmarks);

}  // namespace regraft::verify
