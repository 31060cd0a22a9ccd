"""The standard library as a whole. Each rule's own tests are in patterns/tests, which test_rule_tests.py runs."""

import re

import numpy as np
import onnx
import pytest
from helpers import ROOT, assert_equivalent, operators, parse, random_inputs
from optimizing import check, optimize

PATTERNS = ROOT / "patterns"


def test_each_rule_has_a_test_where_it_fires_and_a_near_miss():
    rules = {name for path in PATTERNS.glob("*.rules") for name in re.findall(r"(?m)^ *rule (\w+)", path.read_text())}
    fires, misses = set(), set()
    for path in (PATTERNS / "tests").glob("*.rules"):
        for rule, outcome in re.findall(r'(?s)\ntest \w+ for (\w+).*?""" => (\w+)', path.read_text()):
            (misses if outcome == "unchanged" else fires).add(rule)
    assert len(rules) > 100
    assert (rules - fires, rules - misses) == (set(), set())


def with_weights(model, **shapes):
    generator = np.random.default_rng(0)
    for name, shape in shapes.items():
        weight = generator.normal(0, 0.3, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight, name))
    return model


def decoder_layer():
    """RMS norm, rotary embedding and masked grouped-query attention, as PyTorch's exporters write them."""
    heads = "".join(
        f"{n}0 = MatMul(normed, w{n}) {n}1 = Reshape({n}0, cut) {n} = Transpose<perm = [0, 2, 1, 3]>({n}1)\n"
        for n in "qkv"
    )
    turned = "".join(
        f"""{n}low = Slice({n}, zero, two, last) {n}high = Slice({n}, two, far, last) {n}neg = Neg({n}high)
        {n}turn = Concat<axis = -1>({n}neg, {n}low) {n}c = Mul({n}, cos) {n}s = Mul({n}turn, sin) {n}r = Add({n}c, {n}s)
        """
        for n in "qk"
    )
    repeated = "".join(
        f"{n}5 = Unsqueeze({n}, two) {n}e = Expand({n}5, twice) {n}all = Reshape({n}e, full)\n" for n in ("kr", "v")
    )
    model = parse(f"""
    g (float[B,S,8] x, float[1,S,2] angles, bool[B,1,S,S] seen) => (float[B,S,16] y)
    <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}}, int64[1] far = {{99}}, int64[1] last = {{-1}},
     int64[2] rest = {{-1, 4}}, int64[1] four = {{4}}, int64[5] twice = {{1, 1, 2, 1, 1}},
     float square = {{2}}, float eps = {{1e-5}}, float root = {{0.7}}, float none = {{0}}, float hidden = {{-inf}}> {{
      batch = Shape<end = 1>(x)  length = Shape<start = 1, end = 2>(x)
      cut = Concat<axis = 0>(batch, length, rest)  full = Concat<axis = 0>(batch, four, length, four)
      x2 = Pow(x, square)  mean = ReduceMean(x2, last)  power = Add(mean, eps)  rms = Sqrt(power)
      inverse = Reciprocal(rms)  unit = Mul(x, inverse)  normed = Mul(gain, unit)
      doubled = Concat<axis = -1>(angles, angles)  cos3 = Cos(doubled)  sin3 = Sin(doubled)
      cos = Unsqueeze(cos3, one)  sin = Unsqueeze(sin3, one)
      {heads} {turned} {repeated}
      keys = Transpose<perm = [0, 1, 3, 2]>(krall)  qm = Mul(qr, root)  km = Mul(keys, root)  scores = MatMul(qm, km)
      mask = Where(seen, none, hidden)  masked = Add(scores, mask)  p = Softmax(masked)
      blind = IsNaN(p)  safe = Where(blind, none, p)  mixed = MatMul(safe, vall)
      back = Transpose<perm = [0, 2, 1, 3]>(mixed)  joined = Concat<axis = 0>(batch, length, last)
      y = Reshape(back, joined)
    }}""")
    return with_weights(model, gain=8, wq=(8, 16), wk=(8, 8), wv=(8, 8))


def feeds_with_a_blind_row(model):
    feeds = [random_inputs(model, 2), random_inputs(model, 5)]
    feeds[0]["seen"][0, 0, 1] = False
    return feeds


def test_a_decoder_layer_fuses_whole():
    before = decoder_layer()
    after, _ = optimize(before, "--opset=23")
    assert_equivalent(before, after, feeds_with_a_blind_row(before))
    left = operators(after)
    assert [left[op] for op in ("RMSNormalization", "MatMul", "RotaryEmbedding", "Attention")] == [1, 1, 2, 1]
    assert not {"Transpose", "Reshape", "Softmax", "IsNaN"} & set(left)


def test_a_layer_that_was_optimised_in_its_own_opset_still_fuses():
    before = decoder_layer()
    kept, _ = optimize(before)
    assert operators(kept)["MatMul"] == 3
    after, _ = optimize(kept, "--opset=23")
    for model in (kept, after):
        assert_equivalent(before, model, feeds_with_a_blind_row(before))
    assert [operators(after)[op] for op in ("RMSNormalization", "RotaryEmbedding", "Attention")] == [1, 2, 1]


def test_the_transposes_inside_a_channels_last_block_cancel():
    before = parse("""
    g (float[N,5,5,2] x) => (float[N,5,5,2] y) <int64[8] pads = {0, 1, 1, 0, 0, 1, 1, 0}> {
      a = Transpose<perm = [0, 3, 1, 2]>(x)  b = Conv(a, w1)  c = Transpose<perm = [0, 2, 3, 1]>(b)
      d = Add(c, bias)  gate = Sigmoid(d)  e = Mul(d, gate)  padded = Pad(e, pads)
      f = Transpose<perm = [0, 3, 1, 2]>(padded)  h = Conv(f, w2)  i = Transpose<perm = [0, 2, 3, 1]>(h)
      sum = Add(i, e)  y = Relu(sum)
    }""")
    after, _ = optimize(with_weights(before, w1=(2, 2, 1, 1), bias=2, w2=(2, 2, 3, 3)))
    assert_equivalent(before, after)
    assert operators(after) == {"Transpose": 2, "Conv": 2, "Sigmoid": 1, "Mul": 1, "Add": 1, "Relu": 1}


@pytest.mark.parametrize("steps", ["a = Div(x, c) b = Mul(a, c)", "a = Reciprocal(x) b = Mul(a, x)"])
def test_arithmetic_before_a_truncation_keeps_its_last_bit(steps):
    graph = f"g (float[N] x) => (float[N] y) <float c = {{41}}> {{ {steps} y = Floor(b) }}"
    remaining = " ".join(re.findall(r"= (\w+)\(", graph))
    check(graph, remaining, feeds=[{"x": np.arange(1, 200, dtype=np.float32)}])


def test_group_norm_is_fused_only_on_request():
    graph = """g (float[N,4,3] x) => (float[N,4,3] y)
    <int64[3] cut = {0, 2, 6}, int64[3] back = {0, 4, 3}, float[2] one = {1, 1}, float[2] zero = {0, 0},
     float[4,1] w = {1, 2, 3, 4}, float[4,1] b = {5, 6, 7, 8}>
    { g = Reshape(x, cut)  n = InstanceNormalization(g, one, zero)  r = Reshape(n, back)
      m = Mul(r, w)  y = Add(m, b) }"""
    check(graph, "Reshape InstanceNormalization Reshape Mul Add", opset=21)
    check(graph, "GroupNormalization", "--opset=21", opset=21)
