#include "analysis/analysis.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <string>

#include "analysis/budget.hpp"
#include "regraft/io.hpp"

using namespace regraft;
using namespace regraft::analysis;

namespace {

const GraphId kMain = Model::main_graph();

/// A model in text syntax, whose values are found by name.
struct Analysed {
  explicit Analysed(const std::string& text)
      : model(model_from_text(R"(<ir_version: 10, opset_import: ["": 18, "t": 1]>)" + text)) {}

  ValueId operator[](std::string_view name) const {
    ValueId value(0);
    while (value.index < model.value_limit() && model.name(value) != name) ++value.index;
    REQUIRE(value.index < model.value_limit());
    return value;
  }
  NodeId maker(std::string_view name) const { return model.producer((*this)[name]); }
  const Facts& facts(std::string_view name) { return analysis.facts((*this)[name]); }
  std::string type(std::string_view name) { return analysis.to_string(facts(name)); }
  Tensor constant(std::string_view name) { return analysis.constant((*this)[name]); }

  /// Gives a value a new producer, as the engine does. Returns the names of the values that change.
  std::string replace(std::string_view name, Op op, const std::vector<ValueId>& inputs) {
    const NodeId node = model.add_node(kMain, maker(name), op, inputs);
    model.swap_definitions((*this)[name], model.output(node));
    std::vector<ValueId> changed;
    analysis.node_changed(node, changed);
    std::string names;
    for (const ValueId value : changed) names.append(model.name(value)) += ' ';
    return names;
  }

  Model model;
  Analysis analysis{model};
};

}  // namespace

TEST_CASE("an exporter's shape arithmetic resolves to the sizes of the inputs") {
  Analysed a(R"(g (float[batch,seq,96] x, float[512,96] table) => (float y)
    <int64[1] zero = {0}, int64[1] one = {1}, int64[1] rest = {-1}, int64[1] eight = {8}, int64[2] flat = {-1, 96}> {
    s = Shape(x)
    b = Gather(s, zero)
    n = Gather(s, one)
    positions = Slice(table, zero, n)
    y = Add(x, positions)
    target = Concat<axis = 0>(b, n, rest, eight)
    heads = Reshape(y, target)
    rows = Reshape(y, flat)
    back = Reshape(rows, s)
    wanted = Concat<axis = 0>(b, n, rest)
    is_rest = Equal(wanted, rest)
    sizes = Where(is_rest, one, wanted)
    expanded = Expand(eight, sizes)
    keys = Transpose<perm = [0, 2, 1, 3]>(heads)
    stacked = Concat<axis = 0>(rest, n, eight)
    matrices = Reshape(keys, stacked)
    key_shape = Shape(keys)
    restored = Reshape(matrices, key_shape)
  })");
  CHECK(a.type("positions") == "float[min(seq, 512),96]");
  CHECK(a.type("heads") == "float[batch,seq,12,8]");
  CHECK(a.type("rows") == "float[batch*seq,96]");
  CHECK(a.type("back") == "float[batch,seq,96]");
  CHECK(a.type("expanded") == "int64[batch,seq,1]");
  CHECK(a.analysis.dims().to_string(a.facts("matrices").shape->at(1)) == "nonzero_or(seq, 12)");
  CHECK(a.facts("restored").shape->at(0) == a.facts("x").shape->at(0));
}

TEST_CASE("a size is followed through floating numbers while they are exact") {
  Analysed a(R"(g (float[n] x) => (float y) <float zero = {0}, float one = {1}, float three = {3}, float half = {0.5}> {
    size = Size(x)
    real = Cast<to = 1>(size)
    y = Range(zero, real, one)
    third = Div(real, three)
    up = Ceil(third)
    thirds = Range(zero, up, one)
    scaled = Mul(half, real)
    down = Cast<to = 7>(scaled)
    back = Mul(third, three)
    rounded = Cast<to = 7>(back)
    narrow = Cast<to = 10>(size)
    lossy = Cast<to = 7>(narrow)
  })");
  const Dim n = a.facts("x").shape->at(0);
  CHECK(a.type("y") == "float[n]");
  CHECK(a.type("thirds") == "float[floordiv(n + 2, 3)]");
  CHECK(a.facts("down").elements == Dims{a.analysis.dims().floor_divide(n, 2)});
  CHECK_FALSE(a.facts("rounded").elements);
  CHECK_FALSE(a.facts("lossy").elements);
}

