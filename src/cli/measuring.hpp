#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "regraft/compare.hpp"

namespace regraft::cli {

/// The inputs, the tolerance and the number of runs, for `compare` and `--if-faster`.
struct MeasureArguments {
  static constexpr double kByType = -1;

  std::string inputs;
  std::vector<std::string> dims;
  std::int64_t seed = 0;
  double tolerance = kByType;
  std::int64_t warmup = TimingOptions().warmup;
  std::int64_t runs = TimingOptions().runs;

  std::vector<Argument> declare();
  CompareOptions load() const;
  friend bool operator==(const MeasureArguments&, const MeasureArguments&) = default;
};

}  // namespace regraft::cli
