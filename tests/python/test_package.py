"""The Python package, from build/python."""

import ast
import itertools
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import regraft
from helpers import ROOT, assert_equivalent, operators, parse, run

TWICE = "rule relu_twice { Relu(Relu(x)) => Relu(x) }"
SCALE = "extern scale(w)\nrule rescale once { y = Mul(x, w: const) => Mul(x, scale(w)) }"
PACKAGE = {"PYTHONPATH": str(ROOT / "build" / "python")}


def relus():
    return parse("g (float[N,3] x) => (float[N,3] y) { [one] a = Relu(x) [two] b = Relu(a) [exp] y = Exp(b) }")


def scaled():
    return parse("g (float[2] x) => (float[2] y) <float[2] w = {2, 3}> { y = Mul(x, w) }")


def test_a_model_comes_back_as_it_was_given(tmp_path):
    rules, proto = regraft.compile(TWICE), relus()
    result = regraft.apply(proto, rules)
    assert operators(result) == {"Relu": 1, "Exp": 1}
    assert proto == relus()
    assert_equivalent(proto, result)
    assert onnx.load_model_from_string(regraft.apply(proto.SerializeToString(), rules)) == result
    model = regraft.load(proto)
    assert regraft.apply(model, rules).to_proto() == result
    assert len(model.graph.nodes) == 3

    onnx.save(proto, tmp_path / "in.onnx")
    (tmp_path / "r.rules").write_text(TWICE)
    assert regraft.apply(tmp_path / "in.onnx", tmp_path / "r.rules") == result
    report = regraft.apply(str(tmp_path / "in.onnx"), rules, output=tmp_path / "out.onnx")
    assert (report.rewrites, report.rules, report.nodes_before, report.nodes_after) == (1, {"relu_twice": 1}, 3, 2)
    assert onnx.load(tmp_path / "out.onnx") == result


def test_file_to_file_imports_neither_onnx_nor_numpy(tmp_path):
    onnx.save(relus(), tmp_path / "in.onnx")
    code = "import regraft, sys; regraft.optimize('in.onnx', output='out.onnx'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=PACKAGE, text=True).split()
    assert "regraft" in modules and not {"onnx", "numpy"} & set(modules)
    assert_equivalent(relus(), onnx.load(tmp_path / "out.onnx"))


def test_optimize_takes_its_options():
    model = parse("g (float[N,M] x) => (int64[2] y) { s = Shape(x) y = Neg(s) }")
    assert operators(regraft.optimize(model)) == {"Shape": 1, "Neg": 1}
    fixed = regraft.optimize(model, opset=21, input_shapes={"x": [2, None]}, dims={"M": 5})
    assert operators(fixed) == {} and fixed.opset_import[0].version == 21
    assert run(fixed, [{"x": np.zeros((2, 5), np.float32)}])[0].tolist() == [-2, -5]
    with pytest.raises(regraft.Error, match="no_such_pass"):
        regraft.optimize(model, skip=["no_such_pass"])


def test_errors_carry_their_diagnostics():
    with pytest.raises(regraft.Error, match=r"fuse\.rules:2:10") as caught:
        regraft.compile("\nrule r { Rellu(x) => x }", file_name="fuse.rules")
    (found,) = pickle.loads(pickle.dumps(caught.value)).diagnostics
    assert (found.severity, found.file, found.line, found.column) == ("error", "fuse.rules", 2, 10)
    assert "Relu" in found.hint and "^" in str(found)
    with pytest.raises(regraft.Error, match=r"absent\.onnx"):
        regraft.optimize("absent.onnx")
    with pytest.raises(regraft.Error):
        regraft.load(b"\xff\xff not a model")
    with pytest.raises(TypeError, match="not GraphProto"):
        regraft.optimize(relus().graph)


def test_rule_sets_params_and_plugins(tmp_path):
    source = tmp_path / "r.rules"
    source.write_text(TWICE + "\nparam limit = 6.0\nrule clamp once { y = Exp(x) => Min(Exp(x), limit) }")
    assert regraft.check(source) == [] and regraft.compile_plugin(source, tmp_path / "r.rgp") == []
    rules = regraft.load_rules(tmp_path / "r.rgp", params={"limit": np.float32(2)})
    assert list(rules) == ["relu_twice", "clamp"] and "clamp" in rules
    assert (rules["clamp"] + rules.without(["clamp"])).names == ["clamp", "relu_twice"]
    assert run(regraft.apply(relus(), rules), [{"x": np.full((1, 3), 9, np.float32)}])[0].tolist() == [[2, 2, 2]]