TEST_CASE("placeholder names and stale value_info prove nothing") {
  Analysed a(R"(g (float["?","?"] x, float[n,n] square) => (float y) <float[7] y, float[n,2] custom> {
    y = Relu(square)
    custom = t.Op(x)
  })");
  CHECK(a.facts("x").shape->at(0) != a.facts("x").shape->at(1));
  CHECK(a.type("y") == "float[n,n]");
  CHECK(a.type("custom") == "float[n,2]");
}

TEST_CASE("what is constant") {
  Analysed a(R"(g (float16[n,3] x, float[2] given) => (float y)
    <float[2] given = {1, 2}, float[2] w = {4, 9}, int64 one = {1}, int8[2] q = {1, 2}, float scale = {0.5},
     bool yes = {1}, int64[1] huge = {10000000000}> {
    y = Sqrt(w)
    half = CastLike(y, x)
    s = Shape(x)
    three = Gather(s, one)
    overridable = Neg(given)
    noise = RandomUniformLike(w)
    dropped = Dropout(w, scale, yes)
    kept = Dropout(w, scale)
    weights = DequantizeLinear(q, scale)
    doubled = Add(weights, weights)
    zeros = ConstantOfShape(huge)
    listed = Constant<value_floats = [1.0, 2.0]>()
  })");
  CHECK(a.constant("half") == Tensor::from_numbers(DType::Float16, {2}, Shape{2, 3}));
  CHECK(a.constant("three").integer_at(0) == 3);
  CHECK(a.constant("doubled") == a.constant("listed"));
  CHECK(a.constant("kept") == a.constant("w"));
  CHECK(a.constant("w").bytes().data() == a.model.initializer(a["w"])->bytes().data());
  for (const char* name : {"s", "overridable", "noise", "dropped"}) CHECK_FALSE(a.analysis.is_constant(a[name]));
  CHECK((a.facts("doubled").dequantised && !a.facts("half").dequantised));
  CHECK((a.facts("zeros").constant && !a.constant("zeros")));
  CHECK((a.analysis.may_vary(a.maker("dropped")) && !a.analysis.may_vary(a.maker("kept"))));
}

TEST_CASE("a node that cannot run is invalid") {
  for (const std::string call : {"Add(x, four)", "Add(x, ints)", "Sqrt(ints)", "MatMul(x, x)", "Reshape(four, ints)",
                                 "Softmax<axis = 2>(x)", "Transpose<perm = [0, 0]>(x)", "Relu<alpha = 1.0>(x)",
                                 "Concat<axis = 0>(x, four)", "Squeeze(x, ints)", "Gemm(x, x)", "Add(x)"}) {
    Analysed a("g (float[2,3] x, float[4] four) => (float y) <int64[1] ints = {1}> { y = " + call + " }");
    CHECK_MESSAGE(a.facts("y").invalid, call);
  }
}

TEST_CASE("a loop's body knows only what every iteration keeps") {
  Analysed a(R"(g (float[n,4] x, int64 count, bool go) => (float kept) {
    kept, grown, lagging = Loop(count, go, x, x, x) <body = b (int64 i, bool c, float[9] p, float[1,4] q, float r) =>
        (bool c2, float p2, float q2, float r2) {
      c2 = Identity(c)
      p2 = Add(p, x)
      q2 = Concat<axis = 0>(q, x)
      r2 = Neg(q)
    }>
    either = If(go) <then_branch = t () => (float u) { u = Neg(x) }, else_branch = e () => (float v) { v = Neg(grown) }>
    total, steps = Scan(x, x) <num_scan_inputs = 1, body = s (float sum, float row) => (float sum2, float step) {
      sum2 = Add(sum, row)
      step = Neg(row)
    }>
    noisy = If(go) <then_branch = t () => (float d) { d = RandomNormalLike(x) },
                    else_branch = e () => (float f) { f = Neg(x) }>
  })");
  CHECK(a.type("r") == "float[?,4]");
  CHECK(a.type("p") == "float[n,4]");
  CHECK(a.type("kept") == "float[n,4]");
  CHECK(a.type("lagging") == "float[?,4]");
  CHECK(a.facts("q").shape != a.facts("r").shape);
  CHECK(a.facts("grown").shape != a.facts("q2").shape);
  CHECK(a.type("either") == "float[?,4]");
  CHECK(a.type("row") == "float[4]");
  CHECK(a.type("steps") == "float[n,4]");
  CHECK((a.analysis.may_vary(a.maker("noisy")) && !a.analysis.may_vary(a.maker("either"))));
}

