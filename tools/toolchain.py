"""Install the pinned compiler and libraries into one folder, with nothing but Python and pip."""

from __future__ import annotations

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PREFIX = Path(os.environ.get("REGRAFT_TOOLCHAIN", ROOT / ".toolchain")).resolve()
PYTHON = PREFIX / "bin" / "python"
TESTING = PREFIX / "testing"
INSTALLER = "py-rattler==0.30.0"


def say(message: str) -> None:
    print(f"dev: {message}", file=sys.stderr, flush=True)


def specs(listing: Path) -> list[str]:
    lines = (line.strip() for line in listing.read_text().splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def stamp(prefix: Path, listing: Path) -> Path:
    return prefix / f"installed-{listing.name}"


def is_installed(prefix: Path, listing: Path) -> bool:
    record = stamp(prefix, listing)
    return record.exists() and set(specs(listing)) <= set(specs(record))


def install_conda(listing: Path, prefix: Path = PREFIX, has_installer: bool = False) -> None:
    """Make `prefix` hold the conda-forge packages of `listing`. `has_installer`: this Python has INSTALLER."""
    if is_installed(prefix, listing):
        return
    say(f"installing the packages of {listing.relative_to(ROOT)} into {prefix} (once)")
    with tempfile.TemporaryDirectory() as installer:
        variables = dict(os.environ)
        if not has_installer:
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", installer, INSTALLER]
            subprocess.run(pip, check=True, stdout=sys.stderr)
            variables["PYTHONPATH"] = installer
        solve = [sys.executable, __file__, str(prefix), *specs(listing)]
        subprocess.run(solve, check=True, stdout=sys.stderr, env=variables)
    keep_licences(prefix)
    stamp(prefix, listing).write_text(listing.read_text())


def keep_licences(prefix: Path) -> None:
    """Copy each package's licences out of the download cache, so that what we bundle can carry them."""
    for record in (prefix / "conda-meta").glob("*.json"):
        package = json.loads(record.read_text())
        licences = Path(package["extracted_package_dir"]) / "info" / "licenses"
        if licences.is_dir():
            shutil.copytree(licences, prefix / "licenses" / package["name"], dirs_exist_ok=True)


def install_pypi(listing: Path, prefix: Path = PREFIX, dependencies: bool = True) -> None:
    """Make the Python in `prefix` hold the PyPI packages of `listing`."""
    if is_installed(prefix, listing):
        return
    say(f"installing the packages of {listing.relative_to(ROOT)} (once)")
    python = str(prefix / "bin" / "python")
    pip = [python, "-I", "-m", "pip", "install", "--root-user-action=ignore", "-r", str(listing)]
    subprocess.run(pip if dependencies else [*pip, "--no-deps"], check=True, stdout=sys.stderr)
    stamp(prefix, listing).write_text(listing.read_text())


def install(has_installer: bool = False) -> None:
    """Install all that a build needs."""
    install_conda(ROOT / "tools" / "toolchain.txt", has_installer=has_installer)
    install_pypi(ROOT / "tools" / "runtime.txt", dependencies=False)


def environment() -> dict[str, str]:
    """The variables under which CMake finds the toolchain and nothing of the system's."""
    return os.environ | {
        "PATH": f"{PREFIX / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "CXX": str(next((PREFIX / "bin").glob("*-conda-linux-gnu-g++"))),
        "CMAKE_PREFIX_PATH": str(PREFIX),
        "CMAKE_GENERATOR": "Ninja",
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CCACHE_BASEDIR": str(ROOT),
    }


async def create(prefix: str, wanted: list[str]) -> None:
    import rattler  # Only the child process of install_conda has it.

    records = await rattler.solve(["conda-forge"], wanted, virtual_packages=rattler.VirtualPackage.detect())
    say(f"fetching {len(records)} packages")
    await rattler.install(records, target_prefix=prefix, show_progress=True)


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
    os._exit(0)  # The installer's threads can outlive the interpreter and crash its shutdown.
