"""What the tests of `regraft optimize` share."""

import json
import tempfile
from pathlib import Path

import onnx
from helpers import assert_equivalent, operators, parse, regraft


def optimize(model, *flags):
    """The optimised model and what fired. A second run must give the same bytes."""
    with tempfile.TemporaryDirectory() as folder:
        source, first, second, report = (Path(folder) / name for name in ("a.onnx", "b.onnx", "c.onnx", "r.json"))
        onnx.save(model, source)
        regraft("optimize", source, "-o", first, "--report", report, *flags)
        again = regraft("optimize", first, "-o", second, *(flag for flag in flags if not flag.startswith("--dim=")))
        assert first.read_bytes() == second.read_bytes(), again.stdout
        return onnx.load(first), json.loads(report.read_text())["rules"]


def refusal(model, *flags, code=1):
    """The message with which the command refuses, and writes nothing."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder) / "a.onnx", Path(folder) / "b.onnx"
        onnx.save(model, source)
        message = regraft("optimize", source, "-o", target, *flags, code=code).stderr
        assert not target.exists()
        return message


def check(graph, remaining, *flags, opset=18, domains="", feeds=None):
    """Optimise a model in text. It must give the same results, with just the operators `remaining`."""
    before = parse(graph, opset, domains)
    after, _ = optimize(before, *flags)
    assert_equivalent(before, after, feeds)
    assert sorted(operators(after).elements()) == sorted(remaining.split()), onnx.printer.to_text(after)
    return after


def only_passes():
    """The flag that leaves out the standard rules, so that a test sees what the passes do alone."""
    lines = regraft("optimize", "--list").stdout.splitlines()
    return "--skip=" + ",".join(line for line in lines if line[:1].strip() and line != "passes")
