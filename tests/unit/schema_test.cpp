#include "onnx/schema.hpp"

#include <doctest/doctest.h>

#include <algorithm>

using namespace regraft;
using namespace regraft::onnx;

TEST_CASE("the schema in force is the newest that is not newer than the opset") {
  CHECK(find_schema(Op("Softmax"), 12)->since == 11);
  CHECK(find_schema(Op("Softmax"), 13)->since == 13);
  CHECK(find_schema(Op("Gelu"), 19) == nullptr);
  CHECK(find_schema(Op("Upsample"), 10) == nullptr);
  CHECK(find_schema(Op("Relu"), newest_opset() + 1) == nullptr);
  CHECK(find_schema(Op("com.acme", "Relu"), 1) == nullptr);
  CHECK(find_schema(Op("ai.onnx.ml", "Scaler"), 3)->since == 1);
  CHECK(newest_opset(Symbol("com.acme")) == 0);
}

TEST_CASE("a schema describes inputs and attributes") {
  const Schema& conv = *find_schema(Op("Conv"), 17);
  CHECK(conv.input_slot(Symbol("B")) == 2);
  CHECK(conv.input(2)->arity == Arity::Optional);
  CHECK(conv.input(3) == nullptr);
  CHECK(conv.input(0)->allows(DType::Float16));
  CHECK(!conv.input(0)->allows(DType::Int32));
  CHECK(conv.input(0)->type_variable == conv.output(0)->type_variable);
  CHECK(conv.attribute(Symbol("group"))->default_value == AttributeValue(std::int64_t{1}));
  CHECK(conv.attribute(Symbol("auto_pad"))->default_value == AttributeValue(std::string("NOTSET")));
  CHECK(!conv.attribute(Symbol("pads"))->default_value);
  CHECK(conv.doc.find("convolution") != std::string_view::npos);
  CHECK(find_schema(Op("Concat"), 17)->input(9)->arity == Arity::Variadic);
  CHECK(!find_schema(Op("Loop"), 17)->input(2)->type_variable);
  CHECK(is_ever_attribute(Op("Squeeze"), Symbol("axes")));
  CHECK((is_commutative(Op("Add")) && !is_commutative(Op("Sub")) && is_broadcasting(Op("Sub"))));
}

TEST_CASE("every operator of the table decodes") {
  CHECK(std::ranges::is_sorted(operator_names()));
  CHECK(operator_names().size() > 190);
  for (const std::string_view name : operator_names()) CHECK(!schema_versions(Op(name)).empty());
}
