"""What `optimize` does to a model's latency and load time in ONNX Runtime. Usage: latency.py ROUNDS MODEL..."""

from __future__ import annotations

import sys
import timeit
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime as ort

from bench.measure import REGRAFT, Table, milliseconds, quickest, run, scratch


def cells(works: Mapping[str, Callable[[], object]], repeats: int, rounds: int) -> list[str]:
    """The first one's time, and those of the others as shares of it."""

    def turn(work: Callable[[], object]) -> float:
        return min(timeit.repeat(work, number=1, repeat=repeats))

    original, *others = quickest({name: partial(turn, work) for name, work in works.items()}, rounds).values()
    return [milliseconds(original), *(f"{seconds / original:.2f}" for seconds in others)]


def main(rounds: str, *models: str) -> None:
    options = ort.SessionOptions()
    options.log_severity_level = 3
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Or an idle session slows the next.
    columns = ["Model", "Latency before", "Share after", "With `--opset 23`", "Load time before", "Share after"]
    table = Table("The results in ONNX Runtime", [*columns, "With `--opset 23`"])
    for model in map(Path, models):
        files = {"original": model, "kept": scratch("kept.onnx"), "fused": scratch("fused.onnx")}
        run([REGRAFT, "optimize", model, "-o", files["kept"]])
        run([REGRAFT, "optimize", model, "-o", files["fused"], "--opset", "23"])
        feed = dict(np.load(model.with_suffix(".inputs.npz")))
        loads = {name: partial(ort.InferenceSession, path, options) for name, path in files.items()}
        inferences = {name: partial(load().run, None, feed) for name, load in loads.items()}
        table.row(model.stem, *cells(inferences, 8, int(rounds)), *cells(loads, 1, int(rounds)))


if __name__ == "__main__":
    main(*sys.argv[1:])
