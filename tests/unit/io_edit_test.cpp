// What the writer makes of a model that was edited.

#include <doctest/doctest.h>

#include <string>

#include "onnx/encode.hpp"
#include "onnx/infer.hpp"
#include "regraft/clone.hpp"
#include "regraft/invariants.hpp"
#include "regraft/io.hpp"

using namespace regraft;
namespace proto = onnx::proto;

namespace {

const GraphId kMain = Model::main_graph();

Model parse(const std::string& graph, int ir_version = 10, int opset = 18) {
  return model_from_text("<ir_version: " + std::to_string(ir_version) +
                         ", opset_import: [\"\": " + std::to_string(opset) + "]>\n" + graph);
}

ValueId named(const Model& model, std::string_view name, std::size_t skip = 0) {
  for (std::size_t index = 0; index < model.value_limit(); ++index) {
    if (model.is_live(ValueId(index)) && model.name(ValueId(index)) == name && skip-- == 0) return ValueId(index);
  }
  return {};
}

NodeId maker(const Model& model, std::string_view name) { return model.producer(named(model, name)); }

Tensor two() { return Tensor::from_numbers(DType::Float, {1}, std::vector{2.0}).value(); }

/// The text of the model as it is saved, which ONNX's checker must accept.
std::string saved(const Model& model) {
  CHECK(onnx::check_model(model).value_or("") == "");
  return model_to_text(model_from_bytes(model_to_bytes(model)));
}

doctest::String text_of(const Model& model) { return saved(model).c_str(); }

std::string field(std::uint32_t number, const std::string& contents) {
  wire::Writer out;
  out.bytes(number, contents);
  return out.str();
}

std::string entry(const std::string& key, const std::string& value) { return field(1, key) + field(2, value); }

/// The model with more fields in its main graph, and in itself.
Model extended(const Model& model, const std::string& graph_fields, const std::string& model_fields = {}) {
  wire::Writer out;
  onnx::Passthrough(out, model.source, onnx::field_set({proto::model::kGraph})).finish();
  out.bytes(proto::model::kGraph, std::string(model.graph(kMain).source) + graph_fields);
  return model_from_bytes(out.str() + model_fields);
}

bool mentions(const Model& model, std::string_view text) {
  return model_to_bytes(model).find(text) != std::string::npos;
}

const std::string kChain =
    "g (float[1] x) => (float[1] y) <float[1] a, float[1] b> { a = Neg(x) b = Abs(a) y = Relu(b) }";
const std::string kBranches = R"(g (bool c, float[1] x, float[1] spare) => (float[1] y) {
  a = Neg(x)
  y = If(c) <then_branch = yes () => (float[1] r) { t = Abs(x) r = Add(t, a) },
             else_branch = no () => (float[1] r) { r = Relu(x) }>
})";

}  // namespace

TEST_CASE("value_info follows a rename, an erasure and a new type") {
  Model model = parse(kChain);
  model.set_name(named(model, "a"), "renamed");
  model.replace_uses(named(model, "b"), named(model, "renamed"));
  model.erase_unused(named(model, "b"));
  CHECK(text_of(model) == doctest::Contains("<\n  float[1] renamed\n> {\n  renamed = Neg(x)\n  y = Relu(renamed)\n}"));

  const TensorType any{DType::Float, std::vector<Dimension>{{.name = Symbol("N")}}};
  const NodeId node = model.add_node(kMain, {}, Op("Abs"), std::vector{named(model, "x")});
  model.set_name(model.output(node), "fresh");
  for (const char* name : {"renamed", "fresh", "y"}) model.declare_type(named(model, name), any);
  CHECK(text_of(model) == doctest::Contains("=> (float[N] y) <\n  float[N] renamed,\n  float[N] fresh\n>"));
}

TEST_CASE("a fresh name does not take on a stale value_info entry") {
  Model model = parse("g (float[1] x) => (float[1] y) <int64[7] Abs__1> { y = Neg(x) }");
  const NodeId node = model.add_node(kMain, {}, Op("Abs"), std::vector{named(model, "x")});
  CHECK(model.name(model.output(node)) != "Abs__1");
}

TEST_CASE("a new output takes its type from value_info") {
  Model model =
      parse("g (float[1] x) => (int64 n) <seq(float[1]) s> { s = SequenceConstruct(x) n = SequenceLength(s) }");
  model.add_output(kMain, named(model, "s"));
  CHECK(text_of(model) == doctest::Contains("=> (int64 n, seq(float[1]) s)"));
}

