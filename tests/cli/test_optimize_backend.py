"""The onnx package's own test models give the same outputs after `optimize`.

A seeded sample runs by default; REGRAFT_ALL_BACKEND_TESTS=1 runs them all.
"""

import os
import random
from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import run
from optimizing import optimize

MODELS = sorted((Path(onnx.__file__).parent / "backend" / "test" / "data").glob("*/*/model.onnx"))
SAMPLE = MODELS if os.environ.get("REGRAFT_ALL_BACKEND_TESTS") else random.Random(0).sample(MODELS, 60)


def fed_inputs(model):
    defaults = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in defaults]


def read(path, value):
    kind = value.type.WhichOneof("value")
    proto, convert = {
        "tensor_type": (onnx.TensorProto, onnx.numpy_helper.to_array),
        "sequence_type": (onnx.SequenceProto, onnx.numpy_helper.to_list),
        "optional_type": (onnx.OptionalProto, onnx.numpy_helper.to_optional),
    }[kind]
    return convert(proto.FromString(path.read_bytes()))


def assert_close(got, want):
    if isinstance(want, list):
        assert len(got) == len(want)
        for pair in zip(got, want):
            assert_close(*pair)
    elif want is not None and want.dtype.kind == "f":
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        np.testing.assert_allclose(got, want, rtol=1e-2 if want.dtype == np.float16 else 1e-3, atol=1e-5)
    else:
        np.testing.assert_array_equal(got, want, strict=True)


def with_constant_inputs(model, data):
    """Each tensor among the inputs becomes an initializer."""
    result = onnx.ModelProto.FromString(model.SerializeToString())
    for i, value in enumerate(fed_inputs(model)):
        if value.type.HasField("tensor_type"):
            result.graph.initializer.append(onnx.load_tensor(data / f"input_{i}.pb"))
            result.graph.initializer[-1].name = value.name
            if model.ir_version >= 4:
                result.graph.input.remove(value)
    return result


@pytest.mark.parametrize("path", SAMPLE, ids=lambda path: path.parent.name)
def test_outputs_are_as_expected(path):
    model, data = onnx.load(path), path.parent / "test_data_set_0"
    feed = {value.name: read(data / f"input_{i}.pb", value) for i, value in enumerate(fed_inputs(model))}
    expected = [read(data / f"output_{i}.pb", value) for i, value in enumerate(model.graph.output)]
    variants = [(before, optimize(before)[0]) for before in (model, with_constant_inputs(model, data))]
    try:
        assert_close(run(model, [feed]), expected)
    except Exception:
        pytest.skip("ONNX Runtime does not pass the original")
    for before, after in variants:
        assert_close(run(after, [{value.name: feed[value.name] for value in fed_inputs(before)}]), expected)
