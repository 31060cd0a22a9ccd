"""The commands of ./dev. Each installs what it lacks, so any of them works in a new clone."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from tools import toolchain
from tools.sanitizers import fuzz, sanitize
from tools.toolchain import PYTHON, ROOT

BUILD = ROOT / "build"
CORES = str(len(os.sched_getaffinity(0)))


def call(*command: str | Path, quiet: bool = False) -> None:
    """Run a tool in the checkout. A quiet one leaves standard output to the program that follows it."""
    subprocess.run(command, check=True, cwd=ROOT, env=toolchain.environment(), stdout=sys.stderr if quiet else None)


def install_python_tools() -> None:
    toolchain.install_pypi(ROOT / "tools" / "requirements.txt")


def build(targets: list[str]) -> None:
    """Leave an optimised build/bin/regraft, or build the named CMake targets."""
    toolchain.install()
    if not (BUILD / "build.ninja").exists():
        call("cmake", "-B", BUILD, "-DCMAKE_LINKER_TYPE=MOLD", "-DREGRAFT_DEVELOPER=ON", quiet=True)
    call("ninja", "-C", BUILD, "-j", CORES, *(targets or ["regraft_cli"]), quiet=True)


def run(arguments: list[str]) -> None:
    """Build if needed, then run `regraft ARGS...`."""
    build([])
    os.execv(BUILD / "bin" / "regraft", ["regraft", *arguments])


def test(arguments: list[str]) -> None:
    """Run every test. With arguments, run only pytest and pass them on."""
    build(["all"])
    install_python_tools()
    toolchain.install_conda(ROOT / "tools" / "testing.txt", toolchain.TESTING)
    if not arguments:
        call(BUILD / "bin" / "regraft_tests")
    call(PYTHON, "-m", "pytest", *(arguments or ["-n", CORES]))


def lint(files: list[str]) -> None:
    """Check format, lint and types, of everything or of the named files. --fix reformats first."""
    build(["generated"])
    install_python_tools()
    call(PYTHON, "-m", "tools.lint", *files)


def bench(arguments: list[str]) -> None:
    """Time regraft beside its peers. See `./dev bench --help`."""
    build(["regraft_cli", "regraft_python", "regraft_bench"])
    install_python_tools()
    call(PYTHON, "-m", "bench", *arguments)


def wheel(arguments: list[str]) -> None:
    """Leave in dist/ a self-contained wheel for the Python that runs ./dev. Arguments go to `pip wheel`."""
    toolchain.install()
    # As deep as build/ and with its flags, so that ccache serves whatever either has compiled.
    settings = ["--config-settings=build-dir=build-wheel", "--config-settings=cmake.define.REGRAFT_DEVELOPER=ON"]
    call(sys.executable, "-m", "pip", "wheel", "--verbose", "--no-deps", "--wheel-dir=dist", *settings, *arguments, ".")


COMMANDS: dict[str, Callable[[list[str]], None]] = {
    command.__name__: command for command in (run, build, test, lint, bench, wheel, sanitize, fuzz)
}


def main() -> int:
    name, *arguments = sys.argv[1:] or [""]
    if name not in COMMANDS:
        asked = name in ("-h", "--help")
        rows = "".join(f"\n  {key:8} {command.__doc__}" for key, command in COMMANDS.items())
        print(f"usage: ./dev COMMAND [ARGS...]\n{rows}", file=sys.stdout if asked else sys.stderr)
        return 0 if asked else 2
    try:
        COMMANDS[name](arguments)
    except subprocess.CalledProcessError as failure:
        toolchain.say(f"{Path(failure.cmd[0]).name} failed with exit code {failure.returncode}")
        return 1
    return 0
