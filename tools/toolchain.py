"""Install the pinned compiler and libraries into one folder, with nothing but Python and pip."""

from __future__ import annotations

import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PREFIX = Path(os.environ.get("REGRAFT_TOOLCHAIN", ROOT / ".toolchain")).resolve()
PYTHON = PREFIX / "bin" / "python"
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


def install_conda(listing: Path, prefix: Path = PREFIX) -> None:
    """Make `prefix` hold the conda-forge packages of `listing`."""
    if is_installed(prefix, listing):
        return
    say(f"installing the packages of {listing.relative_to(ROOT)} into {prefix} (once)")
    with tempfile.TemporaryDirectory() as installer:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", installer, INSTALLER]
        subprocess.run(pip, check=True, stdout=sys.stderr)
        subprocess.run(
            [sys.executable, __file__, prefix, *specs(listing)],
            check=True,
            stdout=sys.stderr,
            env=os.environ | {"PYTHONPATH": installer},
        )
    stamp(prefix, listing).write_text(listing.read_text())


def install_pypi(listing: Path, prefix: Path = PREFIX) -> None:
    """Make the Python in `prefix` hold the PyPI packages of `listing`."""
    if is_installed(prefix, listing):
        return
    say(f"installing the packages of {listing.relative_to(ROOT)} (once)")
    pip = [str(prefix / "bin" / "python"), "-m", "pip", "install", "--root-user-action=ignore", "-r", str(listing)]
    subprocess.run(pip, check=True, stdout=sys.stderr)
    stamp(prefix, listing).write_text(listing.read_text())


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
