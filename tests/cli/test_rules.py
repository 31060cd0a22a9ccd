"""What each construct of the language matches, what it must not, and that ONNX Runtime agrees with the result."""

import pytest
from helpers import ROOT, assert_equivalent, operators, parse

FOLD = (ROOT / "examples" / "fold_batchnorm.rules").read_text()
TIMES_ONE = "rule r { Mul(x, 1) => x }"
TRANSPOSES = "rule r { Transpose(shared Transpose(x, perm=p), perm=q) => Transpose(x, perm=[p[i] for i in q]) }"
GELU = """pattern erf_of(x) = Erf(Div(x, ~1.41421356) | Mul(x, ~0.70710678))
rule r { Mul(Mul(x, Add(erf_of(x), 1)), 0.5) => Gelu(x) }"""
SINK = """ops activation = Relu | Sigmoid | Tanh
rule r { y = activation(Transpose(x, perm=p)) => Transpose(op(y)(x), perm=p) }"""
ABS = "rule r { Abs((Neg | Identity)*(Abs(x))) => Abs(x) }"
FLATTEN = """rule r {
  Concat(*before, Concat(*inner, axis=a), *after, axis=a) => Concat(*before, *inner, *after, axis=a)
}"""
HOIST = "rule r { Concat(*Relu(xs), axis=a) => Relu(Concat(*xs, axis=a)) }"
QKV = """rule r {
  q = MatMul(x, wq: const [d, nq])
  k = MatMul(x, wk: const [d, nk])
  v = MatMul(x, wv: const [d, nv])
  =>
  q, k, v = Split(MatMul(x, Concat(wq, wk, wv, axis=1)), split=[nq, nk, nv], axis=-1)
}"""
MEAN = "rule r { ReduceMean(x, axes=[-1]) => ReduceSum(x, axes=[-1]) / dim(x, -1) }"
NO_DROPOUT = "rule r { y, *_ = Dropout(x, **_) => x }"

NORM = "float[2] s = {1.5, -2}, float[2] t = {1, 2}, float[2] m = {3, -1}, float[2] v = {4, 0.5}"
CONV = f"float[2,2,1] w = {{1, 2, 3, 4}}, float[2] b = {{5, 6}}, {NORM}"
WEIGHTS = "float[3,1] a = {1, 2, 3}, float[3,2] b = {1, 2, 3, 4, 5, 6}, float[3,1] c = {7, 8, 9}"
ERF = "e = Erf(d)  p = Add(one, e)  m = Mul(p, x)  y = Mul(half, m)"
HALVES = "float one = {1}, float half = {0.5}"


def graph(body, constants="", x="float[N,3]", y=None, opset=18, more=""):
    return parse(f"g ({x} x) => ({y or x} y{more}) <{constants}> {{ {body} }}".replace("<>", ""), opset)


def conv_norm(conv, norm="", constants=CONV, **options):
    body = f"{conv}  y = BatchNormalization{norm}(c, s, t, m, v)"
    return graph(body, constants, x="float[N,2,5]", y="float[N,2,?]", **options)