def test_match_replace_and_explain():
    rules = regraft.compile(TWICE + "\nrule flat { Exp(x) where rank(x) == 1 => x }")
    model = regraft.load(relus())
    (found,) = regraft.match(model, rules)
    assert (found.rule, found.nodes, found.bindings) == ("relu_twice", model.graph.nodes[:2], {"x": "x"})
    miss = regraft.explain(model, rules, "flat").misses[0]
    assert (miss.node, miss.reason.line) == (model.node("exp"), 2)
    with pytest.raises(regraft.Error, match="another model"):
        model.copy().replace(rules, [found])
    assert model.replace(rules, [found, found]).rewrites == 1
    assert [node.op for node in model.graph.nodes] == ["Relu", "Exp"]


@pytest.mark.parametrize(
    ("scale", "expected"),
    [
        (lambda w: w[::-1] * 10, [30, 20]),
        (lambda w: w.astype(">f4"), [2, 3]),
        (lambda w: w.max(), [3, 3]),
        (lambda w: [1, 0.5], [1, 0.5]),
        (lambda w: None, [2, 3]),
    ],
)
def test_an_extern_is_a_python_function(scale, expected):
    result = regraft.apply(scaled(), regraft.compile(SCALE, externs={"scale": scale}))
    assert run(result, [{"x": np.ones(2, np.float32)}])[0].tolist() == expected


def test_an_extern_gets_plain_values():
    calls = []
    text = 'extern f(a, b, c, d, e)\nrule r { Exp(x) where f(x, 1, 0.5, "s", [1, 2]) => x }'
    assert regraft.match(relus(), regraft.compile(text, externs={"f": lambda *given: bool(calls.append(given))})) == []
    assert calls[0] == (regraft.TensorType("float", ("N", 3)), 1, 0.5, "s", [1, 2])


def test_a_failing_extern_leaves_the_model_as_it_was():
    model = regraft.load(scaled())
    with pytest.raises(ZeroDivisionError):
        model.apply(regraft.compile(SCALE, externs={"scale": lambda w: 1 / 0}))
    with pytest.raises(TypeError, match="scale returned a dict"):
        model.apply(regraft.compile(SCALE, externs={"scale": lambda w: {}}))
    assert model.is_isomorphic(regraft.load(scaled()))


def test_an_edit_during_a_rewrite_is_kept():
    model = regraft.load(scaled())

    def scale(w):
        model.import_opset("com.acme", 1)
        return w

    with pytest.raises(regraft.Error, match="edited while"):
        model.apply(regraft.compile(SCALE, externs={"scale": scale}))
    assert model.opset("com.acme") == 1


def test_other_threads_run_meanwhile():
    """With the switch interval out of reach, the main thread can run again only if the worker lets go of the GIL."""
    chain = " ".join(f"v{i + 1} = Neg(v{i})" for i in range(2000))
    model = regraft.load(parse(f"g (float[2] v0) => (float[2] v2000) {{ {chain} }}"))
    rules, seen = regraft.compile("rule twice { Neg(Neg(x)) => x }"), threading.Event()

    def work():
        return any(model.match(rules) and seen.is_set() for _ in range(500))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        with ThreadPoolExecutor(1) as pool:
            interrupted = pool.submit(work)
            seen.set()
            assert interrupted.result()
    finally:
        sys.setswitchinterval(interval)


def test_compare():
    same = regraft.compare(relus(), regraft.optimize(relus()), dims={"N": 2}, runs=2)
    assert same and len(same.seconds_first) == 2 and same.speedup > 0
    wrong = regraft.apply(relus(), regraft.compile("rule wrong { Relu(x) => x }"))
    assert regraft.compare(relus(), wrong, inputs={"x": np.ones((1, 3), np.float32)}, runs=0)
    other = regraft.compare(relus(), wrong, inputs={"x": np.full((1, 3), -100, np.float32)}, runs=0)
    assert not other and (other.outputs[0].name, other.outputs[0].largest, other.speedup) == ("y", 1, None)


def test_verify_runs_python_externs_beside_a_busy_thread():
    text = TWICE + "\nextern yes(x)\nrule wrong { Abs(x) where yes(x) => x }"
    rules, done = regraft.compile(text, externs={"yes": lambda x: True}), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: all(not done.is_set() for _ in itertools.count()))
        try:
            right, wrong = regraft.verify(rules, budget=10)
        finally:
            done.set()
    assert right and (right.rule, right.instances, right.counterexample) == ("relu_twice", 10, None)
    assert not wrong and wrong.outcome == "refuted"
    assert not regraft.compare(wrong.counterexample.before, wrong.counterexample.after, runs=0)