TEST_CASE("a node inherits only the doc string and the metadata") {
  using namespace proto::node;
  const std::string old_node = field(kInput, "x") + field(kOutput, "z") + field(kName, "old name") +
                               field(kOpType, "Neg") + field(kDoc, "the doc") +
                               field(kMetadata, entry("key", "the value")) + field(99, "unknown");
  Model model = extended(parse(kChain), field(proto::graph::kNode, old_node));
  CHECK(mentions(model, "unknown"));
  const NodeId node = model.add_node(kMain, {}, Op("Sin"), std::vector{named(model, "x")});
  model.set_label(node, {.source = model.label(maker(model, "z")).source, .inherited = true});
  model.erase(maker(model, "z"));
  const Model again = model_from_bytes(model_to_bytes(model));
  CHECK(metadata(again, again.producer(named(again, model.name(model.output(node)))), "key") == "the value");
  CHECK(mentions(model, "the doc"));
  CHECK(!mentions(model, "unknown"));
  CHECK(!mentions(model, "old name"));
}

TEST_CASE("a sharding follows the input that it describes") {
  using namespace proto::node;
  const std::string node = field(kInput, "before") + field(kOutput, "z") + field(kOpType, "Neg") +
                           field(kDeviceConfiguration, field(1, "devices") + field(2, field(1, "before")));
  Model model = extended(parse("g (float[1] x) => (float[1] x) { before = Abs(x) }"), field(proto::graph::kNode, node));
  model.set_name(named(model, "before"), "after");
  CHECK(mentions(model, field(1, "devices") + field(2, field(1, "after"))));
}

TEST_CASE("new attributes of every kind are written") {
  Model model = parse(kChain);
  model.import_opset(kMain, Symbol("acme"), 2);
  model.add_node(kMain, {}, Op("acme", "All"), {},
                 {{Symbol("i"), std::int64_t{-1}},
                  {Symbol("f"), 0.1F},
                  {Symbol("s"), std::string("a\"b")},
                  {Symbol("is"), std::vector<std::int64_t>{}},
                  {Symbol("fs"), std::vector{1.F, 2.5F}},
                  {Symbol("ss"), std::vector<std::string>{"", "b"}},
                  {Symbol("t"), two()}});
  CHECK(text_of(model) == doctest::Contains(R"(["": 18, "acme": 2])"));
  CHECK(text_of(model) == doctest::Contains(R"(acme.All <i = -1, f = 0.1, s = "a\"b", is: ints = [], )"
                                            R"(fs = [1.0, 2.5], ss = ["", "b"], t = float[1] {2.0}> ())"));
}

TEST_CASE("in IR version 3 a new initializer is an input, or in a nested graph a Constant") {
  Model model = parse(kBranches, 3, 8);
  const auto feed = [&](NodeId node, std::string_view name) {
    const ValueId constant = model.add_constant(model.graph_of(node), two());
    model.set_name(constant, name);
    model.set_input(node, 0, constant);
  };
  feed(maker(model, "a"), "outer");
  feed(maker(model, "t"), "inner");
  CHECK(text_of(model) == doctest::Contains("(bool c, float[1] x, float[1] spare, float[1] outer) =>"));
  CHECK(text_of(model) ==
        doctest::Contains("yes () => (float[1] r) {\n    inner = Constant <value = float[1] {2.0}> ()"));
}

TEST_CASE("a new function is written, with Constant nodes for its initializers, and an erased one is not") {
  Model model = parse(kChain, 7);
  const GraphId body = model.add_graph("Scale");
  model.attach_function({.op = Op("local", "Scale"), .body = body});
  model.import_opset(body, {}, 18);
  model.import_opset(kMain, Symbol("local"), 1);
  const std::vector operands{model.add_input(body, "v", {}), model.add_constant(body, two(), "two")};
  const std::vector product{model.output(model.add_node(body, {}, Op("Mul"), operands))};
  const Attribute slope{Symbol("alpha"), AttributeReference{Symbol("slope")}};
  model.add_output(body, model.output(model.add_node(body, {}, Op("LeakyRelu"), product, {slope})));
  const NodeId call = model.add_node(kMain, {}, Op("local", "Scale"), std::vector{named(model, "x")});
  for (const char* part : {"ir_version: 8", "Scale <slope> (v)", "two__1 = Constant", "<alpha: float = @slope>"}) {
    CHECK(text_of(model) == doctest::Contains(part));
  }
  model.erase(call);
  model.detach_function(0);
  CHECK(!mentions(model, "Scale"));
}

