// Facts about random nodes, some of whose sizes are symbolic, against what ONNX Runtime makes of the nodes.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "analysis/analysis.hpp"
#include "random_nodes.hpp"

using namespace regraft;
using namespace regraft::analysis;

namespace {

/// Puts a node in a model. The size 3 may be hidden there behind the name "a3" or "b3".
class Disguise {
 public:
  Disguise(const testing::RandomNode& original, std::mt19937& random, bool symbolic)
      : random_(random), symbolic_(symbolic) {
    model.import_opset(Model::main_graph(), {}, original.opset);
    std::vector<ValueId> inputs;
    for (std::size_t slot = 0; slot < original.inputs.size(); ++slot) {
      const Tensor& tensor = original.inputs[slot];
      const bool as_elements = tensor && tensor.dtype() == DType::Int64 && tensor.size() > 0 && tensor.size() <= 8;
      inputs.push_back(!tensor                     ? ValueId()
                       : as_elements               ? computed(tensor)
                       : original.is_setting[slot] ? model.add_constant(Model::main_graph(), tensor)
                                                   : input(tensor.dtype(), tensor.shape()));
    }
    node = model.add_node(Model::main_graph(), {}, original.op, inputs, original.attributes, original.output_count);
  }

  static std::int64_t size_of(Symbol name) { return std::stoll(std::string(name.text().substr(1))); }

  Model model;
  NodeId node;

 private:
  ValueId input(DType dtype, const Shape& shape) {
    TensorType type{dtype, std::vector<Dimension>()};
    for (const std::int64_t size : shape) {
      // Only one name stands for 0, since Reshape's rule assumes that two do not at once.
      const std::string name = (size == 0 || random_() % 2 == 0 ? "a" : "b") + std::to_string(size);
      type.shape->push_back(symbolic_ && random_() % 3 != 0 ? Dimension{.name = Symbol(name)}
                                                            : Dimension{.size = size});
    }
    return model.add_input(Model::main_graph(), model.fresh_name("x"), type);
  }
  ValueId add(const char* op, const std::vector<ValueId>& inputs, std::vector<Attribute> attributes = {}) {
    return model.output(model.add_node(Model::main_graph(), {}, Op(op), inputs, std::move(attributes)));
  }
  ValueId ints(const Shape& numbers) { return model.add_constant(Model::main_graph(), Tensor::of_ints(numbers)); }
  /// Small integers, as shape arithmetic would make them.
  ValueId computed(const Tensor& tensor) {
    std::vector<ValueId> parts;
    for (std::int64_t i = 0; i < tensor.size(); ++i) {
      const std::int64_t number = tensor.integer_at(i);
      if (number < -9 || number > 99 || random_() % 2 == 0) {
        parts.push_back(ints({number}));
      } else {
        const ValueId size = add("Shape", {input(DType::Float, {std::abs(number)})});
        parts.push_back(number < 0 ? add("Neg", {size}) : size);
      }
    }
    return add("Reshape", {add("Concat", parts, {{Symbol("axis"), std::int64_t{0}}}), ints(tensor.shape())});
  }

  std::mt19937& random_;
  bool symbolic_;
};

/// Returns whether the facts gave the whole shape.
bool check_facts(Analysis& analysis, ValueId value, const Tensor& real) {
  const Facts& facts = analysis.facts(value);
  INFO(analysis.to_string(facts));
  const auto check_all = [&](const Dims& claimed, const Shape& actual) {
    REQUIRE(claimed.size() == actual.size());
    bool complete = true;
    for (std::size_t i = 0; i < claimed.size(); ++i) {
      const std::optional<std::int64_t> number = analysis.dims().value_of(claimed[i], Disguise::size_of);
      CHECK(number.value_or(actual[i]) == actual[i]);
      complete &= number.has_value();
    }
    return complete;
  };
  CHECK(facts.dtype == real.dtype());
  if (facts.elements) {
    Shape elements;
    for (std::int64_t i = 0; i < real.size(); ++i) elements.push_back(real.integer_at(i));
    check_all(*facts.elements, elements);
  }
  return facts.shape && check_all(*facts.shape, real.shape());
}

bool has_empty_input(const testing::RandomNode& node) {
  return std::ranges::any_of(node.inputs, [](const Tensor& input) { return input && input.size() == 0; });
}

}  // namespace

TEST_CASE("inferred types, shapes and elements are those of a real run") {
  std::mt19937 random(3);
  for (const std::string& op : testing::random_node_operators()) {
    int complete = 0;
    for (int round = 0; round < (op == "Reshape" || op == "Slice" ? 600 : 50); ++round) {
      const testing::RandomNode node = testing::random_node(op, random);
      INFO(to_string(node));
      // On empty data, ONNX Runtime's TopK and GatherND crash, and its reductions depart from the standard.
      if (has_empty_input(node) && (op == "TopK" || op == "GatherND" || op == "ArgMax" || op.starts_with("Reduce")))
        continue;
      const std::optional<std::vector<Tensor>> real = evaluate_in_runtime(node.computation());
      for (int variant = 0; real && variant < 4; ++variant) {
        const Disguise disguise(node, random, variant != 0);
        Analysis analysis(disguise.model);
        for (std::size_t slot = 0; slot < real->size(); ++slot) {
          const ValueId value = disguise.model.output(disguise.node, slot);
          // ONNX Runtime skips some checks where there is nothing to compute.
          CHECK((!analysis.facts(value).invalid || has_empty_input(node)));
          complete += check_facts(analysis, value, (*real)[slot]) ? 1 : 0;
        }
      }
    }
    CHECK_MESSAGE((complete >= 20 || op == "NonZero"), op);
  }
}
