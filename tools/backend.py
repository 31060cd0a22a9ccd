"""The build backend behind `pip install`: scikit-build-core, run with the pinned toolchain, which it installs first."""

from __future__ import annotations

import os
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import build_sdist, prepare_metadata_for_build_wheel

from tools import toolchain

__all__ = ["build_sdist", "build_wheel", "get_requires_for_build_wheel", "prepare_metadata_for_build_wheel"]


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:
    return [toolchain.INSTALLER]


def build_wheel(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    toolchain.install(has_installer=True)
    os.environ.update(toolchain.environment(), CMAKE_EXECUTABLE=str(toolchain.PREFIX / "bin" / "cmake"))
    os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0))))
    name: str = build.build_wheel(wheel_directory, config_settings, metadata_directory)
    return name
