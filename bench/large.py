"""Models of gigabytes beside `cp`: the time, and the memory that is not a mapped file."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from bench.measure import REGRAFT, Command, Table, milliseconds, quickest, run, scratch, wall_seconds

NEGATE = "rule negate once { MatMul(x, w: const) => Neg(MatMul(x, -w)) }"


def anonymous_mb(command: Command) -> float:
    """The most that was seen, looking every millisecond."""
    most = 0
    with subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL) as process:
        status = Path(f"/proc/{process.pid}/status")
        while found := re.search(r"RssAnon:\s*(\d+)", status.read_text()):
            most = max(most, int(found[1]))
            time.sleep(0.001)
    return most / 1024


def beside_copying(source: Path, work: Command, rounds: int) -> list[str]:
    target = scratch("large-out")

    def afresh(command: Command) -> Command:
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir()
        return command

    ours = [REGRAFT, *work, source / "model.onnx", "-o", target / "model.onnx"]
    copy = ["cp", *source.iterdir(), target]
    seconds = quickest({"ours": lambda: wall_seconds(afresh(ours)), "cp": lambda: wall_seconds(afresh(copy))}, rounds)
    memory = anonymous_mb(afresh(ours))
    shutil.rmtree(target)
    return [*map(milliseconds, seconds.values()), f"{seconds['ours'] / seconds['cp']:.2f}", f"{memory:.0f} MB"]


def main(rounds: int) -> None:
    rules = scratch("negate.rules")
    rules.write_text(NEGATE)
    table = Table("Large models", ["Model", "Work", "regraft", "`cp`", "Share", "Anonymous memory"])
    for title, gibibytes in (("1 GiB, one file", 1), ("8 GiB, external data", 8)):
        folder = scratch("large")
        run([sys.executable, "-m", "bench.weights", gibibytes, folder])
        table.row(title, "`optimize`, no weight changed", *beside_copying(folder, ["optimize"], rounds))
        if gibibytes == 1:
            table.row(title, "`apply`, every weight negated", *beside_copying(folder, ["apply", "-r", rules], rounds))
        shutil.rmtree(folder)
