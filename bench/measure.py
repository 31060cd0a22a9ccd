"""Time processes, and print tables."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tools.toolchain import ROOT

REGRAFT = ROOT / "build" / "bin" / "regraft"
LIBRARY = REGRAFT.with_name("regraft_bench")  # Prints the seconds of its own work.
WORK = ROOT / "build" / "bench"

Command = Sequence[object]


def run(command: Command) -> subprocess.CompletedProcess[str]:
    result = subprocess.run([str(part) for part in command], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result


def wall_seconds(command: Command) -> float:
    """An earlier output is removed first: freeing it is the file system's time."""
    for option, target in zip(command, command[1:]):
        if option == "-o" and isinstance(target, Path):
            target.unlink(missing_ok=True)
    start = time.perf_counter()
    run(command)
    return time.perf_counter() - start


def own_seconds(command: Command) -> float:
    """For a program that times itself."""
    return float(run(command).stdout)


def peak_mb(command: Command) -> float:
    """The peak resident memory, mapped files included. It is never below the parent's, so a bare Python is that."""
    starter = "import os, sys; print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2].ru_maxrss)"
    return int(run([sys.executable, "-IS", "-c", starter, *command]).stdout.split()[-1]) / 1024


def quickest(trials: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Run the trials in turn, so that a slow spell hits them all alike. The machine's noise only ever adds time."""
    samples = [{name: trial() for name, trial in trials.items()} for _ in range(rounds)]
    return {name: min(sample[name] for sample in samples) for name in trials}


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.1f} ms" if seconds < 0.1 else f"{seconds * 1000:,.0f} ms"


@dataclass
class Table:
    """Prints itself in Markdown, a row at a time."""

    title: str
    columns: Sequence[str]

    def __post_init__(self) -> None:
        print(f"\n### {self.title}\n")
        self.row(*self.columns)
        self.row(*["---"] * len(self.columns))

    def row(self, *cells: object) -> None:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def ratio(ours: float, theirs: float) -> list[str]:
    return [milliseconds(ours), milliseconds(theirs), f"{theirs / ours:.1f}x"]


def scratch(name: str) -> Path:
    WORK.mkdir(parents=True, exist_ok=True)
    return WORK / name
