#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "regraft/model.hpp"
#include "regraft/rewrite.hpp"

// Running two models in ONNX Runtime: do they agree, and which is faster?
namespace regraft {

// ---- Inputs ----

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

/// The arrays of a file that `numpy.savez` or `savez_compressed` wrote. Throws Error, naming the file and the array.
NamedTensors load_npz(const std::filesystem::path& path);

struct InputOptions {
  std::uint64_t seed = 0;
  /// Sizes for dimensions that the model leaves open, by their name or as "INPUT:AXIS".
  std::map<std::string, std::int64_t> dims;
  NamedTensors given;  ///< Used as they are, but for their element type. They fix the named dimensions of the rest.
};

/// A tensor for each input that has no default. Floats are normal, indices lie within the table that they are looked up
/// in, and masks, positions and lengths are as a tokenizer gives them. The same options give the same tensors. Throws
/// Error for a name that the model lacks, a given tensor that does not fit, or an input of no known type or rank.
NamedTensors make_inputs(const Model& model, const InputOptions& options = {});

// ---- Outputs ----

/// How a tensor differs from the one that was expected.
struct Difference {
  std::string name;
  std::string fault;  ///< Why the elements cannot be compared, such as another shape; or empty.
  std::int64_t elements = 0;
  std::int64_t beyond_tolerance = 0;
  double largest = 0;           ///< Infinite where only one of the two has a NaN or an infinity.
  double largest_relative = 0;  ///< As a share of the element's size, which is what the tolerance limits.

  bool agrees() const { return fault.empty() && beyond_tolerance == 0; }
};

/// Integers, bools and strings must be equal. A floating element may be off by `tolerance` times its size, which is its
/// magnitude plus the median magnitude of the tensor's nonzero elements, and at least 1e-4. NaN equals NaN. The default
/// is 1e-3, or 1e-2 for float16 and 5e-2 for bfloat16.
Difference find_difference(const Tensor& expected, const Tensor& actual, std::optional<double> tolerance = {});
/// "identical", or "3 of 10 elements differ, by up to 0.5".
std::string to_string(const Difference& difference);

// ---- Comparing ----

struct TimingOptions {
  std::int64_t warmup = 5;
  std::int64_t runs = 10;  ///< With none, nothing is timed. A run is the quickest of several inferences.
};

struct CompareOptions {
  InputOptions inputs;
  TimingOptions timing;
  std::optional<double> tolerance;
};

/// The cost of each run of two models that took turns.
struct Timing {
  std::vector<double> first, second;

  /// The median of the first's cost over the second's in the same turn.
  double speedup() const;
  /// Whether the second is more than `threshold` times as fast, beyond the noise: by Wilcoxon's signed-rank test over
  /// the turns at the 1% level, or in every turn if they are too few for that.
  bool is_faster(double threshold) const;
};

double median(std::vector<double> samples);

struct Comparison {
  std::vector<Difference> outputs;  ///< Paired by name. One that only one model has counts as a fault.
  Timing seconds;

  bool agrees() const;
};

/// Runs both on the inputs made for `first`. Outputs come from the models as written, with ONNX Runtime's optimisations
/// off; times from its default settings. Throws Error if either cannot run.
Comparison compare(const Model& first, const Model& second, const CompareOptions& options = {});
std::string to_json(const Comparison& comparison);

// ---- Keeping a rewrite only if it pays ----

struct FasterOptions {
  CompareOptions compare;
  double threshold = 1.01;  ///< The least speed-up that counts.
  /// The cost of a model, in place of its time in ONNX Runtime. It is asked for each warm-up run and each timed run.
  std::function<double(const Model&)> cost;
  bool check_outputs = true;  ///< Turn it off only with a `cost`, for models that ONNX Runtime cannot run.
};

struct Decision {
  bool kept = false;
  std::string reason;  ///< One line: "1.52x as fast (3.1 ms -> 2.04 ms)".
  Report report;       ///< What the rewrite did, kept or not.
  Comparison comparison;
};

/// Rewrites a copy of the model, and puts it in the model's place only if its outputs agree and it is faster. A model
/// that cannot run is a reason to keep the original. Throws Error for bad options, and whatever `rewrite` or `cost`
/// throws; the model is then as it was.
Decision keep_if_faster(Model& model, const std::function<Report(Model&)>& rewrite, const FasterOptions& options = {});

}  // namespace regraft
