"""`regraft verify`."""

import re

import numpy as np
import pytest
from helpers import ROOT, load, operators, regraft, run

BATCHNORM = """
  conv = Conv(x, w: const, b?: const, **attrs)
  BatchNormalization(conv, scale: const, shift: const, mean: const, var: const, epsilon=%s, momentum=_)
  =>
  let k = scale / Sqrt(%s)
  Conv(x, w * Reshape(k, [-1] + [1] * (rank(w) - 1)), ((b ?? 0) - mean) * k + shift, **attrs)
"""

WRONG = {
    "root_of_square": "Sqrt(Mul(x, x)) => x",
    "cast_twice": "Cast(Cast(x, to=_), to=t) => Cast(x, to=t)",
    "divide_and_multiply": "Mul(Div(x, y), y) => x",
    "divide_and_multiply_floats": "Mul(Div(x: float, y), y) => x",
    "transposes": "Transpose(Transpose(x, perm=p), perm=q) => Transpose(x, perm=[q[i] for i in p])",
    "pad_into_pool": """MaxPool(Pad(x, pads=[0, 0, a, b, 0, 0, c, d]), kernel_shape=k)
        where min([a, b, c, d]) >= 0 and max(a, c) < k[0] and max(b, d) < k[1]
        => MaxPool(x, kernel_shape=k, pads=[a, b, c, d])""",
    "batchnorm_without_eps": BATCHNORM % ("_", "var"),
    "gemm_ignores_trans_b": "Gemm(a, b, transA=0, alpha=1, **_) => MatMul(a, b)",
    "forgets_nan": "Not(Less(a: float, b)) => GreaterOrEqual(a, b)",
    "slightly_off": "Mul(x: float, 3) => x * 3.003",
}

RIGHT = {
    "fold_batchnorm": BATCHNORM % ("eps", "var + eps"),
    "overflows": "Sqrt(Mul(x, x)) => Abs(x)",
    "underflows": "Log(Softmax(x, axis=a)) => LogSoftmax(x, axis=a)",
    "cancels": "Add(Mul(x: float | double, a), Mul(x, b)) => x * (a + b)",
    "lists": "Concat(*Relu(xs), axis=a) => Relu(Concat(*xs, axis=a))",
    "chain": "Abs((Neg | Identity)*(Abs(x))) => Abs(x)",
    "siblings": """ys = each MatMul(same x, ws: const [_, ns])
        => ys = Split(MatMul(x, Concat(*ws, axis=1)), split=ns, axis=-1)""",
    "two_roots": "a = Neg(x); b = Abs(x) => b = Max(x, a)",
    "long_condition": """Relu(x) where rank(x) == 3 and dtype(x) == double and dim(x, 0) == 5 and dim(x, 2) == 1
        => (x + Abs(x)) / 2""",
}


def verify(folder, text, *arguments, code=0):
    (folder / "a.rules").write_text(text)
    return regraft("verify", "a.rules", *arguments, code=code, cwd=folder).stdout


def as_rules(bodies):
    return "".join(f"rule {name} {{ {body} }}\n" for name, body in bodies.items())


def test_wrong_rules_are_refuted_by_small_models_that_can_be_run_again(tmp_path):
    output = verify(tmp_path, as_rules(WRONG), code=1)
    assert re.findall(r"^(\w+): REFUTED", output, re.MULTILINE) == list(WRONG)
    assert output.count("# Inputs\n") == output.count("# Results\n") == len(WRONG)
    for name in WRONG:
        before, after = (load(tmp_path / "counterexamples" / f"{name}.{side}.onnx") for side in ("before", "after"))
        assert sum(operators(before).values()) <= 2
        [want], [got] = run(before, [{}]), run(after, [{}])
        assert not np.allclose(want, got, rtol=1e-4, atol=0), name


def test_right_rules_raise_no_alarm(tmp_path):
    *lines, summary = verify(tmp_path, as_rules(RIGHT), "--strict", "--budget", 100).splitlines()
    assert lines == [f"{name}: no counterexample in 100 instances" for name in RIGHT]
    assert summary.endswith("a search, not a proof.")
    assert not (tmp_path / "counterexamples").exists()


