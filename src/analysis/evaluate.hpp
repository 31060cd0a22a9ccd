#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "regraft/attribute.hpp"
#include "regraft/tensor.hpp"

namespace regraft::analysis {

/// One operator applied to tensors.
struct Computation {
  Op op;
  std::int64_t opset = 0;
  std::span<const Attribute> attributes;
  std::span<const Tensor> inputs;  ///< No tensor for one that is left out.
  std::size_t output_count = 1;
  std::int64_t byte_limit = std::int64_t{1}
                            << 32;  ///< An output that is larger than this and than each input is refused.
};

/// The outputs, by direct code for the common operators and by ONNX Runtime for the rest. Nothing if neither can
/// compute them, or if the inputs are invalid, as in an integer division by zero or an integer overflow.
std::optional<std::vector<Tensor>> evaluate(const Computation& computation);
/// The same by ONNX Runtime alone, which a few invalid inputs can crash. It is what the direct code is tested against.
std::optional<std::vector<Tensor>> evaluate_in_runtime(const Computation& computation);

/// Whether every output element is a copy of an input element: Reshape, Transpose, Concat, Slice, Gather, ...
bool only_moves_data(Op op);
/// Whether a floating tensor holds no infinity and no NaN. True for other types.
bool is_finite(const Tensor& tensor);

}  // namespace regraft::analysis
