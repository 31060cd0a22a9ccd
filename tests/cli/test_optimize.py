"""The options of `regraft optimize`, and whole models."""

import onnx
import pytest
from helpers import ROOT, assert_equivalent, load, operators, parse, random_inputs, regraft
from optimizing import check, optimize, refusal

CASES = sorted((ROOT / "tests" / "cases").glob("*.onnxtxt"))
DYNAMIC = """g (float[batch,seq,4] x, float[batch,1,4] bias) => (float[batch,rows] y) <float[batch,seq,4] sum> {
  sum = Add(x, bias)  y = Flatten(sum) }"""


def shapes(model):
    values = [*model.graph.input, *model.graph.output]
    return [[dim.dim_param or dim.dim_value for dim in value.type.tensor_type.shape.dim] for value in values]


@pytest.mark.parametrize("opset", [None, 23])
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_tempting_rewrites_are_not_made(path, opset):
    before = load(path)
    if opset and "RandomUniformLike" in operators(before):
        opset = 21  # ONNX Runtime has no later version of that operator.
    after, _ = optimize(before, *([f"--opset={opset}"] if opset else []))
    assert_equivalent(before, after, tolerance=1e-3)
    assert after.ByteSize() < before.ByteSize() + 4096


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--dim=batch=2"], [[2, "seq", 4], [2, 1, 4], [2, "rows"]]),
        (["--dim=seq=3"], [["batch", 3, 4], ["batch", 1, 4], ["batch", 12]]),
        (["--input-shape=x:2,3,4"], [[2, 3, 4], [2, 1, 4], [2, 12]]),
        (["--input-shape=x:?, 3, -1"], [["batch", 3, 4], ["batch", 1, 4], ["batch", 12]]),
        (["--input-shape=x:2,3,5", "--input-shape=bias:2,1,5"], [[2, 3, 5], [2, 1, 5], [2, 15]]),
        (["--input-shape=x:2,3,d", "--input-shape=bias:2,1,d"], [[2, 3, "d"], [2, 1, "d"], [2, 0]]),
    ],
)
def test_new_input_shapes_reach_every_declaration(flags, expected):
    after, _ = optimize(parse(DYNAMIC), *flags)
    assert shapes(after) == expected
    free = parse("g (float[?,?,?] x, float[?,?,?] bias) => (float[?,?] y) { sum = Add(x, bias)  y = Flatten(sum) }")
    assert_equivalent(free, after, [random_inputs(after, 2)])


def test_shapes_left_from_a_static_export_are_corrected():
    before = parse("g (float[N,3] x) => (float[1,3] y) <float[1,3] e> { e = Exp(x)  y = Sin(e) }")
    after, _ = optimize(before, "--dim=N=4")
    assert shapes(after) == [[4, 3], [4, 3]]
    assert_equivalent(before, after, [random_inputs(after, 2)])


def test_new_constants_suit_a_file_that_lists_its_weights_as_inputs():
    before = parse(
        """g (float[N] x, bool c, float k) => (float[N] y) <float k = {2}> { e = Exp(k)  p = Pow(x, k)
          y = If(c) <then_branch = t () => (float[N] a) { n = Neg(e)  a = Mul(p, n) },
                     else_branch = f () => (float[N] b) { b = Add(p, e) }> }""",
        8,
    )
    before.ir_version = 3
    after, _ = optimize(before)
    assert "Exp" not in operators(after)
    assert_equivalent(before, after)


def test_a_fixed_dimension_lets_shapes_fold():
    before = parse("g (float[N] x) => (float[N] y) { n = Shape(x)  f = Cast <to = 1> (n)  y = Pow(f, x) }")
    after, _ = optimize(before, "--dim=N=3")
    assert operators(after) == {"Pow": 1}
    assert_equivalent(before, after, [random_inputs(after, 2)])


def test_a_placeholder_does_not_tie_dimensions_together():
    before = parse("g (float[None,None] x, float[None] b) => (float[None,None] y) { y = Add(x, b) }")
    assert shapes(optimize(before, "--input-shape=x:2,3")[0]) == [[2, 3], ["None"], [2, 3]]


