#include "analysis/evaluate.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "analysis/operators.hpp"
#include "random_nodes.hpp"
#include "regraft/error.hpp"
#include "regraft/io.hpp"
#include "runtime/session.hpp"

using namespace regraft;
using namespace regraft::analysis;

namespace {

/// The same tensor at an odd address, as in a mapped file.
Tensor misaligned(const Tensor& tensor) {
  if (!tensor) return {};
  const auto memory = std::make_shared<std::vector<std::byte>>(tensor.bytes().size() + 1);
  std::ranges::copy(tensor.bytes(), memory->begin() + 1);
  return Tensor(
      {.dtype = tensor.dtype(), .shape = tensor.shape(), .bytes = std::span(*memory).subspan(1), .owner = memory});
}

/// ONNX Runtime's square roots and reciprocals can be off in the last place.
bool agree(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape() || !is_floating(a.dtype())) return a == b;
  for (std::int64_t i = 0; i < a.size(); ++i) {
    const double x = a.real_at(i), y = b.real_at(i);
    if (x != y && !(std::isnan(x) && std::isnan(y)) && !(std::abs(x - y) <= 2e-7 * std::abs(y))) return false;
  }
  return true;
}

Tensor tensor(DType dtype, const Shape& numbers) {
  return Tensor::from_numbers(dtype, {std::ssize(numbers)}, numbers).value();
}

Tensor run(const char* op, const std::vector<Tensor>& inputs, const std::vector<Attribute>& attributes = {}) {
  const auto outputs = evaluate({Op(op), 18, attributes, inputs});
  return outputs ? outputs->front() : Tensor();
}

}  // namespace

TEST_CASE("the kernels agree with ONNX Runtime") {
  std::mt19937 random(2);
  for (const std::string& op : testing::random_node_operators()) {
    if (find_kernel(Op(op), 18) == nullptr) continue;
    int compared = 0;
    for (int round = 0; round < 60; ++round) {
      testing::RandomNode node = testing::random_node(op, random);
      INFO(to_string(node));
      const auto expected = evaluate_in_runtime(node.computation());
      std::ranges::transform(node.inputs, node.inputs.begin(), misaligned);
      const auto found = evaluate(node.computation());
      if (!expected || !found) continue;
      CHECK(std::ranges::equal(*found, *expected, agree));
      ++compared;
    }
    CHECK_MESSAGE(compared >= 15, op);
  }
}

TEST_CASE("a transposition larger than a tile moves every element") {
  Shape numbers(std::size_t{3} * 70 * 45);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<std::int64_t>(i);
  const std::vector inputs{tensor(DType::Float, numbers).reshaped({3, 70, 45})};
  for (const Shape& order : {Shape{0, 2, 1}, Shape{2, 1, 0}, Shape{1, 0, 2}, Shape{2, 0, 1}}) {
    const std::vector<Attribute> attributes{{Symbol("perm"), order}};
    CHECK(run("Transpose", inputs, attributes) ==
          evaluate_in_runtime({Op("Transpose"), 18, attributes, inputs})->front());
  }
}

TEST_CASE("integers are exact, and are never divided by zero or overflowed") {
  const auto int64 = [](std::int64_t number) { return tensor(DType::Int64, {number}); };
  CHECK(run("Div", {int64(INT64_MAX - 2), int64(-1)}) == int64(2 - INT64_MAX));
  CHECK(run("Div", {int64(-7), int64(2)}) == int64(-3));
  CHECK(run("Mod", {int64(7), int64(-2)}) == int64(-1));
  CHECK_FALSE(run("Div", {int64(1), int64(0)}));
  CHECK_FALSE(run("Mod", {int64(1), int64(0)}));
  CHECK_FALSE(run("Div", {int64(INT64_MIN), int64(-1)}));
  CHECK_FALSE(run("Div", {tensor(DType::UInt64, {1}), tensor(DType::UInt64, {0})}));
  CHECK_FALSE(run("Neg", {int64(INT64_MIN)}));
  CHECK_FALSE(run("Mul", {tensor(DType::Int32, {1 << 20}), tensor(DType::Int32, {1 << 20})}));
  CHECK_FALSE(run("CastLike", {tensor(DType::Float, {300}), tensor(DType::UInt8, {})}));
  CHECK(run("CastLike", {int64(300), tensor(DType::UInt8, {})}) == tensor(DType::UInt8, {44}));
}

TEST_CASE("evaluation refuses what is invalid or huge, and copies nothing for a view") {
  const Tensor three = tensor(DType::Float, {1, 4, 9});
  CHECK_FALSE(run("Gather", {three, Tensor::of_ints(Shape{3})}));
  CHECK_FALSE(run("Add", {three, tensor(DType::Float, {1, 2})}));
  CHECK_FALSE(run("Add", {three, tensor(DType::Double, {1})}));
  CHECK_FALSE(run("Expand", {three, Tensor::of_ints(Shape{std::int64_t{1} << 40, 3})}));
  CHECK(run("Unsqueeze", {three, Tensor::of_ints(Shape{0})}).bytes().data() == three.bytes().data());
  CHECK(run("Sign", {three}) == tensor(DType::Float, {1, 1, 1}));
  CHECK(is_finite(three));
  CHECK_FALSE(is_finite(run("Div", {three, tensor(DType::Float, {1, 1, 0})})));
  CHECK_FALSE(is_finite(run("CastLike", {tensor(DType::Float, {70000}), tensor(DType::Float16, {})})));
}

TEST_CASE("a session takes strings, and versions newer than ONNX Runtime's") {
  Model model = model_from_text(R"(<ir_version: 10, opset_import: ["": 26]>
    g (string[2] x) => (string[4] y) { y = Concat<axis = 0>(x, x) })");
  model.ir_version = 99;
  runtime::Session session(model);
  const Tensor words({.dtype = DType::String, .shape = {2}, .strings = {"", "two"}});
  CHECK(session.run({{"x", words}})[0].storage().strings == std::vector<std::string>{"", "two", "", "two"});
  CHECK_THROWS_WITH_AS(session.run({{"z", words}}), doctest::Contains("ONNX Runtime cannot run"), Error);
  model.import_opset(Model::main_graph(), {}, 99);
  CHECK_THROWS_WITH_AS(runtime::Session{model}, doctest::Contains("99"), Error);
}
