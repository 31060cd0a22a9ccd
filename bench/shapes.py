"""Write a model of a shape that makes matchers quadratic. Usage: shapes.py {layers,fan,chain} NODES OUT.onnx"""

from __future__ import annotations

import sys

import numpy as np
import onnx
from onnx import helper, numpy_helper


def matmuls(count: int, readers: int) -> list[onnx.NodeProto]:
    """Layers in which `readers` MatMuls read one value, and their Sum is the next."""
    nodes = []
    for layer in range(count // (readers + 1)):
        products = [f"p{layer}_{i}" for i in range(readers)]
        nodes += [helper.make_node("MatMul", [f"v{layer}", f"w{name}"], [name]) for name in products]
        nodes.append(helper.make_node("Sum", products, [f"v{layer + 1}"]))
    return nodes


def chain(count: int) -> list[onnx.NodeProto]:
    """Every Sin comes before every Cos, so the two ends of a pair are far apart."""
    return [helper.make_node("Sin" if 2 * i < count else "Cos", [f"v{i}"], [f"v{i + 1}"]) for i in range(count)]


def main(shape: str, size: str, target: str) -> None:
    count = int(size)
    nodes = chain(count) if shape == "chain" else matmuls(count, 3 if shape == "layers" else count // 10)
    names = (node.input[1] for node in nodes if node.op_type == "MatMul")
    weights = [numpy_helper.from_array(np.full((2, 2), i, np.float32), name) for i, name in enumerate(names)]
    ends = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["N", 2])] for name in ("v0", nodes[-1].output[0])
    ]
    graph = helper.make_graph(nodes, shape, ends[0], ends[1], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10), target)


if __name__ == "__main__":
    main(*sys.argv[1:])
