"""`optimize` beside the other ONNX optimisers: time, memory and the nodes that are left."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from bench.measure import REGRAFT, Command, Table, peak_mb, quickest, ratio, run, scratch, wall_seconds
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


def peer_seconds(peer: str, model: Path) -> float:
    return run_peer(peer, model)["seconds"]


def time_beside(first_runs: Mapping[str, float], model: Path, rounds: int) -> tuple[str, dict[str, float]]:
    """The fastest peer, and its time and ours. One run is too noisy to rule out any but the far slower peers."""
    near = [peer for peer, seconds in first_runs.items() if seconds < 2 * min(first_runs.values())]
    trials = {peer: partial(peer_seconds, peer, model) for peer in near}
    seconds = quickest({"ours": lambda: wall_seconds(optimize(model)), **trials}, rounds)
    fastest = min(near, key=seconds.__getitem__)
    return fastest, {"ours": seconds["ours"], "theirs": seconds[fastest]}


def main(models: Sequence[Path], peers: Sequence[str], rounds: int) -> None:
    columns = ["Model", "Fastest peer", "regraft", "Peer", "Ratio", "Peak MB", "Peer's MB"]
    table = Table("`optimize`, whole process, beside the peer without its imports", columns)
    times, fewest = {}, {}
    for model in models:
        results = try_peers(model, peers)
        fewest[model] = min((int(figures["nodes"]), peer) for peer, figures in results.items())
        fastest, seconds = time_beside({peer: figures["seconds"] for peer, figures in results.items()}, model, rounds)
        times[model.stem] = seconds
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