def test_an_input_name_may_hold_a_colon():
    before = parse('g (float[N] "in:0") => (float[N] y) { y = Neg("in:0") }')
    assert shapes(optimize(before, "--input-shape=in:0:5")[0]) == [[5], [5]]


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--dim=bach=1"], 1, "no input dimension 'bach'; did you mean 'batch'?"),
        (["--dim=batch"], 2, "NAME=SIZE"),
        (["--dim=batch=-1"], 2, "NAME=SIZE"),
        (["--dim=batch=1", "--dim=batch=2"], 2, "twice"),
        (["--input-shape=image:1,2,4"], 1, "no input 'image'; it has 'x', 'bias'"),
        (["--input-shape=x:1,2"], 1, "3 dimensions, not 2"),
        (["--input-shape=x:1x2x4"], 2, "NAME:1,3,224,224"),
        (["--input-shape=x:1,2,5"], 1, "the Add that makes 'sum' would get float[1,2,5], float[1,1,4]"),
        (["--input-shape=x:1,2,4", "--dim=batch=2"], 1, "'batch' cannot be both 2 and"),
        (["--skip=fold_constant"], 1, "did you mean 'fold_constants'?"),
        (["-D", "limit=1"], 1, "no param named 'limit'"),
    ],
)
def test_wrong_options_are_refused(flags, code, message):
    assert message in refusal(parse(DYNAMIC), *flags, code=code)


def test_freezing_makes_defaults_constants():
    before = parse("g (float[N] x, float k) => (float[N] y) <float k = {3}> { e = Exp(k)  y = Pow(e, x) }")
    assert operators(optimize(before)[0]) == {"Exp": 1, "Pow": 1}
    after, _ = optimize(before, "--freeze-initializers")
    assert (operators(after), [value.name for value in after.graph.input]) == ({"Pow": 1}, ["x"])


@pytest.mark.parametrize(
    ("flags", "remaining"),
    [
        ([], "Exp Sub"),
        (["--skip=merge_nodes"], "Exp Exp Sub"),
        (["--skip=passes"], "Exp Exp Sub"),
        (["--skip=noops"], "Identity Exp Exp Sub"),
    ],
)
def test_rules_and_passes_feed_each_other_unless_skipped(flags, remaining):
    check(
        "g (float[N] x) => (float[N] y) { i = Identity(x)  a = Exp(i)  b = Exp(x)  y = Sub(a, b) }", remaining, *flags
    )


def test_rules_do_not_fold_what_the_pass_found_too_large():
    before = parse("""g (float[1,1,256,256] x) => (float[1,1,256,256] y)
      <float[2,2] k = {1, 2, 3, 4}, int64[2] times = {128, 128}, int64[1] front = {0}> {
        t = Tile(k, times)  u = Unsqueeze(t, front)  v = Unsqueeze(u, front)  y = Pow(v, x) }""")
    assert "Tile" in operators(optimize(before)[0])


def test_the_list_names_what_skip_takes():
    lines = regraft("optimize", "--list").stdout.splitlines()
    assert lines[0] == "passes"
    assert any(line.split()[:2] == ["fold_constants", "Computes"] for line in lines)
    names = [line.split()[0] for line in lines if line]
    assert optimize(parse(DYNAMIC), "--skip=" + ",".join(names))[1] == {}


def test_model_and_output_are_needed_without_list():
    assert "MODEL is required" in regraft("optimize", code=2).stderr
    assert "--output is required" in regraft("optimize", CASES[0], code=2).stderr


def with_rules(tmp_path, rules, graph, *flags):
    (tmp_path / "my.rules").write_text(rules)
    onnx.save(parse(graph), tmp_path / "in.onnx")
    regraft("optimize", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "-r", tmp_path / "my.rules", *flags)
    return load(tmp_path / "out.onnx")


def test_a_once_rule_fires_once(tmp_path):
    rules = "param shift = 1.0\nrule nudge once { Exp(x) => Exp(x + shift) }"
    after = with_rules(
        tmp_path, rules, "g (float[N] x) => (float[N] y) { i = Identity(x)  y = Exp(i) }", "-D", "shift=4"
    )
    assert operators(after) == {"Add": 1, "Exp": 1}
    assert onnx.numpy_helper.to_array(after.graph.initializer[0]) == 4


def test_outlined_functions_are_not_inlined(tmp_path):
    rules = 'domain acme = "com.acme" version 1\nrule silu outline { Mul(x, Sigmoid(x)) => acme.Silu(x) }'
    graph = "g (float[N] x) => (float[N] y) { s = Sigmoid(x)  i = Identity(s)  y = Mul(x, i) }"
    after = with_rules(tmp_path, rules, graph)
    assert operators(after) == {"Silu": 1}
    assert_equivalent(parse(graph), after)
    assert optimize(after, "-r", str(tmp_path / "my.rules"))[1] == {}


def test_phases_that_undo_each_other_are_named(tmp_path):
    (tmp_path / "my.rules").write_text(
        "phase a { rule up { Sin(x) => Cos(x) } }\nphase b { rule down { Cos(x) => Sin(x) } }"
    )
    assert "up, down" in refusal(parse("g (float[N] x) => (float[N] y) { y = Sin(x) }"), "-r", tmp_path / "my.rules")
