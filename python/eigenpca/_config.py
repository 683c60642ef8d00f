"""Facts about this installation."""

from __future__ import annotations

import os
from typing import Any

from eigenpca import _core


def show_config() -> dict[str, Any]:
    """Print and return the instruction set in use, threads, BLAS, LAPACK and Eigen version."""
    config = _core.config()
    for name, value in config.items():
        print(f"{name:<14} {value}")
    return config


def cmake_dir() -> str:
    """The directory to pass to CMake as ``eigenpca_DIR``, for ``find_package(eigenpca)``."""
    return os.path.join(os.path.dirname(_core.__file__), "lib", "cmake", "eigenpca")
