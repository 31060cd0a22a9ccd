"""Builds with Clang's sanitizers, and the tests and fuzzers that run under them."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import toolchain
from tools.toolchain import PREFIX, PYTHON, ROOT

CLANG = PREFIX / "clang"
SANITIZERS = {"address": "address,undefined,fuzzer-no-link", "thread": "thread"}
FUZZERS = ["rules", "plugin", "model"]
# These need the release build, or Graphviz and a browser.
NOT_SANITIZED = "not test_install and not test_view"


def call(*command: str | Path, **variables: str) -> None:
    settings = {
        "ASAN_SYMBOLIZER_PATH": str(CLANG / "bin" / "llvm-symbolizer"),
        "LSAN_OPTIONS": f"print_suppressions=0:suppressions='{ROOT / 'tools' / 'leaks.txt'}'",
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }
    subprocess.run(command, check=True, cwd=ROOT, env={**toolchain.environment(), **settings, **variables})


def build(kind: str, *targets: str) -> Path:
    toolchain.install()
    toolchain.install_conda(ROOT / "tools" / "clang.txt", CLANG)
    folder = ROOT / f"build-{kind}"
    if not (folder / "build.ninja").exists():
        sysroot = next(PREFIX.glob("*-conda-linux-gnu")) / "sysroot"
        flags = (
            f"--no-default-config --target={sysroot.parent.name} --gcc-toolchain={PREFIX} --sysroot={sysroot} "
            f"-fsanitize={SANITIZERS[kind]} -fno-sanitize-recover=all -O1 -g1 -w"
        )
        links = f"-L{PREFIX / 'lib'} -Wl,-rpath,{PREFIX / 'lib'}"
        settings = ["-DCMAKE_BUILD_TYPE=Sanitized", "-DCMAKE_LINKER_TYPE=MOLD", "-DREGRAFT_DEVELOPER=ON"]
        call("cmake", "-B", folder, *settings, CXX=str(CLANG / "bin" / "clang++"), CXXFLAGS=flags, LDFLAGS=links)
    call("ninja", "-C", folder, "-j", str(len(os.sched_getaffinity(0))), *targets)
    return folder


def sanitize(kinds: list[str]) -> None:
    """Run the tests under AddressSanitizer and UBSan (`address`), and ThreadSanitizer (`thread`); by default both."""
    if not set(kinds) <= set(SANITIZERS):
        sys.exit(f"usage: ./dev sanitize [{' | '.join(SANITIZERS)}]")
    if "address" in (kinds or SANITIZERS):
        programs = build("address", "regraft_cli", "regraft_tests") / "bin"
        toolchain.install_pypi(ROOT / "tools" / "requirements.txt")
        call(programs / "regraft_tests")
        call(PYTHON, "-m", "pytest", "-n", "auto", "tests/cli", "-k", NOT_SANITIZED, REGRAFT=str(programs / "regraft"))
    if "thread" in (kinds or SANITIZERS):
        call(build("thread", "regraft_tests") / "bin" / "regraft_tests", "--test-case=*threads*")


def write_seeds(folder: Path) -> None:
    regraft = folder / "bin" / "regraft"
    for name in FUZZERS:
        (folder / "corpus" / name).mkdir(parents=True, exist_ok=True)
    for rules in [*ROOT.glob("tests/rules/*/*.rules"), *ROOT.glob("examples/*.rules")]:
        shutil.copy(rules, folder / "corpus" / "rules")
        if rules.parent.name != "fail":
            call(regraft, "compile", rules, "-o", folder / "corpus" / "plugin" / f"{rules.stem}.rgp")
    for model in ROOT.glob("tests/cases/*.onnxtxt"):
        call(
            regraft,
            "apply",
            model,
            "-r",
            ROOT / "tests" / "idle.rules",
            "-o",
            folder / "corpus" / "model" / f"{model.stem}.onnx",
        )


def fuzz(arguments: list[str]) -> None:
    """Fuzz the rule compiler, the plugin loader and the model reader side by side, for SECONDS (by default 1200)."""
    folder = build("address", "regraft_cli", *(f"{name}_fuzzer" for name in FUZZERS))
    write_seeds(folder)
    options = [f"-max_total_time={arguments[0] if arguments else 1200}", "-timeout=60", "-max_len=8192"]

    def run(name: str) -> None:
        call(
            folder / "bin" / f"{name}_fuzzer", *options, f"-artifact_prefix={folder}/{name}-", folder / "corpus" / name
        )

    with ThreadPoolExecutor(len(FUZZERS)) as pool:
        list(pool.map(run, FUZZERS))
