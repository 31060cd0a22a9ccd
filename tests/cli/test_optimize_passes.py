"""Folding, duplicates, dead code and control flow, without the standard rules."""

from functools import partial

import numpy as np
import onnx
import optimizing
import pytest
from helpers import assert_equivalent, operators, parse
from onnx.reference import ReferenceEvaluator
from optimizing import optimize, refusal

PASSES = optimizing.only_passes()


def check(graph, remaining, *flags, **options):
    return optimizing.check(graph, remaining, PASSES, *flags, **options)


def with_weights(graph, **weights):
    model = parse(graph)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in weights.items())
    return model


def weight(*shape):
    return np.random.default_rng(0).normal(0, 0.1, shape).astype(np.float32)


def test_a_chain_of_constants_leaves_only_its_result():
    after = check(
        """g (float[N,2] x) => (float[N,2] y, float[2] z) {
          c = Constant <value_floats = [1.0, 4.0]> ()  r = Sqrt(c)  z = Softplus(r)  y = Add(x, z) }""",
        "Add",
    )
    assert [tensor.name for tensor in after.graph.initializer] == ["z"]


@pytest.mark.parametrize("node", ["Relu(c)", "Sign(c)", "Clip(c, zero)", "Pow(three, exponent)", "Max(c, zero)"])
def test_wide_integers_are_folded_exactly_or_not_at_all(node):
    before = parse(f"""g () => (int64[4] y) <int64[4] c = {{2147483649, 4294967294, -1, 5}}, int64 zero = {{0}},
        int64[4] three = {{3, 3, 3, 3}}, int64 exponent = {{35}}> {{ y = {node} }}""")
    exact = [ReferenceEvaluator(model).run(None, {})[0].tolist() for model in (before, optimize(before)[0])]
    assert exact[0] == exact[1]


def test_fixed_dimensions_of_a_dynamic_shape_are_constants():
    check(
        """g (float[N,6] x) => (float[N,6] y) <int64 one = {1}> {
          s = Shape(x)  d = Gather(s, one)  f = Cast <to = 1> (d)  y = Div(x, f) }""",
        "Div",
    )


def test_quantised_weights_stay_quantised_and_what_feeds_them_is_folded():
    check(
        """g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 2, 3, 4}, float s = {0.1}, int8 z = {0}> {
          t = Transpose(w)  q = QuantizeLinear(t, s, z)  d = DequantizeLinear(q, s, z)
          n = Neg(d)  y = MatMul(x, n) }""",
        "QuantizeLinear DequantizeLinear Neg MatMul",
    )


def test_a_tied_weight_is_not_stored_twice():
    before = with_weights(
        "g (int64[N] i) => (float[N,512] y) { e = Gather(w, i)  t = Transpose(w)  y = MatMul(e, t) }",
        w=weight(512, 512),
    )
    assert operators(optimize(before, PASSES)[0])["Transpose"] == 1


def test_a_large_weight_that_is_only_read_in_parts_is_cut_up():
    before = with_weights(
        """g (float[N,1024] x) => (float[N,512] y)
        <int64[1] o = {0}, int64[1] h = {512}, int64[1] e = {1024}, int64[1] k = {1}> {
          a = Slice(w, o, h, k)  b = Slice(w, h, e, k)  p = MatMul(x, a)  q = MatMul(x, b)  y = Mul(p, q) }""",
        w=weight(1024, 1024),
    )
    after, _ = optimize(before, PASSES)
    assert operators(after) == {"MatMul": 2, "Mul": 1}
    assert_equivalent(before, after)


@pytest.mark.parametrize(("count", "left"), [(2, 0), (30, 30)])
def test_many_moderate_folds_do_not_add_up_to_a_large_model(count, left):
    body = "".join(
        f"c{i} = ConstantOfShape <value = float[1] {{{i}}}> (s)  x{i + 1} = Add(x{i}, c{i})\n" for i in range(count)
    )
    check(
        f"g (float[128,128] x0) => (float[128,128] x{count}) <int64[2] s = {{128, 128}}> {{ {body} }}",
        "Add " * count + "ConstantOfShape " * left,
    )


def test_duplicates_up_to_defaults_order_and_equal_weights():
    check(
        """g (float[N,2] x) => (float[N,2] y) <float[2] k = {1, 2}, float[2] same = {1, 2}> {
          a = Add(x, k)  b = Add(same, x)  p = Softmax(a)  q = Softmax <axis = -1> (b)  y = Mul(p, q) }""",
        "Add Softmax Mul",
    )


