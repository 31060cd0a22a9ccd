"""Time regraft beside its peers, and print the tables of docs/performance.md."""

import argparse
import subprocess
import sys
from pathlib import Path

from bench import engine, interfaces, large, optimize, provide, scaling
from bench.measure import REGRAFT

PARTS = ["engine", "scaling", "optimize", "interfaces", "latency", "large", "partition"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--models", type=Path, nargs="+", help="in place of the corpus, which is exported once")
    parser.add_argument("--peers", nargs="+", default=optimize.PEERS, choices=optimize.PEERS)
    parser.add_argument("--nodes", type=int, default=100_000, help="the larger size for `scaling`")
    parser.add_argument("--rounds", type=int, default=5, help="each figure is the quickest of this many")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    parts = arguments.parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")

    if "engine" in parts:
        engine.main(arguments.seed, arguments.rounds)
    if "scaling" in parts:
        scaling.main(arguments.nodes, arguments.seed, arguments.rounds)
    if {"optimize", "interfaces", "latency"} & set(parts):
        models = arguments.models or sorted(provide.corpus().glob("*.onnx"))
    if "optimize" in parts:
        optimize.main(models, arguments.peers, arguments.rounds)
    if "interfaces" in parts:
        interfaces.main(models, arguments.seed, arguments.rounds)
    if "latency" in parts:  # In a process of its own, since the peers report a peak that is never below their parent's.
        subprocess.run([sys.executable, "-m", "bench.latency", str(arguments.rounds), *models], check=True)
    if "large" in parts:
        large.main(arguments.rounds)
    if "partition" in parts:
        print("\n### Partitioning\n", flush=True)
        subprocess.run([provide.exporter_python(), provide.HERE / "partition.py", REGRAFT], check=True)


if __name__ == "__main__":
    main()
