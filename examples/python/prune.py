"""Drop the branches of a model whose weights are all but zero, with a test that is written in NumPy."""

from typing import Any

import numpy as np
import onnx.parser
import regraft
from numpy.typing import NDArray

RULES = """
extern is_negligible(w)

rule drop_branch approximate { Add(x, MatMul(x, w: const [d, d])) where is_negligible(w) => x }
"""


def is_negligible(weights: NDArray[Any]) -> bool:
    return bool(np.abs(weights).max() < 1e-8)


model = onnx.parser.parse_model("""
    <ir_version: 10, opset_import: ["": 18]>
    adapters (float[N,2] x) => (float[N,2] y)
      <float[2,2] unused = {0, 1e-9, 0, 0}, float[2,2] trained = {1, 2, 3, 4}> {
      a = MatMul(x, unused)
      b = Add(x, a)
      c = MatMul(b, trained)
      y = Add(b, c)
    }""")

rules = regraft.compile(RULES, externs={"is_negligible": is_negligible})
for match in regraft.match(model, rules):
    print(match.rule, match.nodes)

pruned = regraft.apply(model, rules)
print(regraft.load(model).diff(regraft.load(pruned), rules))
print("the outputs", "agree" if regraft.compare(model, pruned, runs=0) else "differ")
