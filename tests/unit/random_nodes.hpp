#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "analysis/evaluate.hpp"

namespace regraft::testing {

/// One standard operator with its inputs. Most are valid, and many have dimensions of 0 or 1.
struct RandomNode {
  Op op;
  std::int64_t opset = 0;
  std::vector<Attribute> attributes;
  std::vector<Tensor> inputs;
  std::vector<bool> is_setting;  ///< For each input: it says a shape, an axis or the like, and is not data.
  std::size_t output_count = 1;

  analysis::Computation computation() const { return {op, opset, attributes, inputs, output_count}; }
};

/// The operators that `random_node` makes.
std::vector<std::string> random_node_operators();
RandomNode random_node(const std::string& op, std::mt19937& random);
std::string to_string(const RandomNode& node);

}  // namespace regraft::testing
