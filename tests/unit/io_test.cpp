#include "regraft/io.hpp"

#include <doctest/doctest.h>

#include <filesystem>

#include "checkout.hpp"
#include "onnx/infer.hpp"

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
}