FIRES = {
    "nested calls": ("rule r { Relu(Relu(x)) => Relu(x) }", graph("a = Relu(x) b = Relu(a) y = Relu(b)"), "Relu"),
    "a number, in either order": (TIMES_ONE, graph("a = Mul(c, x) y = Neg(a)", "float[3] c = {1, 1, 1}"), "Neg"),
    "a computed number": (
        TIMES_ONE,
        graph("c = Constant<value_int=1>() d = CastLike(c, x) a = Mul(x, d) y = Neg(a)"),
        "Neg",
    ),
    "a default perm": (
        TRANSPOSES,
        graph("a = Transpose(x) y = Transpose<perm=[1,0,2]>(a)", x="float[2,3,4]", y="float[3,4,2]"),
        "Transpose",
    ),
    "a shared node stays": (
        TRANSPOSES,
        graph("a = Transpose(x) y = Transpose(a)", more=", float[3,N] a"),
        "Transpose Transpose",
    ),
    "no bias": (FOLD, conv_norm("c = Conv(x, w)"), "Conv"),
    "a bias and attributes": (FOLD, conv_norm("c = Conv<strides=[2], pads=[1,1]>(x, w, b)", "<epsilon=0.5>"), "Conv"),
    "a computed bias": (
        FOLD,
        conv_norm(
            "n = Shape<end=1>(w) z = Constant<value_int=3>() f = CastLike(z, x) e = Expand(f, n) c = Conv(x, w, e)"
        ),
        "Conv",
    ),
    "opset 7": (FOLD, conv_norm("c = Conv(x, w)", opset=7), "Conv"),
    "a named pattern": (GELU, graph(f"d = Div(x, r) {ERF}", f"float r = {{1.4142135}}, {HALVES}", opset=20), "Gelu"),
    "its alternative": (GELU, graph(f"d = Mul(r, x) {ERF}", f"float r = {{0.707107}}, {HALVES}", opset=20), "Gelu"),
    "a set of operators": (
        SINK,
        graph("a = Transpose(x) b = Tanh(a) y = Relu(b)", y="float[3,N]"),
        "Tanh Relu Transpose",
    ),
    "a repetition": (ABS, graph("a = Abs(x) b = Neg(a) c = Identity(b) d = Neg(c) y = Abs(d)"), "Abs"),
    "no repetition": (ABS, graph("a = Abs(x) y = Abs(a)"), "Abs"),
    "lists, and axes from either end": (
        FLATTEN,
        graph("n = Neg(x) a = Concat<axis=-1>(x, n) y = Concat<axis=1>(n, a, x, x)", y="float[N,15]"),
        "Neg Concat",
    ),
    "each element": (
        HOIST,
        graph("n = Neg(x) a = Relu(x) b = Relu(n) y = Concat<axis=1>(a, b)", y="float[N,6]"),
        "Neg Concat Relu",
    ),
    "several roots": (
        QKV,
        graph(
            "q = MatMul(x, a) r = Neg(q) k = MatMul(x, b) v = MatMul(x, c) y = Sum(r, k, v)", WEIGHTS, y="float[N,2]"
        ),
        "MatMul Split Neg Sum",
    ),
    "several roots, with split as an attribute": (
        QKV,
        graph("q = MatMul(x, a) k = MatMul(x, b) v = MatMul(x, c) y = Sum(q, k, v)", WEIGHTS, y="float[N,2]", opset=11),
        "MatMul Split Sum",
    ),
    "axes as an attribute": (MEAN, graph("y = ReduceMean<axes=[1]>(x)", y="float[N,1]", opset=13), "ReduceSum Div"),
    "axes as an input": (MEAN, graph("y = ReduceMean(x, a)", "int64[1] a = {-1}", y="float[N,1]"), "ReduceSum Div"),
    "an unread extra output": (NO_DROPOUT, graph("a, mask = Dropout(x) y = Neg(a)"), "Neg"),
    "a where backtracks": (
        "rule r { Add(a, b) where is_const(a) => Sub(b, -a) }",
        graph("y = Add(x, c)", "float c = {2}"),
        "Sub",
    ),
    "a symbolic dimension twice": (
        "rule r { Neg(Neg(x: float[n, n])) => x }",
        graph("a = Neg(x) b = Neg(a) y = Abs(b)", x="float[N,N]"),
        "Abs",
    ),
    "any order of many operands": (
        "rule r { Max(Neg(x), x, *rest) => Max(Abs(x), *rest) }",
        graph("n = Neg(x) s = Sin(x) y = Max(s, x, n)"),
        "Sin Abs Max",
    ),
    "any number of outputs": (
        "rule r { *ys = Split(x, axis=a, **_); Concat(*ys, axis=a) => Identity(x) }",
        graph("a, b, c = Split<axis=1, num_outputs=3>(x) y = Concat<axis=-1>(a, b, c)"),
        "Identity",
    ),
    "an absent input stays absent": (
        "rule r { Clip(Identity(x), lo?, hi?) => Clip(x, lo, hi) }",
        graph("a = Identity(x) y = Clip(a, , c)", "float c = {0.5}"),
        "Clip",
    ),
    "a default becomes a constant": (
        "rule r { LeakyRelu(x, alpha=a) => PRelu(x, a) }",
        graph("y = LeakyRelu(x)"),
        "PRelu",
    ),
    "floor division of tensors": (
        "rule r { Neg(x) => (x * -6 + 1) // 6 }",
        graph("y = Neg(x)", x="int64[N,3]"),
        "Mul Add Mod Sub Div",
    ),
}

