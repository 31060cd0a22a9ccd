"""Run the linters over the project's own files. Runs in the toolchain's Python, through `./dev lint`."""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tools.toolchain import ROOT

CPP = (".cpp", ".hpp", ".h")


def project_files() -> list[str]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(listing, check=True, capture_output=True, text=True).stdout.split("\0")
    return [name for name in names if (ROOT / name).is_file()]


def passes(command: list[str]) -> bool:
    result = subprocess.run(command, check=False, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(result.stdout, flush=True)
    return result.returncode == 0


def checks(files: list[str], fix: bool) -> tuple[list[list[str]], list[list[str]]]:
    """The commands that may change files, to be run in order, and those that only read."""
    cpp = [name for name in files if name.endswith(CPP)]
    python = [name for name in files if name.endswith((".py", ".pyi")) or name == "dev"]
    formatters: list[list[str]] = []
    linters = [["clang-tidy", "--quiet", "-p", "build", name] for name in cpp if name.endswith(".cpp")]
    if cpp:
        formatters.append(["clang-format", *(["-i"] if fix else ["--dry-run", "--Werror"]), *cpp])
    if python:
        formatters.append(["ruff", "format", *([] if fix else ["--diff"]), *python])
        formatters.append(["ruff", "check", *(["--fix"] if fix else []), *python])
        linters.insert(0, ["mypy"])
    return formatters, linters


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint")
    parser.add_argument("files", nargs="*")
    parser.add_argument("--fix", action="store_true", help="reformat before checking")
    arguments = parser.parse_args()
    formatters, linters = checks(arguments.files or project_files(), arguments.fix)
    results = [passes(command) for command in formatters]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results += pool.map(passes, linters)
    print(f"lint: {results.count(False)} of {len(results)} checks found something")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