def test_partition_and_extract():
    rules = regraft.compile("target npu { Relu(_) }")
    result = regraft.partition(relus(), rules, "npu")
    assert [node.op_type for node in result.graph.node] == ["npu_0", "Exp"]
    assert_equivalent(relus(), result)
    model = regraft.load(relus())
    assert [node.name for node in model.extract(["a"], ["b"]).graph.nodes] == ["two"]
    (part,) = model.partition([node for node in model.graph.nodes if node.name != "one"], "gpu")
    assert (part.size, part.inputs, part.call.op) == (2, [model.value("a")], "regraft.partition.gpu_0")
    part.call.inline()
    assert model.is_isomorphic(regraft.load(relus()))


def test_editing_by_hand():
    model = regraft.load(relus())
    exp = model.node("exp")
    assert exp.input_nodes == [model.node("two")] and exp.output.type == regraft.TensorType("float", ("N", 3))
    model.node("two").replace_with([model.value("a")])
    double = exp.insert_before("Mul", exp.inputs[0], 2)
    exp.set_input(0, double.output)
    leaky = exp.replace("LeakyRelu", double, alpha=1)
    assert exp.is_erased and leaky.attributes == {"alpha": 1.0} and double.inputs[1].constant.dtype == np.float32
    leaky.set_attribute("alpha", None)
    total = model.graph.append("ReduceSum", leaky, np.array([1]), keepdims=0)
    model.graph.add_output(total.output)
    onnx.checker.check_model(model.to_proto(), full_check=True)
    outputs = run(model.to_proto(), [{"x": np.array([[1, -1, 2]], np.float32)}])
    assert [output.tolist() for output in outputs] == [[[2, 0, 4]], [6]]


@pytest.mark.parametrize(
    ("edit", "error", "message"),
    [
        (lambda m: m.node("one").erase(), regraft.Error, "read"),
        (lambda m: m.node("one").set_input(0, m.value("y")), regraft.Error, "cycle|depends"),
        (lambda m: m.graph.append("Rellu", m.value("x")), regraft.Error, "Relu"),
        (lambda m: m.graph.append("Gelu", m.value("x")), regraft.Error, "opset 18"),
        (lambda m: m.graph.append("com.acme.Silu", m.value("x")), regraft.Error, "import_opset"),
        (lambda m: m.graph.append("Elu", m.value("x"), alfa=1), regraft.Error, "alfa"),
        (lambda m: m.graph.append("Softmax", m.value("x"), axis=0.5), TypeError, "axis"),
        (lambda m: m.graph.append("Relu", "x"), TypeError, "str"),
        (lambda m: m.graph.append("Relu", m.copy().value("x")), regraft.Error, "another model"),
    ],
)
def test_a_refused_edit_changes_nothing(edit, error, message):
    model = regraft.load(relus())
    before = model.to_bytes()
    with pytest.raises(error, match=message):
        edit(model)
    assert model.to_bytes() == before


@pytest.mark.parametrize("dtype", ["FLOAT16", "BFLOAT16", "INT4", "BOOL", "UINT64", "STRING"])
def test_constants_keep_their_type(dtype):
    kind = onnx.helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, dtype))
    array = np.array([["a", "", "\xe9"]] if dtype == "STRING" else [[1, 0, 3]]).astype(kind)
    value = regraft.load(relus()).graph.add_constant(array)
    assert value.type == regraft.TensorType(dtype.lower(), (1, 3))
    assert value.constant.dtype == kind and value.constant.tolist() == array.tolist()


def test_the_stub_is_current(tmp_path):
    stubgen = [sys.executable, "-m", "nanobind.stubgen", "-q", "-m", "regraft._core", "-o"]
    subprocess.run([*stubgen, tmp_path / "_core.pyi"], check=True, env=PACKAGE)
    trees = [ast.dump(ast.parse((folder / "_core.pyi").read_text())) for folder in (tmp_path, ROOT / "python/regraft")]
    assert trees[0] == trees[1], f"run: PYTHONPATH=build/python {' '.join(stubgen)} python/regraft/_core.pyi"


def test_the_example_runs():
    output = subprocess.check_output([sys.executable, ROOT / "examples/python/prune.py"], env=PACKAGE, text=True)
    assert output.splitlines()[-1] == "the outputs agree"
