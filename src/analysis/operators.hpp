#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/site.hpp"
#include "onnx/schema.hpp"

// What regraft itself knows of the standard operators, from opset 7 on: their shapes, and how to compute some.
namespace regraft::analysis {

/// Sets the shapes of a site's outputs, their elements where it can, and the types that the schema leaves open.
struct ShapeRule {
  std::string_view operators;  ///< Their names, between spaces.
  void (*infer)(Site&) = nullptr;
  std::size_t ranked_inputs = 0;  ///< It is called only if so many of the first inputs have a known rank.
};

/// Computes the outputs of a site whose rule has given them their types and fixed shapes. Gives none to leave the job
/// to ONNX Runtime, and throws Invalid if nobody should do it.
struct Kernel {
  std::string_view operators;
  std::vector<Tensor> (*run)(const Site&, std::span<const Tensor> inputs) = nullptr;
};

std::span<const ShapeRule> elementwise_rules();
std::span<const ShapeRule> layout_rules();
std::span<const ShapeRule> indexing_rules();
std::span<const ShapeRule> window_rules();
std::span<const ShapeRule> network_rules();
std::span<const Kernel> movement_kernels();
std::span<const Kernel> arithmetic_kernels();

const Kernel* find_kernel(Op op, std::int64_t opset);  ///< Null if there is none.

/// Fills in all that is known of the outputs of a node without nested graphs, but for whether they are constant.
/// Returns false, with only the types that the schema gives, if regraft has no rule for the operator.
bool infer_natively(Site& site, const onnx::Schema& schema);
/// The same by libonnx, for such an operator. It is asked only if the types of all inputs are known.
void infer_by_libonnx(Site& site, const onnx::Schema& schema);

/// Gives the outputs of an operator that only moves data the elements that its kernel would put there.
void move_elements(Site& site, std::size_t data_inputs = 1);

/// The one element of an input, if it comes from sizes or is a small constant that a floating type holds exactly.
std::optional<Fraction> fraction_of(const Site& site, std::size_t slot);
/// Follows such an element to the first output, whose type and shape are set.
void carry_fraction(Site& site);

/// What Slice takes from one axis: `count` elements, `step` apart.
struct Stretch {
  Dim start, count;
  std::int64_t step = 1;
};
/// One for each axis of a Slice's data. Nothing if it is not known which axes are cut.
std::optional<std::vector<Stretch>> slice_stretches(const Site& site);
Shape permutation(const Site& site);  ///< Of a Transpose.

}  // namespace regraft::analysis