@pytest.mark.parametrize(
    ("pair", "remaining"),
    [
        ("a = Sub(x, z)  b = Sub(z, x)", "Sub Sub"),
        ("a = Softmax(x)  b = Softmax <axis = 0> (x)", "Softmax Softmax"),
        ("a = Clip(x, one)  b = Clip(x, , one)", "Clip Clip"),
        ("a = Div(x, zero)  b = Div(x, minus_zero)", "Div Div"),
        ("a = DequantizeLinear(q, one)  b = DequantizeLinear(q, one)", "DequantizeLinear DequantizeLinear"),
    ],
)
def test_near_duplicates_stay(pair, remaining):
    check(
        f"""g (float[N,2] x, float[N,2] z, int8[N,2] q) => (float[N,2] a, float[N,2] b)
        <float one = {{1}}, float zero = {{0.0}}, float minus_zero = {{-0.0}}> {{ {pair} }}""",
        remaining,
    )


def test_duplicate_outputs_keep_their_names():
    check(
        "g (float[N] x) => (float[N] a, float[N] b, float[N] c) { a = Exp(x) b = Exp(x) c = Exp(x) }",
        "Exp Identity Identity",
    )


def test_unknown_operators_are_not_merged():
    before = parse(
        "g (float[N] x) => (float[N] y) { a = acme.Draw(x) b = acme.Draw(x) y = Sub(a, b) }", 18, ', "acme": 1'
    )
    assert optimize(before, PASSES)[1] == {}


def test_weights_that_differ_outside_the_sample_stay_apart():
    a, b = np.zeros((2, 4096), np.float32)
    b[-1] = 1
    before = with_weights("g (float[4096] x) => (float[4096] y) { y = Sum(x, a, b, c) }", a=a, b=b, c=b)
    after, _ = optimize(before, PASSES)
    assert [tensor.name for tensor in after.graph.initializer] == ["a", "b"]
    assert_equivalent(before, after)


def test_a_branch_reuses_only_earlier_outer_nodes():
    check(
        """g (float[N] x, bool c) => (float[N] y) {
          early = Exp(x)
          r = If(c) <then_branch = t () => (float[N] a) { a = Exp(x) },
                     else_branch = e () => (float[N] b) { n = Neg(x)  p = Exp(x)  b = Add(n, p) }>
          late = Neg(x)
          y = Sum(early, r, late) }""",
        "Exp If Identity Neg Add Neg Sum",
    )


def test_dead_nodes_weights_functions_and_imports_go():
    after = check(
        """g (float[N] x, float unused) => (float[N] y) <float k = {2}, float unused = {1}> {
          a = Mul(x, k)  b = local.F(a)  y = Neg(x) }
        <domain: "local", opset_import: ["": 18]> F (v) => (r) { r = Abs(v) }""",
        "Neg",
        "--skip=inline_functions",
        domains=', "local": 1, "ai.onnx.ml": 3',
    )
    assert [tensor.name for tensor in after.graph.initializer] == ["unused"]
    assert (len(after.functions), [entry.domain for entry in after.opset_import]) == (0, [""])


def test_unread_optional_outputs_go():
    after = check(
        """g (float[1,2,4] x) => (float[1,2,3] y, float[1,2,1] m) <float[3] s = {1, 2, 3}> {
          p, where = MaxPool <kernel_shape = [2]> (x)  y, m, deviation = LayerNormalization(p, s) }""",
        "MaxPool LayerNormalization",
    )
    assert [list(node.output) for node in after.graph.node] == [["p"], ["y", "m"]]


def test_unread_results_of_a_branch_go():
    check(
        """g (float[N] x, bool c) => (float[N] y) {
          unread, y = If(c) <then_branch = t () => (float[N] a, float[N] b) { a = Exp(x)  b = Neg(x) },
                             else_branch = e () => (float[N] p, float[N] q) { p = Sin(x)  q = Abs(x) }> }""",
        "If Neg Abs",
    )


def test_a_result_without_a_declared_type_can_be_folded():
    check(
        """g (float x, bool c) => (float y) <float k = {2}> {
          y = If(c) <then_branch = t () => (a) { a = Neg(k) }, else_branch = e () => (b) { b = Abs(x) }> }""",
        "If Abs",
    )


