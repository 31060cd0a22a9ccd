"""Write FOLDER/model.onnx, a chain of MatMuls with weights of 16 MiB each. Usage: weights.py GIBIBYTES FOLDER"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import external_data_helper, helper, numpy_helper

WIDTH = 2048
LAYERS_IN_A_GIBIBYTE = 64


def main(size: str, folder: str) -> None:
    Path(folder).mkdir(exist_ok=True)
    layers = int(size) * LAYERS_IN_A_GIBIBYTE
    noise = np.random.default_rng(0).standard_normal((WIDTH, WIDTH), np.float32)
    nodes, weights = [], []
    for i in range(layers):
        nodes += [
            helper.make_node("MatMul", [f"v{i}", f"w{i}"], [f"p{i}"]),
            helper.make_node("Relu", [f"p{i}"], [f"v{i + 1}"]),
        ]
        weight = numpy_helper.from_array(noise / (40 + i), f"w{i}")
        if layers > LAYERS_IN_A_GIBIBYTE:
            external_data_helper.set_external_data(weight, "weights.data")
            external_data_helper.save_external_data(weight, folder)
            weight.ClearField("raw_data")
            weight = onnx.TensorProto.FromString(weight.SerializeToString())  # A cleared field keeps its memory.
        weights.append(weight)
    first, last = (helper.make_tensor_value_info(f"v{i}", onnx.TensorProto.FLOAT, [1, WIDTH]) for i in (0, layers))
    graph = helper.make_graph(nodes, "large", [first], [last], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
    onnx.save(model, Path(folder) / "model.onnx")


if __name__ == "__main__":
    main(*sys.argv[1:])
