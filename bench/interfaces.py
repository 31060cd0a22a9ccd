"""The same work through the command line, C++ and Python, and the cost of starting at all."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bench.engine import apply, job
from bench.measure import LIBRARY, Command, Table, milliseconds, own_seconds, quickest, ratio, scratch, wall_seconds
from bench.optimize import optimize, run_peer
from tools.toolchain import ROOT

# Each runs in a new process, after its imports and with the ModelProto `model` at hand.
STATEMENTS = {
    "file": "regraft.optimize(source, output=target)",
    "proto": "regraft.optimize(model)",
    "serialise": "onnx.ModelProto.FromString(model.SerializeToString())",
}


def writing_seconds(program: Command, model: Path) -> float:
    scratch("ours.onnx").unlink(missing_ok=True)
    return own_seconds([*program, model, scratch("ours.onnx")])


def python_seconds(statement: str, model: Path) -> float:
    program = f"""import sys, time, onnx, regraft
source, target = sys.argv[1:]
model = onnx.load(source)
start = time.perf_counter()
{statement}
print(time.perf_counter() - start)"""
    return writing_seconds([sys.executable, "-c", program], model)


def through_each(model: Path, rounds: int) -> dict[str, float]:
    trials = {
        "command": lambda: wall_seconds(optimize(model)),
        "C++": lambda: writing_seconds([LIBRARY, "optimize"], model),
    }
    for name, statement in STATEMENTS.items():
        trials[name] = partial(python_seconds, statement, model)
    return quickest(trials, rounds)


def main(models: Sequence[Path], seed: int, rounds: int) -> None:
    small = job(12, 10, seed)
    trials = {
        "ours": lambda: wall_seconds(apply(small, "job.rgp")),
        "theirs": lambda: run_peer("ort-basic", small / "graph.onnx")["seconds"],
    }
    seconds = quickest(trials, rounds)
    table = Table(
        "A model of 12 nodes", ["`apply` with a plugin, whole process", "ort-basic, without imports", "Ratio"]
    )
    table.row(*ratio(seconds["ours"], seconds["theirs"]))

    os.environ["PYTHONPATH"] = str(ROOT / "build" / "python")
    columns = ["Model", "Command", "C++", "Python, file to file", "Python, ModelProto", "Serialising and parsing alone"]
    table = Table("`optimize` through each interface", columns)
    for model in models:
        table.row(model.stem, *map(milliseconds, through_each(model, rounds).values()))
