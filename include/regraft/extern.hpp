#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "regraft/tensor.hpp"
#include "regraft/type.hpp"

namespace regraft {

/// What a rule passes to an `extern` function, and gets back. A constant arrives as a Tensor, any other value of the
/// graph as its TensorType, and an absent one as std::monostate. Returning std::monostate means "unknown": the rule
/// does not fire.
using ExternValue = std::variant<std::monostate, bool, std::int64_t, double, std::string, std::vector<std::int64_t>,
                                 std::vector<double>, Tensor, TensorType>;

/// Must give the same result for the same arguments, and be safe to call from every thread that uses the rules.
using ExternFunction = std::function<ExternValue(std::span<const ExternValue>)>;

}  // namespace regraft
