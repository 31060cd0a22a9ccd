"""How each command's time and memory grow when its input is ten times as large."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path

from bench.engine import job
from bench.measure import (
    LIBRARY,
    REGRAFT,
    Command,
    Table,
    milliseconds,
    own_seconds,
    peak_mb,
    quickest,
    run,
    scratch,
    wall_seconds,
)

RULES = {
    "merge_qkv": """rule merge_qkv {
      q = MatMul(x, wq: const [d, nq]); k = MatMul(x, wk: const [d, nk]); v = MatMul(x, wv: const [d, nv])
      => q, k, v = Split(MatMul(x, Concat(wq, wk, wv, axis=1)), split=[nq, nk, nv], axis=-1) }""",
    "anywhere": "rule both anywhere { a = Sin(x); b = Cos(y) => a = Tanh(x); b = Tanh(y) }",
    "target": "target most { (Sub | Div | Pow | PRelu)(_, _); (Softsign | Abs | Exp | Log | Neg | Relu | Sin)(_) }",
}


def rules(name: str, copies: int = 1) -> Path:
    path = scratch(f"{name}-{copies}.rules")
    path.write_text(f"{RULES[name]}\n" * copies)
    return path


def apply(name: str, shape: str, nodes: int) -> Command:
    model = scratch(f"{shape}-{nodes}.onnx")
    if not model.exists():
        run([sys.executable, "-m", "bench.shapes", shape, nodes, model])
    return ["apply", model, "-r", rules(name), "-o", scratch("out.onnx")]


def works(seed: int) -> dict[str, Callable[[int], Command]]:
    out = scratch("out.onnx")

    def graph(nodes: int) -> Path:
        return job(nodes, 100, seed) / "graph.onnx"

    def with_rules(nodes: int) -> Command:
        return [graph(nodes), "-r", graph(nodes).with_name("job.rgp")]

    def rewritten(nodes: int) -> Path:
        run([REGRAFT, "apply", *with_rules(nodes), "-o", scratch(f"after-{nodes}.onnx")])
        return scratch(f"after-{nodes}.onnx")

    return {
        "`merge_qkv`, three readers a value": lambda n: apply("merge_qkv", "layers", n),
        "`merge_qkv`, a tenth of the nodes read one value": lambda n: apply("merge_qkv", "fan", n),
        "An `anywhere` rule": lambda n: apply("anywhere", "chain", n),
        "`optimize`": lambda n: ["optimize", graph(n), "-o", out],
        "`match`": lambda n: ["match", *with_rules(n)],
        "`explain`": lambda n: ["explain", *with_rules(n), "--rule", "r0"],
        "`partition`": lambda n: ["partition", graph(n), "-r", rules("target"), "--target", "most", "-o", out],
        "`extract`": lambda n: ["extract", graph(n), "--inputs", "v1", "side", "--outputs", f"v{n // 8}", "-o", out],
        "`show`": lambda n: ["show", graph(n)],
        "`diff`": lambda n: ["diff", graph(n), rewritten(n)],
        "`fmt`, a rule for each 100 nodes": lambda n: ["fmt", rules("merge_qkv", n // 100)],
    }


def measure(small: Command, large: Command, timer: Callable[[Command], float], rounds: int) -> list[str]:
    seconds = quickest({"small": lambda: timer(small), "large": lambda: timer(large)}, rounds)
    growth = seconds["large"] / seconds["small"], peak_mb(large) / peak_mb(small)
    return [*map(milliseconds, seconds.values()), *(f"{factor:.1f}x" for factor in growth)]


def main(nodes: int, seed: int, rounds: int) -> None:
    columns = ["Work", f"{nodes // 10:,} nodes", f"{nodes:,} nodes", "Time", "Memory"]
    table = Table("Ten times the input", columns)
    for title, work in works(seed).items():
        table.row(title, *measure([REGRAFT, *work(nodes // 10)], [REGRAFT, *work(nodes)], wall_seconds, rounds))
    for title, call in (("`clone_model` alone", "clone"), ("Three edits at each node, alone", "edit")):
        small, large = ([LIBRARY, call, job(size, 100, seed) / "graph.onnx"] for size in (nodes // 10, nodes))
        table.row(title, *measure(small, large, own_seconds, rounds))
