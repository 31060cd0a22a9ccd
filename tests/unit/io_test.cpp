#include "regraft/io.hpp"

#include <doctest/doctest.h>

#include <filesystem>
#include <random>

#include "checkout.hpp"
#include "onnx/infer.hpp"
#include "regraft/error.hpp"
#include "regraft/invariants.hpp"

using namespace regraft;

TEST_CASE("every trap model passes unchanged through binary and through text") {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(testing::checkout_path("tests/cases"))) {
    INFO(entry.path().string());
    const Model model = load_model(entry.path());
    const std::string bytes = model_to_bytes(model);
    CHECK(bytes == model.source);
    CHECK(model_to_bytes(model_from_bytes(bytes)) == bytes);
    CHECK(model_to_text(model_from_text(model_to_text(model))) == model_to_text(model));
    CHECK(onnx::check_model(model).value_or("") == "");
    ++count;
  }
  CHECK(count >= 35);
}

TEST_CASE("libonnx infers one node") {
  using namespace regraft::onnx;
  const Schema& matmul = *find_schema(Op("MatMul"), 18);
  const auto input = [](DType dtype, std::vector<Dimension> shape) { return InferenceInput{.type = {dtype, shape}}; };
  const InferenceInput left = input(DType::Float, {{.name = Symbol("N")}, {3}});
  const auto product = [&](const InferenceInput& right) { return infer_node(matmul, {}, std::vector{left, right}, 1); };
  CHECK(to_string(product(input(DType::Float, {{3}, {5}})).value()[0]) == "float[N,5]");
  CHECK(!product(input(DType::Float, {{4}, {5}})));
  CHECK(!product(input(DType::Double, {{3}, {5}})));
  CHECK(product({}).has_value());
  CHECK(!infer_node(matmul, {}, std::vector{left}, 1));

  InferenceInput shape = input(DType::Int64, {{1}});
  shape.value = Tensor::of_ints(std::vector<std::int64_t>{6});
  const std::vector operands{input(DType::Int8, {{2}, {3}}), shape};
  CHECK(to_string(infer_node(*find_schema(Op("Reshape"), 18), {}, operands, 1).value()[0]) == "int8[6]");

  InferenceInput zero = input(DType::Int64, {});
  zero.value = Tensor::of_ints(std::vector<std::int64_t>{0}).reshaped({});
  CHECK(!infer_node(*find_schema(Op("SplitToSequence"), 18), {}, std::vector{operands[0], zero}, 1));
}

TEST_CASE("typed fields give the same elements as raw data") {
  const Model model = model_from_text(R"(<ir_version: 10, opset_import: ["": 21]> g () => ()
    <int8[2] a = {1, -2}, uint16[2] b = {1, 65535}, float16[2] c = {15360, 49152}, uint32[2] d = {1, 4000000000},
     int64[2] e = {1, -5}, bool[2] f = {1, 7}, double[2] g = {1, 0.25}, float[2] h = {1, -0.5}> {})");
  std::vector<double> seconds;
  for (const ValueId value : model.graph(Model::main_graph()).initializers) {
    CHECK(model.initializer(value)->real_at(0) == 1);
    seconds.push_back(model.initializer(value)->real_at(1));
  }
  CHECK(seconds == std::vector<double>{-2, 65535, -2, 4e9, -5, 1, 0.25, -0.5});
}

TEST_CASE("a model that is cut short or has a wrong byte is refused, or else is sound") {
  const std::string bytes =
      model_to_bytes(load_model(testing::checkout_path("tests/cases/scope_inlined_branch_names.onnxtxt")));
  std::minstd_rand random(1);
  for (std::size_t position = 0; position < bytes.size(); ++position) {
    CHECK_THROWS_AS(model_from_bytes(bytes.substr(0, position)), Error);
    std::string damaged = bytes;
    damaged[position] = static_cast<char>(random());
    std::optional<Model> model;
    try {
      model = model_from_bytes(damaged);
    } catch (const Error&) {
      continue;
    }
    CHECK(find_fault(*model).value_or("") == "");
    CHECK(model_from_bytes(model_to_bytes(*model)).node_count() == model->node_count());
  }
}
