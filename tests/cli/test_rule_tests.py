"""`regraft test`."""

import pytest
from helpers import ROOT, regraft

RELU = "rule relu_twice { Relu(Relu(x)) => Relu(x) }\n"
TWICE = '"""g (float[N,3] x) => (float[N,3] y) { t = Relu(x)  y = Relu(t) }"""'
ONCE = '"""g (float[N,3] a) => (float[N,3] b) { b = Relu(a) }"""'


def run_tests(folder, text, *arguments, code=0):
    (folder / "a.rules").write_text(text)
    return regraft("test", "a.rules", *arguments, code=code, cwd=folder)


def test_each_kind_of_expectation_passes(tmp_path):
    tests = f"test a {{ {TWICE} => Relu }}\ntest b {{ {TWICE} => {ONCE} }}\ntest c {{ {ONCE} => unchanged }}"
    assert run_tests(tmp_path, RELU + tests).stdout == "a.rules: 3 passed, 0 failed\n"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"{TWICE} => Relu, Relu", "expected Relu, Relu, but the result has Relu"),
        (f"{TWICE} => unchanged", "expected no change, but relu_twice fired"),
        (f"{ONCE} => Relu", "no rule fired"),
        (f"{TWICE} => {TWICE}", "the result is not the expected model"),
    ],
)
def test_an_unmet_expectation_fails(tmp_path, body, message):
    result = run_tests(tmp_path, f"{RELU}test wrong {{ {body} }}\ntest right {{ {TWICE} => Relu }}", code=1)
    assert result.stderr.startswith(f"a.rules:2:6: error: test wrong: {message}")
    assert result.stdout == "a.rules: 1 passed, 1 failed\n"


def test_a_rewrite_that_changes_the_result_fails_unless_it_is_approximate(tmp_path):
    text = f"rule r %s {{ Relu(x) => Abs(x) }}\ntest t {{ {ONCE} => Abs }}"
    assert "the rewrite changes the result: b[" in run_tests(tmp_path, text % "", code=1).stderr
    assert "t: results not compared: an approximate rule fired" in run_tests(tmp_path, text % "approximate").stdout


def test_a_custom_operator_is_said_not_to_run(tmp_path):
    text = f'''domain acme = "com.acme" version 1
        rule fuse {{ Relu(x) => acme.Relu(x) }}
        test fused {{ {ONCE} => """g (float[N,3] a) => (float[N,3] b) {{ b = com.acme.Relu(a) }}""" }}'''
    assert "fused: results not compared: ONNX Runtime cannot load" in run_tests(tmp_path, text).stdout


def test_a_model_that_does_not_run_fails(tmp_path):
    model = '"""g (float[2] x, float[3] z) => (float[3] y) { t = Relu(x)  u = Relu(t)  y = Add(u, z) }"""'
    assert "own model does not run" in run_tests(tmp_path, f"{RELU}test t {{ {model} => Relu, Add }}", code=1).stderr


@pytest.mark.parametrize(
    ("model", "place"),
    [
        ('"""g (float[3] x) => (float[3] y) { y = Relu(z) }"""', "2:55"),
        ('"""\n  g (float[3] x) => (float[3] y) {\n    y = Relu(z) }"""', "4:14"),
        ('"""\n  <ir_version: 9, opset_import: ["": 13]>\n  g (float[3] x) => (float[3] y) { y = Relu(z) }"""', "4:45"),
    ],
)
def test_a_fault_in_a_model_has_its_place_in_the_rule_file(tmp_path, model, place):
    result = run_tests(tmp_path, f"{RELU}test t {{ {model} => Relu }}", code=1)
    assert result.stderr.startswith(f"a.rules:{place}: error:")


def test_for_chooses_the_rules(tmp_path):
    run_tests(tmp_path, f"{RELU}rule other {{ Relu(x) => Abs(x) }}\ntest t for relu_twice {{ {TWICE} => Relu }}")


def test_files_are_run_apart_and_share_the_params(tmp_path):
    (tmp_path / "b.rules").write_text(f"{RELU}test t {{ {ONCE} => unchanged }}")
    (tmp_path / "c.rules").write_text('import "b.rules"')
    text = f"param on = 0\nrule relu_twice {{ Relu(x) where on == 1 => Max(x, 0) }}\ntest t {{ {ONCE} => Max }}"
    run_tests(tmp_path, text, code=1)
    result = run_tests(tmp_path, text, "b.rules", "c.rules", "-D", "on=1")
    assert result.stdout == "a.rules: 1 passed, 0 failed\nb.rules: 1 passed, 0 failed\nc.rules: no tests\n"
    assert "no param named 'off'" in run_tests(tmp_path, text, "-D", "off=1", code=1).stderr


def test_the_tests_of_the_library_and_the_examples_pass():
    files = sorted(path for folder in ("patterns", "examples") for path in (ROOT / folder).rglob("*.rules"))
    # Rules with an `extern` can be tested only as a native plugin.
    files = [path for path in files if "\nextern " not in "\n" + path.read_text()]
    assert regraft("test", *files).stdout.count(" passed, 0 failed") == sum("\ntest " in p.read_text() for p in files)
