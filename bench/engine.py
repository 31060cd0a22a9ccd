"""The engine and the rule compiler beside MLIR's PDL, on the job of engine_workload.py."""

from __future__ import annotations

import json
import re
import shutil
import sys
from pathlib import Path

from bench.measure import REGRAFT, Command, Table, milliseconds, peak_mb, quickest, ratio, run, scratch, wall_seconds

MLIR = "mlir-opt-19"
NODES = 100_000


def job(nodes: int, rules: int, seed: int) -> Path:
    folder = scratch(f"job-{nodes}-{rules}-{seed}")
    if not (folder / "job.json").exists():
        run([sys.executable, "-m", "bench.engine_workload", folder, "--nodes", nodes, "--rules", rules, "--seed", seed])
    run([REGRAFT, "compile", folder / "job.rules", "-o", folder / "job.rgp"])
    return folder


def apply(folder: Path, rules: str = "job.rules") -> Command:
    files = ["-o", folder / "out.onnx", "--report", folder / "report.json"]
    return [REGRAFT, "apply", folder / "graph.onnx", "-r", folder / rules, *files]


def rewrite_seconds(folder: Path) -> float:
    run(apply(folder, "job.rgp"))
    report, expected = (json.loads((folder / name).read_text()) for name in ("report.json", "job.json"))
    for figure in ("rewrites", "nodes_after"):
        if report[figure] != expected[figure]:
            raise RuntimeError(f"{folder}: {figure} is {report[figure]}, not {expected[figure]}")
    return float(report["seconds"]["rewrite"])


def mlir(folder: Path) -> Command:
    options = "--allow-unregistered-dialect --test-pdl-bytecode-pass --verify-each=false --mlir-disable-threading"
    return [MLIR, folder / "job.mlir", *options.split(), "--mlir-timing", "-o", "/dev/null"]


def pass_seconds(folder: Path) -> float:
    found = re.search(r"([\d.]+) \(.*TestPDLByteCodePass", run(mlir(folder)).stderr)
    if found is None:
        raise RuntimeError(f"{MLIR} did not report the time of its pass")
    return float(found[1])


def beside_mlir(rules: int, seed: int, rounds: int) -> dict[str, float]:
    big, tiny = job(NODES, rules, seed), job(4, rules, seed)
    seconds = quickest(
        {
            "rewrite": lambda: rewrite_seconds(big),
            "pass": lambda: pass_seconds(big),
            "patterns": lambda: pass_seconds(tiny),
            "process": lambda: wall_seconds(apply(big)),
            "mlir process": lambda: wall_seconds(mlir(big)),
            "compile": lambda: wall_seconds([REGRAFT, "compile", tiny / "job.rules", "-o", tiny / "job.rgp"]),
            "with plugin": lambda: wall_seconds(apply(tiny, "job.rgp")),
        },
        rounds,
    )
    return seconds | {"pass": seconds["pass"] - seconds["patterns"]}


def main(seed: int, rounds: int) -> None:
    if shutil.which(MLIR) is None:
        sys.exit(f"the engine's peer is {MLIR}: install Debian's package mlir-19-tools")
    results = {rules: beside_mlir(rules, seed, rounds) for rules in (10, 100, 1000)}
    columns = ["Rules", "`seconds.rewrite`", "MLIR's pass", "Ratio", "Process, from rule text", "`mlir-opt`", "Ratio"]
    table = Table(f"Rewriting {NODES:,} nodes", columns)
    for rules, s in results.items():
        table.row(f"{rules:,}", *ratio(s["rewrite"], s["pass"]), *ratio(s["process"], s["mlir process"]))

    most = results[1000]
    table = Table("1,000 rules", ["Work", "regraft", "MLIR compiling its patterns", "Ratio"])
    table.row("`compile`, whole process", *ratio(most["compile"], most["patterns"]))
    table.row("Loading the plugin", *ratio(most["with plugin"] - results[10]["with plugin"], most["patterns"]))

    small, large = job(NODES, 100, seed), job(10 * NODES, 100, seed)
    seconds = quickest({"small": lambda: rewrite_seconds(small), "large": lambda: rewrite_seconds(large)}, rounds)
    table = Table("Ten times the nodes, with 100 rules", ["Nodes", "`seconds.rewrite`", "Growth", "Peak memory"])
    for nodes, name, folder in ((NODES, "small", small), (10 * NODES, "large", large)):
        growth = f"{seconds[name] / seconds['small']:.1f}x"
        table.row(f"{nodes:,}", milliseconds(seconds[name]), growth, f"{peak_mb(apply(folder)):.0f} MB")