TEST_CASE("a call has the shapes of its function's body, under its own attributes") {
  Analysed a(R"(g (float[n,4] x) => (float y) {
    y = t.Twice<along = 1>(x)
    z = t.Twice(x)
    }
  <domain: "t", opset_import: ["": 18]> Twice <along: int = 0> (v) => (w) { w = Concat<axis: int = @along>(v, v) })");
  CHECK(a.type("y") == "float[n,8]");
  CHECK(a.type("z") == "float[2*n,4]");
  CHECK(a.type("w") == "unknown");
  CHECK_FALSE(a.analysis.may_vary(a.maker("y")));
}

TEST_CASE("other operators are inferred by libonnx, or by a callback") {
  Analysed a("g (float[n,3,3] x) => (float y) { y = Det(x) z = t.Same(y) }");
  a.analysis.set_custom_inference([&](NodeId node) { return std::vector{a.analysis.facts(a.model.input(node, 0))}; });
  CHECK(a.type("z") == "float[n]");
}

TEST_CASE("an edit keeps what was known, and goes only as far as something changes") {
  Analysed a(R"(g (float[n] x) => (float y) <float[1] w = {4}> {
    found = NonZero(x)
    later = Neg(found)
    opaque = t.Op(x)
    y = Neg(opaque)
    root = Sqrt(w)
    negated = Neg(root)
  })");
  const Facts before = a.facts("later");
  CHECK(a.replace("found", Op("NonZero"), {a["x"]}).empty());
  CHECK(a.replace("found", Op("t", "Op"), {a["x"]}).empty());
  CHECK(a.facts("found") == before);

  CHECK(a.type("y") == "unknown");
  CHECK(a.replace("opaque", Op("Relu"), {a["x"]}) == "opaque y ");
  CHECK(a.type("y") == "float[n]");

  CHECK(a.constant("negated").real_at(0) == -2);
  CHECK(a.replace("root", Op("Abs"), {a["w"]}) == "root negated ");
  CHECK(a.constant("negated").real_at(0) == -4);

  a.model.swap_definitions(a["root"], a.model.add_constant(kMain, a.constant("root")));
  std::vector<ValueId> changed;
  a.analysis.became_constant(a["root"], changed);
  CHECK(changed.empty());
  CHECK(a.replace("negated", Op("t", "Op"), {a["w"]}) == "negated ");
  CHECK_FALSE(a.constant("negated"));
}

TEST_CASE("the id of a discarded draft starts afresh") {
  Analysed a("g (float[n] x) => (float y) <float[1] w = {4}> { y = Neg(x) }");
  for (const auto& [op, expected] : {std::pair("Sqrt", 2), std::pair("Neg", -4)}) {
    const Model::Mark mark = a.model.mark();
    const ValueId input = a["w"], output = a.model.draft_value(kMain);
    a.model.draft_node(kMain, Op(op), {&input, 1}, {&output, 1}, {});
    CHECK(a.analysis.constant(output).real_at(0) == expected);
    a.model.discard_drafts(mark);
    a.analysis.forget_drafts(mark.values);
    CHECK_FALSE(a.analysis.has_facts(output));
  }
}

TEST_CASE("a long chain of constants needs no deep stack") {
  Analysed a("g () => (float y) <float[1] w = {4}> { y = Neg(w) }");
  ValueId last = a["y"];
  for (int i = 0; i < 100000; ++i) last = a.model.output(a.model.add_node(kMain, {}, Op("Neg"), std::vector{last}));
  CHECK(a.analysis.constant(last).real_at(0) == -4);
}

TEST_CASE("the size budget counts the constants that a fold frees") {
  Analysed a("g (float[n] x) => (float y) { y = Neg(x) }");
  constexpr std::int64_t kCount = 1 << 20, kBytes = 8 * kCount;
  const std::vector weights{a.model.add_constant(kMain, Tensor::of_ints(Shape(kCount)))};
  const NodeId first = a.model.add_node(kMain, {}, Op("Neg"), weights);
  const std::vector removed{a.model.add_node(kMain, {}, Op("Neg"), std::vector{a.model.output(first)})};
  const SizeBudget budget(a.model);
  CHECK(budget.allows(a.model, kBytes / 8, {}));
  CHECK(budget.allows(a.model, kBytes, removed));
  CHECK_FALSE(budget.allows(a.model, 2 * kBytes, removed));
  CHECK_FALSE(budget.allows(a.model, kBytes, removed, weights));
  a.model.add_node(kMain, {}, Op("Abs"), weights);
  CHECK_FALSE(budget.allows(a.model, kBytes, removed));
}
