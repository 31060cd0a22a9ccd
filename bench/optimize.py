"""`optimize` beside the other ONNX optimisers: time, memory and the nodes that are left."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

from bench.measure import REGRAFT, Command, Table, medians, peak_mb, ratio, run, scratch, wall_seconds
from bench.provide import HERE, peers_python

PEERS = ["ort-basic", "onnxsim", "onnxoptimizer", "onnxslim", "onnxscript"]


def optimize(model: Path, *options: str) -> Command:
    return [REGRAFT, "optimize", model, "-o", scratch("ours.onnx"), *options]


def run_peer(peer: str, model: Path) -> dict[str, float]:
    scratch("theirs.onnx").unlink(missing_ok=True)
    printed = run([peers_python(), HERE / "run_peer.py", peer, model, scratch("theirs.onnx")]).stdout
    figures: dict[str, float] = json.loads(printed.splitlines()[-1])
    return figures


def judge(model: Path, result: str) -> tuple[int, int] | None:
    """The nodes before and after, or nothing if the result is wrong."""
    command = [sys.executable, str(HERE / "judge.py"), str(model), str(scratch(result))]
    found = re.match(r"ok: (\d+) -> (\d+)", subprocess.run(command, capture_output=True, text=True, check=False).stdout)
    return (int(found[1]), int(found[2])) if found else None


def our_nodes(model: Path, *options: str) -> tuple[int, int]:
    run(optimize(model, *options))
    counts = judge(model, "ours.onnx")
    if counts is None:
        raise RuntimeError(f"regraft's result for {model} {' '.join(options)} is wrong")
    return counts


def try_peers(model: Path, peers: Sequence[str]) -> dict[str, dict[str, float]]:
    """One run of each peer; those that crash or give a wrong model are left out."""
    results = {}
    for peer in peers:
        try:
            figures = run_peer(peer, model)
        except RuntimeError:
            continue
        if counts := judge(model, "theirs.onnx"):
            results[peer] = figures | {"nodes": counts[1]}
    return results


def time_beside(peer: str, model: Path, rounds: int) -> dict[str, float]:
    trials = {"ours": lambda: wall_seconds(optimize(model)), "theirs": lambda: run_peer(peer, model)["seconds"]}
    return medians(trials, rounds)


def main(models: Sequence[Path], peers: Sequence[str], rounds: int) -> None:
    columns = ["Model", "Fastest peer", "regraft", "Peer", "Ratio", "Peak MB", "Peer's MB"]
    table = Table("`optimize`, whole process, beside the peer without its imports", columns)
    times, fewest = {}, {}
    for model in models:
        results = try_peers(model, peers)
        fewest[model] = min((int(figures["nodes"]), peer) for peer, figures in results.items())
        fastest = min((figures["seconds"], peer) for peer, figures in results.items())[1]
        times[model.stem] = seconds = time_beside(fastest, model, rounds)
        memory = [f"{peak_mb(optimize(model)):.0f}", results[fastest]["peak_rss_mb"]]
        table.row(model.stem, fastest, *ratio(seconds["ours"], seconds["theirs"]), *memory)
    table.row(
        "Geometric mean", "", "", "", f"{geometric_mean(s['theirs'] / s['ours'] for s in times.values()):.1f}x", "", ""
    )
    scratch("times.json").write_text(json.dumps(times))
    run([peers_python(), HERE / "chart.py", scratch("times.json"), scratch("speed.svg")])

    table = Table("Nodes", ["Model", "Before", "Best peer", "regraft", "Share", "With `--opset 23`", "Share"])
    shares = []
    for model, (best, peer) in fewest.items():
        (before, kept), (_, fused) = our_nodes(model), our_nodes(model, "--opset", "23")
        shares.append((kept / best, fused / best))
        table.row(model.stem, before, f"{best} ({peer})", kept, f"{kept / best:.2f}", fused, f"{fused / best:.2f}")
    kept_share, fused_share = (f"{geometric_mean(column):.2f}" for column in zip(*shares))
    table.row("Geometric mean", "", "", "", kept_share, "", fused_share)