def test_a_result_that_does_not_run_is_a_counterexample(tmp_path):
    output = verify(tmp_path, "rule r { MatMul(a: int64[_, _], b: [_, _]) => Gemm(a, b) }", "-o", "found", code=1)
    assert output.startswith("r: REFUTED: only the original runs")
    assert operators(load(tmp_path / "found" / "r.after.onnx")) == {"Gemm": 1}


def test_a_crash_of_the_rewritten_model_is_a_counterexample(tmp_path):
    output = verify(tmp_path, "rule r { Sub(x: int32[1], x) => Div(x, x - x) }", code=1)
    assert output.startswith("r: REFUTED: only the original runs")


def test_an_approximate_rule_gets_its_largest_error(tmp_path):
    output = verify(tmp_path, 'rule r approximate { Gelu(x: float) => Gelu(x, approximate="tanh") }', "--budget", 30)
    assert float(re.search(r"largest error of (\S+)", output)[1]) == pytest.approx(4.7e-4, rel=0.05)


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ("Relu(x) where rank(x) == 40 => x", "a.rules:2:24: rank(x) is"),
        ("Mul(x, Sigmoid(x)) => acme.Silu(x)", "none could be compared"),
    ],
)
def test_a_rule_that_cannot_be_tried_is_not_verified(tmp_path, rule, reason):
    text = f'domain acme = "com.acme" version 1\nrule r {{ {rule} }}'
    output = verify(tmp_path, text, "--budget", 5)
    assert output.startswith("r: not verified") and reason in output
    verify(tmp_path, text, "--budget", 5, "--strict", code=1)


def test_a_test_model_is_a_starting_point(tmp_path):
    rule = "rule r { Add(x, c: const) where dim(x, 0) == 37 and scalar(c) <= 0 => x }\n"
    test = 'test t { """g (float[37] x) => (float[37] y) <float c = {0}> { t = Add(x, c)  y = Neg(t) }""" => Neg }'
    assert "not verified" in verify(tmp_path, rule, "--budget", 5)
    assert "r: REFUTED" in verify(tmp_path, rule + test, code=1)


def test_the_output_depends_on_the_seed_and_not_on_the_jobs(tmp_path):
    text = as_rules(WRONG)
    assert verify(tmp_path, text, "-j", 1, code=1) == verify(tmp_path, text, "-j", 3, code=1)
    assert len({verify(tmp_path, text, "--rule", "transposes", "--seed", seed, code=1) for seed in range(6)}) > 1


def test_rule_and_params_are_obeyed(tmp_path):
    text = "param k = 2\nrule twice { Add(x: float, x) => x * k }\nrule wrong { Neg(x) => x }"
    assert verify(tmp_path, text, "--rule", "twice", "--budget", 10).startswith("twice: no counterexample in 10 ")
    verify(tmp_path, text, "--rule", "twice", "-D", "k=3", code=1)
    assert "did you mean 'twice'" in regraft("verify", "a.rules", "--rule", "twise", code=1, cwd=tmp_path).stderr
    verify(tmp_path, text, "--budget", 0, code=2)


def test_upgrades_are_tried_across_opsets(tmp_path):
    text = "rule r { Softmax(x, axis=a) => Softmax(x, axis=a) }"
    verify(tmp_path, text, "--budget", 20)
    verify(tmp_path, text, "--upgrade", code=1)


def test_the_upgrades_that_onnx_runtime_can_run_have_no_counterexample(tmp_path):
    output = regraft(
        "verify", "--upgrade", ROOT / "patterns/upgrade/upgrade.rules", "--budget", 25, cwd=tmp_path
    ).stdout
    legacy = re.findall(r"rule (\w+)", (ROOT / "patterns/upgrade/legacy.rules").read_text())
    assert set(re.findall(r"(\w+): not verified", output)) <= {"upgrade_group_norm", *legacy}


def test_the_library_has_no_counterexample(tmp_path):
    patterns = ROOT / "patterns"
    files = [*sorted(patterns.glob("*.rules")), *sorted(patterns.glob("tests/*.rules"))]
    regraft("verify", *files, "--strict", "--budget", 25, cwd=tmp_path)
