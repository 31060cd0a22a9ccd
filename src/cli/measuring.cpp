#include "cli/measuring.hpp"

#include "cli/sizes.hpp"

namespace regraft::cli {

std::vector<Argument> MeasureArguments::declare() {
  return {{"--inputs", &inputs, "Run on these arrays, named as the inputs; any others are seeded", Need::Optional,
           "FILE.npz"},
          {"--input-dim", &dims, "The size of an open dimension, by name or as INPUT:AXIS; may be repeated",
           Need::Optional, "NAME=SIZE"},
          {"--seed", &seed, "For the inputs that are made up (0)", Need::Optional, "N"},
          {"--tolerance", &tolerance, "Relative error allowed in floating outputs (0.001; float16 0.01)",
           Need::Optional, "X"},
          {"--warmup", &warmup, "Runs of each model before the timing (5)", Need::Optional, "N"},
          {"--runs", &runs, "Timed runs of each model (10)", Need::Optional, "N"}};
}

CompareOptions MeasureArguments::load() const {
  if (warmup < 0 || runs < 0) throw UsageError{"--warmup and --runs cannot be negative"};
  if (tolerance < 0 && tolerance != kByType) throw UsageError{"--tolerance cannot be negative"};
  CompareOptions options{.inputs = {.seed = static_cast<std::uint64_t>(seed)}, .timing = {warmup, runs}};
  if (tolerance != kByType) options.tolerance = tolerance;
  for (const std::string& dim : dims) {
    const auto [name, size] = parse_dim("--input-dim", dim);
    options.inputs.dims[name] = size;
  }
  if (!inputs.empty()) options.inputs.given = load_npz(inputs);
  return options;
}

}  // namespace regraft::cli
