import json

import onnx
import pytest
from helpers import load, regraft


@pytest.fixture
def files(tmp_path):
    """Write a model and rule text, and return the arguments that name them."""

    def write(model, rules):
        onnx.save(model, tmp_path / "in.onnx")
        (tmp_path / "test.rules").write_text(rules)
        return [tmp_path / "in.onnx", "-r", tmp_path / "test.rules"]

    return write


@pytest.fixture
def apply(tmp_path, files):
    """Apply rule text to a model. Returns the new model and how often each rule fired."""

    def run(model, rules, *options):
        report = tmp_path / "report.json"
        regraft("apply", *files(model, rules), "-o", tmp_path / "out.onnx", "--report", report, *options)
        return load(tmp_path / "out.onnx"), json.loads(report.read_text())["rules"]

    return run
