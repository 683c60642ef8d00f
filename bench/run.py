"""Runs the benchmarks and prints Markdown tables. `make bench SUITES="dense large"` sets it up."""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable
from importlib import import_module, metadata
from pathlib import Path

import threadpoolctl

import eigenpca
from race import run_races


def describe_machine() -> None:
    import_module("scipy.linalg")
    eigenpca.show_config()
    for package in (
        "numpy",
        "scipy",
        "scikit-learn",
        "scikit-learn-intelex",
        "faiss-cpu",
        "opencv-python-headless",
        "dask-ml",
    ):
        print(f"{package} {metadata.version(package)}", end="; ")
    for pool in threadpoolctl.threadpool_info():
        if pool["user_api"] == "blas":
            print(
                f"\npeers' BLAS: {pool['internal_api']} {pool['version']}, "
                f"kernel {pool.get('architecture')}, {pool['num_threads']} threads",
                end="",
            )
    print()


def main() -> None:
    # A suite's peers are imported only if it runs.
    suites: dict[str, Callable[[], object]] = {
        "dense": lambda: import_module("dense").run(arguments.programs, arguments.chart),
        "heavy": lambda: import_module("heavy").run(),
        "features": lambda: run_races(import_module("features").races()),
        "using": lambda: run_races(import_module("using").races()),
        "forms": lambda: run_races(import_module("forms").races()),
        "analysis": lambda: import_module("analysis").run(),
        "large": lambda: run_races(import_module("large").races()),
        "scaling": lambda: import_module("large").scaling(),
        "map": lambda: import_module("large").memory_map(),
        "storage": lambda: import_module("storage").run(arguments.size),
        "geometry": lambda: run_races(import_module("geometry").races()),
        "clouds": lambda: run_races(import_module("geometry").scaling_races()),
        "sweep": lambda: import_module("sweep").run(),
        "corners": lambda: import_module("corners").run(),
        "native": lambda: import_module("native").run(arguments.programs),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=list(suites))
    parser.add_argument(
        "--programs", type=Path, required=True, help="where the C++ benchmarks were built"
    )
    parser.add_argument("--chart", type=Path, help="a PNG file for the dense race")
    parser.add_argument("--size", type=float, default=1, help="scales the storage suite's data")
    arguments: argparse.Namespace = parser.parse_args()
    warnings.simplefilter("ignore")
    describe_machine()
    for name in arguments.suites:
        print(f"\n## {name}")
        suites[name]()


if __name__ == "__main__":
    main()
