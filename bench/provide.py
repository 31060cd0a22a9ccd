"""Install the peers and export the corpus, each on first use."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from bench.measure import scratch
from tools import toolchain

HERE = Path(__file__).parent


def peers_python() -> Path:
    prefix = toolchain.PREFIX / "peers"
    if not prefix.exists():
        subprocess.run([toolchain.PYTHON, "-m", "venv", prefix], check=True)
    toolchain.install_pypi(HERE / "peers.txt", prefix)
    return prefix / "bin" / "python"


def exporter_python() -> Path:
    """A Python with PyTorch."""
    prefix = toolchain.PREFIX / "exporter"
    toolchain.install_conda(HERE / "exporter.txt", prefix)
    return prefix / "bin" / "python"


def corpus() -> Path:
    folder = scratch("corpus")
    subprocess.run([exporter_python(), HERE / "make_corpus.py", folder], check=True, stdout=sys.stderr)
    return folder
