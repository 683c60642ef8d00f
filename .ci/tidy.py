"""Runs clang-tidy on the library and the bindings: python .ci/tidy.py BUILD_DIRECTORY"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def is_source(file: Path) -> bool:
    """A file of the library or the bindings, or a unit that includes a folder of them."""
    return ROOT / "cpp" in file.parents or file.parent.name == "Unity"


def main(build: Path) -> int:
    # The kernels are listed once for each instruction set; AVX2 has the most code.
    entries = json.loads((build / "compile_commands.json").read_text())
    entries.sort(key=lambda entry: "ISA=avx2 " in entry["command"])
    commands = {e["file"]: e for e in entries if is_source(Path(e["file"]))}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        for entry in commands.values():
            # Clang cannot read GCC's precompiled header.
            entry["command"] = re.sub(r"-include \S*cmake_pch.hxx", "", entry["command"])
        Path(folder, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        # Clang cannot read GCC's omp.h and does not know all of its warning flags.
        flags = ["-fno-openmp", "-Wno-unknown-warning-option"]
        tidy = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", "-p", folder]
        tidy += [f"--extra-arg={flag}" for flag in flags]
        runs = pool.map(
            lambda file: subprocess.run([*tidy, file], capture_output=True, text=True), commands
        )
        failures = [run.stdout + run.stderr for run in runs if run.returncode]
    print(*failures, f"clang-tidy: {len(commands)} files, {len(failures)} with findings", sep="\n")
    return int(bool(failures) or not commands)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
