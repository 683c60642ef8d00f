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

SOURCES = Path(__file__).resolve().parents[1] / "cpp"


def with_module(command: str, folder: Path) -> str:
    """Clang cannot read GCC's precompiled header, so it makes a module of the same text."""
    [header] = re.findall(r"-include (\S*cmake_pch.hxx)", command)
    name = Path(header).parent.stem
    copy, module = folder / f"{name}.hpp", folder / f"{name}.modulemap"
    copy.write_text(Path(header).read_text())
    module.write_text(f'module {name} [system] {{ header "{copy}" export * }}')
    return command.replace(header, str(copy)) + (
        f" -fmodules -fno-implicit-module-maps -fmodule-map-file={module}"
        f" -fmodules-cache-path={folder}"
    )


def main(build: Path) -> int:
    # The kernels are listed once for each instruction set; AVX2 has the most code.
    entries = json.loads((build / "compile_commands.json").read_text())
    entries.sort(key=lambda entry: "ISA=avx2 " in entry["command"])
    commands = {e["file"]: e for e in entries if SOURCES in Path(e["file"]).parents}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        for entry in commands.values():
            entry["command"] = with_module(entry["command"], Path(folder))
        Path(folder, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        # Clang cannot read GCC's omp.h and does not know all of its warning flags.
        flags = ["-fno-openmp", "-Wno-unknown-warning-option"]
        tidy = ["clang-tidy", "--quiet", "-p", folder, *(f"--extra-arg={flag}" for flag in flags)]
        runs = pool.map(
            lambda file: subprocess.run([*tidy, file], capture_output=True, text=True), commands
        )
        failures = [run.stdout + run.stderr for run in runs if run.returncode]
    print(*failures, f"clang-tidy: {len(commands)} files, {len(failures)} with findings", sep="\n")
    return int(bool(failures) or not commands)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