MISSES = {
    "another operator between": ("rule r { Relu(Relu(x)) => Relu(x) }", graph("a = Relu(x) b = Neg(a) y = Relu(b)")),
    "one element differs": (TIMES_ONE, graph("a = Mul(x, c) y = Neg(a)", "float[3] c = {1, 1, 1.0000001}")),
    "the number adds a rank": (TIMES_ONE, graph("a = Mul(x, c) y = Neg(a)", "float[1,1,1] c = {1}", y="float[1,N,3]")),
    "the number may widen": (TIMES_ONE, graph("a = Mul(x, c) y = Neg(a)", "float[2,1] c = {1, 1}", y="float[2,3]")),
    "an overridable initializer": (
        TIMES_ONE,
        graph("a = Mul(x, c) y = Neg(a)", x="float c = {1}, float[3]", y="float[3]"),
    ),
    "0.5 is no integer": (
        "rule r { Mul(x, 0.5) => x }",
        graph("a = Mul(x, c) y = Neg(a)", "int64 c = {0}", "int64[3]"),
    ),
    "a random operator": (
        "rule r { Add(x, c: const) => x }",
        graph("c = RandomUniform<shape=[3]>() a = Add(x, c) y = Neg(a)"),
    ),
    "a single Transpose": (TRANSPOSES, graph("a = Neg(x) y = Transpose(a)", y="float[3,N]")),
    "the Conv is an output": (FOLD, conv_norm("c = Conv(x, w)", more=", float[N,2,5] c")),
    "training mode": (FOLD, conv_norm("c = Conv(x, w)", "<training_mode=1>")),
    "a negative variance": (FOLD, conv_norm("c = Conv(x, w)", constants=CONV.replace("{4, 0.5}", "{4, -1}"))),
    "dequantised weights": (
        FOLD,
        conv_norm(
            "w = DequantizeLinear(q, z) c = Conv(x, w)",
            constants=f"int8[2,2,1] q = {{1,2,3,4}}, float z = {{2}}, {NORM}",
        ),
    ),
    "the opset lacks Gelu": (GELU, graph(f"d = Div(x, r) {ERF}", f"float r = {{1.4142135}}, {HALVES}", opset=17)),
    "nearly the root of 2": (GELU, graph(f"d = Div(x, r) {ERF}", f"float r = {{1.414}}, {HALVES}", opset=20)),
    "not in the set": (SINK, graph("a = Transpose(x) y = Softmax(a)", y="float[3,N]")),
    "a link of the chain is read": (ABS, graph("a = Abs(x) b = Neg(a) y = Abs(b)", more=", float[N,3] b")),
    "another axis": (FLATTEN, graph("a = Concat<axis=0>(x, x) y = Concat<axis=1>(a, a)", y="float[?,6]")),
    "one element is no Relu": (HOIST, graph("a = Relu(x) y = Concat<axis=1>(a, x)", y="float[N,6]")),
    "two siblings of three": (QKV, graph("q = MatMul(x, a) k = MatMul(x, b) y = Sum(q, k)", WEIGHTS, y="float[N,2]")),
    "an attribute that is not named": (
        MEAN,
        graph("y = ReduceMean<keepdims=0>(x, a)", "int64[1] a = {1}", y="float[N]"),
    ),
    "a symbolic dimension is no number": (
        MEAN,
        graph("y = ReduceMean<axes=[1]>(x)", x="float[3,N]", y="float[3,1]", opset=13),
    ),
    "an extra output is read": (NO_DROPOUT, graph("a, mask = Dropout(x) y = Neg(a)", more=", bool[N,3] mask")),
    "an extra output is not written": ("rule r { Dropout(x) => x }", graph("a, mask = Dropout(x) y = Neg(a)")),
    "unknown is not true": ("rule r { Neg(x) where dim(x, 0) > 1 => x * -1 }", graph("y = Neg(x)")),
    "nor is its negation": ("rule r { Neg(x) where not dim(x, 0) > 1 => x * -1 }", graph("y = Neg(x)")),
    "two symbolic dimensions": ("rule r { Neg(x: [n, n]) => x * -1 }", graph("y = Neg(x)", x="float[N,M]")),
    "two patterns are two nodes": ("rule r { Add(Neg(x), Neg(x)) => x * -2 }", graph("a = Neg(x) y = Add(a, a)")),
    "the element type would change": ("rule r { Cast(x, to=_) => x }", graph("y = Cast<to=7>(x)", y="int64[N,3]")),
    "the shape would change": (
        "rule r { Transpose(x) => Neg(x) }",
        graph("y = Transpose(x)", x="float[2,3]", y="float[3,2]"),
    ),
    "no Sqrt for integers": ("rule r { Abs(x) => Sqrt(x * x) }", graph("y = Abs(x)", x="int64[3]")),
    "a number does not fit": ("rule r { Neg(x) => x * 200 }", graph("y = Neg(x)", x="int8[3]")),
    "an integer overflows": (
        "rule r { Add(Add(x, a: const), b: const) => x + (a + b) }",
        graph("t = Add(x, c) y = Add(t, c)", "int32 c = {2000000000}", "int32[3]"),
    ),
    "float16 overflows": (
        "rule r { Mul(Mul(x, a: const), b: const) => x * (a * b) }",
        graph("c = Cast<to=10>(k) t = Mul(x, c) y = Mul(t, c)", "float k = {300}", "float16[3]"),
    ),
    "folding would blow the model up": (
        "rule r { Add(x, c: const) => Sub(x, Expand(-c, shape(x))) }",
        graph("y = Add(x, c)", "float c = {2}", "float[2048,2048]"),
    ),
}


