"""Principal component analysis that is fast and right."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from eigenpca import _core
from eigenpca._analysis import Varimax
from eigenpca._config import cmake_dir, show_config
from eigenpca._errors import NotFittedError
from eigenpca._estimators import PCA, IncrementalPCA, load, pca
from eigenpca._results import FitReport, Limits, PCAResult, Summary

if TYPE_CHECKING:
    from eigenpca import geometry as geometry
    from eigenpca import plot as plot

__version__: str = _core.config()["version"]

__all__ = [
    "PCA",
    "FitReport",
    "IncrementalPCA",
    "Limits",
    "NotFittedError",
    "PCAResult",
    "Summary",
    "Varimax",
    "cmake_dir",
    "load",
    "pca",
    "show_config",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("geometry", "plot"):
        return importlib.import_module(f"eigenpca.{name}")
    raise AttributeError(f"module 'eigenpca' has no attribute {name!r}")
