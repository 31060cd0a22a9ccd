import json

import numpy as np
import onnx
import pytest
from helpers import ROOT, all_nodes, assert_equivalent, load, parse, random_inputs, regraft, run

TARGETS = """
target npu { MatMul(_, _); Relu(_); Add(_, _); Mul(_, _); Neg(_) }
target dsp { Erf(_); Softmax(_, **_) }
"""

LAYERS = """g (float[N,16] x) => (float[N,16] y) <float two = {2}> {
  a = MatMul(x, w)  b = Mul(a, two)  e = Erf(b)  s = Softmax(e)  c = MatMul(s, w)  d = Mul(c, two)  y = Add(d, a)
}"""

LOOP = """g (float[2] x, int64 n) => (float[2] y) <float two = {2}> {
  a = Relu(x)  b = Neg(a)
  y = Loop(n, "", x) <body = body (int64 i, bool go, float[2] v) => (bool more, float[2] w) {
    more = Identity(go)  p = Add(v, b)  q = Mul(p, two)  e = Erf(q)  r = Add(e, p)  w = Neg(r)
  }>
}"""


@pytest.fixture
def partition(tmp_path):
    (tmp_path / "t.rules").write_text(TARGETS)

    def command(model, *options, target="npu", code=0):
        onnx.save(model, tmp_path / "in.onnx")
        return regraft("partition", "in.onnx", "-r", "t.rules", "--target", target, *options, cwd=tmp_path, code=code)

    return command


def layers(opset=18):
    model = parse(LAYERS, opset)
    weight = np.random.default_rng(0).normal(size=(16, 16)).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    return model


def test_partitions_become_functions_and_the_split_is_explained(partition, tmp_path):
    result = partition(layers(), "-o", "out.onnx", "--report", "r.json")
    after = load(tmp_path / "out.onnx")
    assert_equivalent(layers(), after)
    assert [node.op_type for node in after.graph.node] == ["npu_0", "Erf", "Softmax", "npu_1"]
    assert [tensor.name for tensor in after.graph.initializer] == ["w"]
    assert result.stdout.splitlines()[2].split() == ["npu_1", "3", "2", "1", "Erf,", "Softmax"]
    report = json.loads((tmp_path / "r.json").read_text())
    assert [node["output"] for node in report["partitions"][1]["forced_by"]] == ["e", "s"]


def test_a_second_target_takes_what_the_first_left(partition, tmp_path):
    partition(layers(), "-o", "out.onnx")
    partition(load(tmp_path / "out.onnx"), "-o", "out.onnx", target="dsp")
    after = load(tmp_path / "out.onnx")
    assert [node.op_type for node in after.graph.node] == ["npu_0", "dsp_0", "npu_1"]
    assert_equivalent(layers(), after)


def test_a_loop_body_is_partitioned(partition, tmp_path):
    result = partition(parse(LOOP), "-o", "out.onnx")
    after = load(tmp_path / "out.onnx")
    assert len(after.functions) == 3
    assert "inside the Loop" in result.stdout
    assert_equivalent(parse(LOOP), after)


def test_weights_of_an_old_model_stay_constant(partition, tmp_path):
    before = layers(opset=9)
    before.ir_version = 3
    for tensor in before.graph.initializer:
        before.graph.input.append(onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
    partition(before, "-o", "out.onnx")
    assert_equivalent(before, load(tmp_path / "out.onnx"))


def test_options_decide_what_counts_as_a_partition(partition):
    assert "\n1 partition;" in partition(layers(), "--non-compute", "Mul").stdout
    assert "\n2 partitions;" in partition(layers(), "--non-compute", "Mul", "--allow-single-node").stdout
    apart = parse("g (float[2] x) => (float[2] y, float[2] z) { a = Relu(x) y = Neg(a) b = Neg(x) z = Relu(b) }")
    assert "\n1 partition;" in partition(apart).stdout
    assert "\n2 partitions;" in partition(apart, "--connected").stdout
    assert "did you mean 'Reshape'" in partition(apart, "--non-compute", "Reshap", code=1).stderr
    assert "npu" in partition(apart, target="npv", code=1).stderr


def test_split_files_compute_the_values_at_their_cuts(partition, tmp_path):
    partition(layers(), "--split", "parts")
    regraft("extract", "in.onnx", "--inputs", "b", "--outputs", "s", "-o", "middle.onnx", cwd=tmp_path)
    values = random_inputs(layers(), 3)
    [expected] = run(layers(), [values])
    for name in ["parts/npu_0.onnx", "middle.onnx", "parts/npu_1.onnx"]:
        part = load(tmp_path / name)
        onnx.checker.check_model(part, full_check=True)
        outputs = run(part, [{value.name: values[value.name] for value in part.graph.input}])
        values |= {value.name: output for value, output in zip(part.graph.output, outputs)}
    np.testing.assert_array_equal(values["y"], expected)


def test_extract_follows_captures_and_names_what_is_missing(tmp_path):
    onnx.save(parse(LOOP), tmp_path / "in.onnx")

    def extract(*options, code=0):
        return regraft("extract", "in.onnx", *options, "-o", "out.onnx", cwd=tmp_path, code=code)

    assert "input 'n'" in extract("--inputs", "a", "x", code=1).stderr
    assert "no value named 'nope'" in extract("--outputs", "nope", code=1).stderr
    assert "not in the main graph" in extract("--outputs", "p", code=1).stderr
    extract(code=2)
    assert not (tmp_path / "out.onnx").exists()
    extract("--outputs", "y")
    assert_equivalent(parse(LOOP), load(tmp_path / "out.onnx"))


# Two runs of a random model differ.
CASES = [path for path in sorted((ROOT / "tests" / "cases").glob("*.onnxtxt")) if "Random" not in path.read_text()]


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_trap_models_run_as_before(case, tmp_path):
    before = load(case)
    ops = {node.op_type for node in all_nodes(before.graph) if not node.domain}
    patterns = "".join(f"  *_ = {op}(*_, **_)\n" for op in sorted(ops - {"Constant"}))
    (tmp_path / "t.rules").write_text(f"target all {{\n{patterns}  Relu(_)\n}}")
    regraft(
        "partition", case, "-r", "t.rules", "--target", "all", "--allow-single-node", "-o", "out.onnx", cwd=tmp_path
    )
    assert_equivalent(before, load(tmp_path / "out.onnx"))