TEST_CASE("an attribute reference keeps its type under a new name") {
  Model model = parse(R"(g (float[1] x) => (float[1] x) {}
    <domain: "local", opset_import: ["acme": 1]> F <a> (v) => (w) { w = acme.Op <old: ints = @a> (v) })");
  Attribute attribute = model.attributes(maker(model, "w"))[0];
  attribute.name = Symbol("new");
  model.set_attributes(maker(model, "w"), {attribute});
  CHECK(text_of(model) == doctest::Contains("<new: ints = @a>"));
}

TEST_CASE("an inner name that an edit made clash is changed") {
  Model model = parse(kBranches);
  SUBCASE("with a node's output") {
    model.set_name(named(model, "a"), "t");
    CHECK(text_of(model) == doctest::Contains("t__1 = Abs(x)\n    r = Add(t__1, t)"));
  }
  SUBCASE("with an initializer, which may hide what is not read") {
    const NodeId inner = maker(model, "t");
    const ValueId constant = model.add_constant(model.graph_of(inner), two());
    model.set_input(inner, 0, constant);
    model.set_name(constant, "spare");
    CHECK(text_of(model) == doctest::Contains("t = Abs(spare)"));
    model.set_name(constant, "a");
    CHECK(text_of(model) == doctest::Contains("t = Abs(a__2)\n    r = Add(t, a)"));
  }
}

TEST_CASE("an annotation goes with its tensor, and keeps its parameters") {
  const auto annotation = [](const std::string& tensor) {
    return field(proto::graph::kAnnotation, field(1, tensor) + field(2, entry("SCALE_OF_" + tensor, "scale")));
  };
  const Model loaded =
      extended(parse("g (float[1] x) => (float[1] y) <float scale = {2}> { dead = Abs(x) y = Neg(x) }"),
               annotation("dead") + annotation("y"));
  for (Model model : {loaded, clone_model(loaded).model}) {
    for (const char* name : {"dead", "scale"}) model.erase_unused(named(model, name));
    CHECK(find_fault(model).value_or("") == "");
    CHECK(named(model, "scale"));
    CHECK(mentions(model, "SCALE_OF_y"));
    CHECK(!mentions(model, "SCALE_OF_dead"));
  }
}

TEST_CASE("what training reads stays, and what it updates is no constant") {
  const std::string step = field(proto::graph::kNode, field(1, "loss") + field(2, "next") + field(4, "Neg"));
  const Model loaded =
      extended(parse("g (float[1] x) => (float[1] y) <float[1] w = {2}> { y = Mul(x, w) loss = Abs(y) }"), "",
               field(proto::model::kTrainingInfo, field(2, step) + field(4, entry("w", "next"))));
  for (Model model : {loaded, clone_model(loaded).model}) {
    model.erase_unused(named(model, "loss"));
    CHECK(find_fault(model).value_or("") == "");
    CHECK(named(model, "loss"));
    CHECK(model.is_overridable(named(model, "w")));
    CHECK(model.graph(kMain).inputs.size() == 1);
    CHECK(mentions(model, step));
  }
}

TEST_CASE("nodes that move from a branch into a function's body are written as its nodes") {
  Model model = parse(R"(g (float[1] x) => (float[1] x) {}
    <domain: "local", opset_import: ["": 18]> F (c, v) => (w) {
      w = If(c) <then_branch = yes () => (r) { t = Abs(v) r = Neg(t) }, else_branch = no () => (s) { s = Relu(v) }> })");
  const GraphId body = model.functions()[0].body;
  const NodeId choice = maker(model, "w");
  ValueId input = named(model, "v");
  for (const char* name : {"t", "r"}) {
    const NodeId inner = maker(model, name);
    const NodeId outer = model.add_node(body, {}, model.op(inner), std::vector{input});
    model.set_label(outer, model.label(inner));
    model.set_name(input = model.output(outer), name);
  }
  model.set_ports(body, model.graph(body).inputs, {{input}});
  model.erase(choice);
  CHECK(text_of(model) == doctest::Contains("F (c, v) => (r) {\n  t = Abs(v)\n  r = Neg(t)\n}"));
}