@pytest.mark.parametrize("case", FIRES)
def test_fires(apply, case):
    rules, model, remaining = FIRES[case]
    result, fired = apply(model, rules)
    assert fired
    assert [node.op_type for node in result.graph.node] == remaining.split()
    assert_equivalent(model, result)


@pytest.mark.parametrize("case", MISSES)
def test_near_miss(apply, case):
    rules, model = MISSES[case]
    assert apply(model, rules) == (model, {})


def test_a_custom_operator_needs_its_guard(apply):
    rules = """domain acme = "com.acme" version 1
    rule silu { Mul(x, Sigmoid(x)) where rank(x) == 4 and dtype(x) == float => acme.Silu(x) }"""
    body = "s = Sigmoid(x) y = Mul(s, x)"
    result, _ = apply(graph(body, x="float[1,2,3,4]"), rules)
    assert [(node.domain, node.op_type) for node in result.graph.node] == [("com.acme", "Silu")]
    assert ("com.acme", 1) in [(entry.domain, entry.version) for entry in result.opset_import]
    assert apply(graph(body, x="float[2,3,4]"), rules)[1] == {}
    assert apply(graph(body, x="double[1,2,3,4]"), rules)[1] == {}


def test_once_and_params(apply):
    rules = """param limit = 6.0
    rule clamp once { y = Relu(x) where matches(name(y), "head") => Min(Relu(x), limit) }"""
    model = graph('["stem"] a = Relu(x) b = Exp(a) ["head.0"] y = Relu(b)')
    result, fired = apply(model, rules, "-D", "limit=4")
    assert fired == {"clamp": 1}
    assert_equivalent(graph("a = Relu(x) b = Exp(a) y = Min(b, c)", "float c = {4}"), result)
    assert apply(graph('["stem"] y = Relu(x)'), rules)[1] == {}


def test_an_approximate_rule_settles_because_defaults_must_hold(apply):
    rules = 'rule fast_gelu approximate priority 2 { Gelu(x) => Gelu(x, approximate="tanh") }'
    model = graph("y = Gelu(x)", opset=20)
    result, fired = apply(model, rules)
    assert fired == {"fast_gelu": 1}
    assert_equivalent(model, result, tolerance=1e-3)
    assert apply(result, rules)[1] == {}


def test_other_attributes_bring_the_old_operators_defaults(apply):
    result, _ = apply(graph("y = LeakyRelu(x)"), "rule r { LeakyRelu(x, **attrs) => Elu(x, **attrs) }")
    assert_equivalent(graph("y = Elu<alpha=0.01>(x)"), result)


