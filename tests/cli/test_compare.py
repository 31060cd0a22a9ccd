import json

import numpy as np
import onnx
import pytest
from helpers import load, operators, parse, regraft


@pytest.fixture
def compare(tmp_path):
    def command(first, second, *options, code=0):
        onnx.save(parse(first), tmp_path / "a.onnx")
        onnx.save(parse(second), tmp_path / "b.onnx")
        return regraft("compare", "a.onnx", "b.onnx", *options, cwd=tmp_path, code=code)

    return command


def unary(body):
    return f"g (float[N,3] x) => (float[N,3] y) {{ {body} }}"


def test_reports_each_output_and_the_times(compare):
    header = "g (float[N,3] x) => (float[N,3] y, float[N,3] z)"
    first, second = header + "{ y = Relu(x) z = Abs(x) }", header + "{ y = Relu(x) z = Neg(x) }"
    lines = compare(first, second, "--input-dim", "N=50", "--warmup", 0, "--runs", 2, code=1).stdout.splitlines()
    assert lines[0] == "y: identical"
    assert lines[1].startswith("z: ") and "of 150 elements differ" in lines[1]
    assert "as fast" in lines[-1]
    result = json.loads(compare(first, first, "--json", "--warmup", 1, "--runs", 3).stdout)
    assert result["agree"] and len(result["seconds"]["second"]) == 3


@pytest.mark.parametrize(
    "save, arrange",
    [
        (np.savez, lambda x: x.astype(np.float32)),
        (np.savez_compressed, lambda x: x.astype(np.float64)),
        (np.savez, lambda x: np.asfortranarray(x.astype(np.float32))),
        (np.savez, lambda x: x.astype(">f4")),
        (np.savez, lambda x: x),
    ],
)
def test_given_inputs_arrive_as_numpy_had_them(compare, tmp_path, save, arrange):
    save(tmp_path / "in.npz", x=arrange(np.arange(6).reshape(2, 3)))
    known = unary("y = Constant<value = float[2,3] {0, 1, 2, 3, 4, 5}>()")
    assert compare(unary("y = Identity(x)"), known, "--inputs", "in.npz", "--runs", 0).stdout == "y: identical\n"


@pytest.mark.parametrize(
    "arrays, message",
    [
        ({"arr_0": np.zeros((1, 3))}, "no input 'arr_0'; its inputs are x"),
        ({"x": np.zeros((1, 4))}, "is float[N,3], but the given shape is [1,4]"),
        ({"x": np.array(["text"])}, "cannot read the array 'x'"),
        ({"x": np.full((1, 3), 1e300)}, "do not fit"),
    ],
)
def test_bad_inputs_are_named(compare, tmp_path, arrays, message):
    np.savez(tmp_path / "in.npz", **arrays)
    assert message in compare(unary("y = Relu(x)"), unary("y = Relu(x)"), "--inputs", "in.npz", code=1).stderr


def test_bad_options_are_named(compare):
    model = unary("y = Relu(x)")
    assert "not an .npz file" in compare(model, model, "--inputs", "a.onnx", code=1).stderr
    assert "they have N" in compare(model, model, "--input-dim", "batch=2", code=1).stderr
    assert "NAME=SIZE" in compare(model, model, "--input-dim", "N=two", code=2).stderr
    assert "second model does not run" in compare(model, unary("y = NoSuchOp(x)"), code=1).stderr


@pytest.mark.parametrize(
    "rule, threshold, result, reason",
    [
        # The thresholds are so far off that no timing can change the verdict.
        ("Relu(Relu(x)) => Relu(x)", 1e-6, {"Relu": 1}, "kept the rewrite"),
        ("Relu(Relu(x)) => Relu(x)", 1e6, {"Relu": 2}, "not above the threshold"),
        ("Relu(Relu(x)) => x", 1e-6, {"Relu": 2}, "the output 'y' changes"),
        ("Abs(Abs(x)) => Abs(x)", 1e-6, {"Relu": 2}, "nothing was rewritten"),
    ],
)
def test_if_faster_writes_the_winner_and_says_why(tmp_path, rule, threshold, result, reason):
    onnx.save(parse(unary("a = Relu(x) y = Relu(a)")), tmp_path / "in.onnx")
    (tmp_path / "r.rules").write_text(f"rule r {{ {rule} }}")
    options = [
        "--if-faster",
        "--threshold",
        threshold,
        "--warmup",
        0,
        "--runs",
        2,
        "--input-dim",
        "N=9",
        "--report",
        "r.json",
    ]
    assert reason in regraft("apply", "in.onnx", "-r", "r.rules", "-o", "out.onnx", *options, cwd=tmp_path).stdout
    assert operators(load(tmp_path / "out.onnx")) == result
    assert json.loads((tmp_path / "r.json").read_text())["nodes_after"] == result["Relu"]


def test_settings_without_if_faster_are_wrong_usage(tmp_path):
    (tmp_path / "r.rules").write_text("rule r { Relu(Relu(x)) => Relu(x) }")
    result = regraft("apply", "in.onnx", "-r", "r.rules", "-o", "out.onnx", "--runs", 3, cwd=tmp_path, code=2)
    assert "--if-faster" in result.stderr


def test_optimize_measures_at_the_sizes_that_it_fixes(tmp_path):
    onnx.save(parse(unary("a = Relu(x) y = Relu(a)")), tmp_path / "in.onnx")
    options = ["--dim", "N=7", "--if-faster", "--threshold", 1e-6, "--warmup", 0, "--runs", 1]
    assert "kept the rewrite" in regraft("optimize", "in.onnx", "-o", "out.onnx", *options, cwd=tmp_path).stdout


def test_each_overload_of_a_function_runs_its_own_body(tmp_path):
    function = '<domain: "f", overload: "{}", opset_import: ["": 18]> F (v) => (r) {{ r = {}(v) }}\n'
    text = unary("a = f.F:one(x)  y = f.F:two(a)") + function.format("one", "Abs") + function.format("two", "Neg")
    onnx.save(parse(text, domains=', "f": 1'), tmp_path / "a.onnx")
    onnx.save(parse(unary("a = Abs(x)  y = Neg(a)")), tmp_path / "b.onnx")
    assert "y: identical" in regraft("compare", "a.onnx", "b.onnx", "--runs", 1, cwd=tmp_path).stdout