def test_nested_conditions_on_shapes_are_decided():
    check(
        """g (float[N,3] x) => (float[N,3] y, float[N,3] z) <int64[1] three = {3}> {
          d = Shape <start = 1> (x)  c = Equal(d, three)
          y, z = If(c) <
            then_branch = t () => (float[N,3] a, float[N,3] b) {
              n = Not(c)
              a = If(n) <then_branch = tt () => (float[N,3] p) { p = Exp(x) },
                         else_branch = te () => (float[N,3] q) { q = Neg(x) }>
              b = Abs(a) },
            else_branch = e () => (float[N,3] u, float[N,3] v) { u = Sin(x)  v = Cos(x) }> }""",
        "Neg Abs",
    )


FUNCTIONS = """g (float[N] x) => (float[N] y) { a = local.Twice <s = 0.5> (x)  y = local.Twice <s = 0.25> (a) }
  <domain: "local", opset_import: ["": 18, "local": 1]> Twice <s> (v) => (r) {
    t = local.Leak <slope: float = @s> (v)  r = local.Leak(t) }
  <domain: "local", opset_import: ["": 18]> Leak <slope: float = 0.75> (v) => (r) {
    k = Constant <value_float = 2.0> ()  n = Neg(k)  m = Mul(v, n)  r = LeakyRelu <alpha: float = @slope> (m) }"""


def test_functions_are_inlined_through_each_other():
    assert not check(FUNCTIONS, "Mul LeakyRelu " * 4, domains=', "local": 1').functions


def test_functions_that_stay_are_optimised_inside():
    after = check(FUNCTIONS, "Twice Twice", "--skip=inline_functions", domains=', "local": 1')
    assert [node.op_type for node in after.functions[1].node] == ["Constant", "Mul", "LeakyRelu"]


def test_a_recursive_function_is_refused():
    text = """g (float[N] x) => (float[N] y) { y = local.F(x) }
      <domain: "local", opset_import: ["": 18, "local": 1]> F (v) => (r) { r = local.F(v) }"""
    assert "calls itself" in refusal(parse(text, 18, ', "local": 1'))


def loop(body, trips="n"):
    return f"""g (float[3] x, float[3] w, int64 n, int64[1] at) => (float[3] y, float[3] last) <int64 two = {{2}}> {{
      y, last = Loop({trips}, , x, w) <
      body = b (int64 i, bool go, float[3] s, float[3] k) => (bool on, float[3] t, float[3] back) {{
        on = Identity(go)  {body} }}> }}"""


def loop_feeds(*pairs):
    x, w = weight(2, 3)
    return [{"x": x, "w": w, "n": np.array(n, np.int64), "at": np.array([at], np.int64)} for n, at in pairs]


def body_of(model):
    node = next(node for node in model.graph.node if node.op_type == "Loop")
    return len(node.input) - 2, [inner.op_type for inner in node.attribute[0].g.node if inner.op_type != "Identity"]


def check_loop(text, feeds):
    before = parse(text)
    after, _ = optimize(before, PASSES)
    assert_equivalent(before, after, feeds)
    return body_of(after)


run_loop = partial(check_loop, feeds=loop_feeds((0, 0), (1, 1), (3, 2)))


def test_an_invariant_value_is_captured_and_its_work_hoisted():
    assert run_loop(loop("back = Identity(k)  e = Exp(k)  f = Mul(e, x)  t = Add(s, f)")) == (1, ["Add"])


def test_a_value_that_changes_is_still_carried():
    assert run_loop(loop("back = Neg(k)  e = Exp(k)  t = Add(s, e)")) == (2, ["Neg", "Exp", "Add"])


def test_values_that_trade_places_are_still_carried():
    assert run_loop(loop("back = Identity(s)  t = Identity(k)")) == (2, [])


def test_a_loop_that_changes_nothing_goes():
    check(loop("back = Identity(k)  t = Identity(s)"), "Identity Identity")


def test_what_can_fail_is_hoisted_only_from_a_loop_that_runs():
    body = "back = Identity(k)  e = Gather(k, at)  t = Add(s, e)"
    assert check_loop(loop(body), loop_feeds((0, 99), (2, 1))) == (1, ["Gather", "Add"])
    assert run_loop(loop(body, trips="two")) == (1, ["Add"])


def test_random_numbers_are_drawn_in_each_iteration():
    before = parse(loop("back = Identity(k)  e = RandomUniformLike(k)  t = Add(s, e)", trips="two"))
    assert body_of(optimize(before, PASSES)[0]) == (1, ["RandomUniformLike", "Add"])