def test_half_precision_constants_are_rounded_once(apply):
    model = graph("c = Cast<to=10>(k) y = Mul(x, c)", "float k = {300}", "float16[3]")
    result, _ = apply(model, "rule r { Mul(x, c: const) => x / (c / (c * c)) }")  # c * c is beyond float16.
    assert operators(result) == {"Div": 1}
    assert_equivalent(model, result)


def test_a_declared_operator_has_types_and_defaults(apply):
    rules = """domain acme = "com.acme" version 1
    op acme.Head(x, width: int = 2) -> tensor(dtype(x), shape(x)[:-1] + [width])
    rule r { Neg(h: float[_, 2]) => h * -1 }"""
    text = "g (float[N,3] x) => (float[N,?] y) {{ h = com.acme.Head{}(x) y = Neg(h) }}"
    assert apply(parse(text.format(""), domains=', "com.acme": 1'), rules)[1] == {"r": 1}
    assert apply(parse(text.format("<width=5>"), domains=', "com.acme": 1'), rules)[1] == {}


def test_an_outlined_operator_still_runs(apply):
    rules = """domain acme = "com.acme" version 1
    rule r outline { Mul(Sigmoid(Mul(x, c: const)), x) => acme.Swish(x, beta=scalar(c)) }"""
    swish = "{1}1 = Mul({0}, {2}) {1}2 = Sigmoid({1}1) {1} = Mul({1}2, {0}) "
    model = graph(swish.format(*"xap") + swish.format(*"abq") + swish.format(*"byp"), "float p = {2}, float q = {3}")
    result, _ = apply(model, rules)
    assert operators(result) == {"Swish": 2, "Swish_v2": 1}
    assert len(result.functions) == 2
    assert_equivalent(model, result)
    assert apply(result, rules)[1] == {}


@pytest.mark.parametrize(
    "claim",
    [
        "-7 // 2 == -4 and -7 % 2 == 1 and 7 / 2 == 3.5 and 2 ** 10 == 1024 and int(-2.7) == -2",
        "[1, 2, 3, 4][::-2] == [4, 2] and [1, 2, 3][-2:] == [2, 3] and range(5, 0, -2) == [5, 3, 1]",
        "sorted([3, 1, 2]) == [1, 2, 3] and argsort([3, 1, 2]) == [1, 2, 0] and reversed([1, 2]) == [2, 1]",
        "inverse([1, 2, 0]) == [2, 0, 1] and permute([5, 6, 7], [2, 0]) == [7, 5] and find([4, 5], 5) == 1",
        "[a * b for a, b in zip([1, 2], [3, 4]) if a > 1] == [8] and sum([1, 2]) + product([3, 4]) == 15",
        "min(3, 2) == 2 and max([1, 5]) == 5 and abs(-2) == 2 and close(sqrt(2), 1.41421) and 2 not in [1, 3]",
        "size(x) == dim(x, 0) * 3 and shape(x)[1:] == [3] and is_static(dim(x, 1)) and not is_static(shape(x))",
        "not provably(dim(x, 0) == 1) and not provably(dim(x, 0) != 1) and any([dim(x, 0) == 1, true])",
        "is_float(x) and is_signed(int8) and not is_int(x) and bits(x) == 32 and lossless(float16, dtype(x))",
        "values(c) == [1, 2, 3] and all(c > 0) and any(c == 2) and not all(c == 2) and scalar(c * 0 + 2) == 2",
        "broadcasts_to(c, x) and not broadcasts_to(x, c) and is_const(c) and not is_const(x) and x != c",
        'op(y) == Add and op(x) == none and value_name(y) == "y" and module(y) == "layer1.0.fc"',
        "readers(x) == 1 and is_output(y) and opset() == 18 and shape(tensor(0, float, [2, 2])) == [2, 2]",
    ],
)
def test_built_ins(apply, claim):
    model = graph('["/layer1/layer1.0/fc/Add"] y = Add(x, c)', "float[3] c = {1, 2, 3}")
    rules = "rule r {{ y = Add(x, c: const) where {} => Sum(x, c) }}"
    assert apply(model, rules.format(claim))[1] == {"r": 1}
    assert apply(model, rules.format(f"not ({claim})"))[1] == {}
