"""Time `regraft partition` beside torch.fx's CapabilityBasedPartitioner, on the same seeded graphs.

Run it with a Python that has torch and onnx:  python bench/partition.py build/bin/regraft
"""

from __future__ import annotations

import argparse
import operator
import random
import resource
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import onnx
import torch
from torch.fx.passes.infra.partitioner import CapabilityBasedPartitioner
from torch.fx.passes.operator_support import OperatorSupportBase

# For each node: whether it is supported, and the two values that it reads. Value 0 is the input; node i makes i + 1.
Graph = list[tuple[bool, int, int]]

UNSUPPORTED_SHARE = 0.05
REACH = 16


def make_graph(size: int) -> Graph:
    """Each node reads two of the values just before it, and the oldest of those that nothing has read yet first."""
    generator = random.Random(size)
    graph: Graph = []
    unread: list[int] = [0]
    for node in range(size):
        window = range(max(0, node + 1 - REACH), node + 1)
        first = unread[0] if unread[0] <= window[0] else generator.choice(window)
        second = generator.choice(window)
        graph.append((generator.random() >= UNSUPPORTED_SHARE, first, second))
        unread = [value for value in unread if value not in (first, second)] + [node + 1]
    return graph


def results(graph: Graph) -> list[int]:
    return sorted(set(range(1, len(graph) + 1)) - {value for _, *values in graph for value in values})


def run_regraft(binary: Path, graph: Graph, folder: Path) -> tuple[int, float, float]:
    """The partitions, and the least CPU seconds of three commands that list them, and of three that write them."""

    def port(value: int) -> onnx.ValueInfoProto:
        return onnx.helper.make_tensor_value_info(f"v{value}", onnx.TensorProto.FLOAT, [4])

    nodes = [
        onnx.helper.make_node("Add" if supported else "Sub", [f"v{first}", f"v{second}"], [f"v{node + 1}"])
        for node, (supported, first, second) in enumerate(graph)
    ]
    body = onnx.helper.make_graph(nodes, "g", [port(0)], [port(value) for value in results(graph)])
    onnx.save(onnx.helper.make_model(body, opset_imports=[onnx.helper.make_opsetid("", 18)]), folder / "in.onnx")
    (folder / "t.rules").write_text("target adder { Add(_, _) }")
    command = [
        str(binary.resolve()),
        "partition",
        "in.onnx",
        "-r",
        "t.rules",
        "--target",
        "adder",
        "--allow-single-node",
    ]

    def seconds(*options: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([*command, *options], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    listing, writing = (min(seconds(*options) for _ in range(3)) for options in ([], ["-o", "out.onnx"]))
    return len(onnx.load(folder / "out.onnx").functions), listing, writing


class OnlyAdd(OperatorSupportBase):
    def is_node_supported(self, submodules: Mapping[str, torch.nn.Module], node: torch.fx.Node) -> bool:
        return node.target is operator.add


def give_up(*_: object) -> None:
    raise TimeoutError


def run_torch(graph: Graph, limit: int) -> str:
    """The partitions, and the CPU time to propose them, as two cells."""
    fx = torch.fx.Graph()
    values = [fx.placeholder("x")]
    for supported, first, second in graph:
        values.append(fx.call_function(operator.add if supported else operator.sub, (values[first], values[second])))
    fx.output(tuple(values[value] for value in results(graph)))
    module = torch.fx.GraphModule(torch.nn.Module(), fx)
    start = time.process_time()
    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, limit)
    try:
        found = CapabilityBasedPartitioner(module, OnlyAdd(), allows_single_node_partition=True).propose_partitions()
    except TimeoutError:
        return f" | over {limit * 1000:,}"
    signal.setitimer(signal.ITIMER_PROF, 0)
    return f"{len(found):,} | {(time.process_time() - start) * 1000:,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("regraft", type=Path, help="the regraft binary")
    parser.add_argument("--sizes", type=int, nargs="+", default=[500, 1000, 2000, 10_000, 40_000, 160_000])
    parser.add_argument("--torch-up-to", type=int, default=40_000, help="the largest size to try it on")
    parser.add_argument("--limit", type=int, default=30, help="its seconds for one size; its memory grows with them")
    arguments = parser.parse_args()
    print("| Nodes | Partitions | Listing them, ms | Writing them, ms | torch.fx: partitions | Proposing them, ms |")
    print("| ---: " * 6 + "|")
    for size in arguments.sizes:
        graph = make_graph(size)
        with tempfile.TemporaryDirectory() as folder:
            count, listing, writing = run_regraft(arguments.regraft, graph, Path(folder))
        peer = run_torch(graph, arguments.limit) if size <= arguments.torch_up_to else " | "
        print(f"| {size:,} | {count:,} | {listing * 1e3:.1f} | {writing * 1e3:.1f} | {peer} |", flush=True)


if __name__ == "__main__":
    main()
