"""What the command-line tests share: running regraft, and judging a rewrite in ONNX Runtime."""

import os
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime as ort

ROOT = Path(__file__).resolve().parent.parent
REGRAFT = Path(os.environ.get("REGRAFT", ROOT / "build" / "bin" / "regraft"))
IDLE_RULES = ROOT / "tests" / "idle.rules"


def regraft(*arguments, code=0, **options):
    """Run the command, check its exit code, and return the finished process."""
    result = subprocess.run([REGRAFT, *map(str, arguments)], capture_output=True, text=True, **options)
    assert result.returncode == code, f"exit {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result


def rewrite_nothing(model, output, **options):
    return regraft("apply", model, "-r", IDLE_RULES, "-o", output, **options)


def load(path):
    path = Path(path)
    return onnx.parser.parse_model(path.read_text()) if path.suffix == ".onnxtxt" else onnx.load(path)


def parse(graph, opset=18, domains=""):
    """A model from ONNX text without its header. `domains` is like ', "com.acme": 1'."""
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}{domains}]>\n{graph}')


def all_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            for body in [attribute.g, *attribute.graphs]:
                yield from all_nodes(body)


def operators(model):
    """How often each operator occurs in the main graph and those nested in it, Constants aside."""
    return Counter(node.op_type for node in all_nodes(model.graph) if node.op_type != "Constant")


def fed_inputs(model):
    weights = {tensor.name for tensor in model.graph.initializer} if model.ir_version < 4 else set()
    return [value for value in model.graph.input if value.name not in weights]


def random_inputs(model, seed):
    """Seeded inputs; each named dimension gets a size of its own, from `seed` up."""
    generator, sizes, feed = np.random.default_rng(seed), {}, {}
    for value in fed_inputs(model):
        tensor = value.type.tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        shape = []
        for dim in tensor.shape.dim:
            fixed = dim.HasField("dim_value")
            shape.append(dim.dim_value if fixed else sizes.setdefault(dim.dim_param, seed + len(sizes)))
        if dtype.kind in "biu":
            feed[value.name] = np.asarray(generator.integers(2 if dtype.kind == "b" else 4, size=shape), dtype)
        else:
            feed[value.name] = np.asarray(generator.normal(0, 2, shape), dtype)
    return feed


def run(model, feeds):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return [output for feed in feeds for output in session.run(None, feed)]


def assert_equivalent(before, after, feeds=None, tolerance=1e-4):
    """`after` is valid, has the interface of `before`, and gives its outputs."""

    def interface(model):
        return [
            [(v.name, v.type.tensor_type.elem_type) for v in side] for side in (fed_inputs(model), model.graph.output)
        ]

    assert interface(after) == interface(before)
    onnx.checker.check_model(after, full_check=True)
    feeds = feeds or [random_inputs(before, 2), random_inputs(before, 5)]
    for want, got in zip(run(before, feeds), run(after, feeds)):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind == "f":
            allowed = max(tolerance, 1e-2) if want.dtype == np.float16 else tolerance
            np.testing.assert_allclose(got, want, rtol=allowed, atol=allowed)
        else:
            np.testing.assert_array_equal(got, want)
