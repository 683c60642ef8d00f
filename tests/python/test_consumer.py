"""A separate CMake project links the installed library: it trades models with Python, and it runs
the C++ of the manual and of examples/."""

import importlib.util
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eigenpca
from eigenpca import PCA
from oracle import PAGES, ROOT, code_blocks, decaying

EIGENCY = importlib.util.find_spec("eigency")
EIGEN = Path(EIGENCY.origin).parent / "eigen" if EIGENCY else ""
# The tests share one build, so pytest-xdist gives them to one worker.
pytestmark = pytest.mark.xdist_group("consumer")
PROGRAMS = {
    **{
        f"{page.stem}_{i}": code
        for page in PAGES
        for i, code in enumerate(code_blocks(page, "cpp"))
    },
    **{path.stem: path.read_text() for path in (ROOT / "examples").glob("*.cpp")},
}


def run(*command, cwd=None):
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=cwd)
    assert process.returncode == 0, process.stdout[-3000:] + process.stderr[-3000:]
    return process.stdout


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("consumer")
    for name, code in PROGRAMS.items():
        (folder / f"{name}.cpp").write_text(code)
    run(
        "cmake",
        "-S",
        ROOT / "tests" / "consumer",
        "-B",
        folder,
        f"-Deigenpca_DIR={eigenpca.cmake_dir()}",
        f"-DFALLBACK_EIGEN={EIGEN}",
        "-DMORE_PROGRAMS=" + ";".join(str(folder / f"{name}.cpp") for name in PROGRAMS),
    )
    run("cmake", "--build", folder, "--parallel", os.cpu_count())
    return folder


def test_cpp_and_python_agree_and_trade_files(build, tmp_path):
    X = np.asfortranarray(decaying(500, 40) + 1e6)
    X.T.tofile(tmp_path / "x.bin")
    model = PCA(5, standardize=True, whiten=True, copy=False).fit(pd.DataFrame(X).add_prefix("f"))
    model.save(tmp_path / "python.epca")
    version = run(build / "consumer", tmp_path).strip()
    assert version == os.environ.get("CONSUMER_EIGEN", version)
    own, loaded = np.fromfile(tmp_path / "scores.bin").reshape(2, 5, 500).transpose(0, 2, 1)
    assert_allclose(own, model.transform(X), atol=1e-13)
    assert_allclose(loaded, model.transform(X), atol=1e-13)
    from_cpp = eigenpca.load(tmp_path / "cpp.epca")
    assert repr(from_cpp) == "PCA(n_components=5, standardize=True, whiten=True)"
    assert_array_equal(from_cpp.components_, model.components_)
    assert (tmp_path / "again.epca").read_bytes() == (tmp_path / "python.epca").read_bytes()


@pytest.mark.parametrize("name", PROGRAMS)
def test_documented_program(build, tmp_path, name):
    assert run(build / name, cwd=tmp_path).strip()


def test_the_callers_flags_change_no_result(build):
    assert run(build / "flags").count("right") == 4


def test_a_parents_flags_do_not_reach_the_library(tmp_path):
    run(
        "cmake",
        *("-S", ROOT / "tests" / "consumer", "-B", tmp_path),
        f"-DEIGENPCA_SOURCE={ROOT}",
        f"-DEIGENPCA_EIGEN_DIR={EIGEN}",
        f"-DFALLBACK_EIGEN={EIGEN}",
        "-DCMAKE_CXX_FLAGS=-march=native -ffast-math -DEIGEN_DEFAULT_TO_ROW_MAJOR",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
    )
    seen = {}
    for entry in json.loads((tmp_path / "compile_commands.json").read_text()):
        compiler, *flags = shlex.split(entry["command"])
        if entry["file"].endswith("cmake_pch.hxx.cxx"):  # one for each target
            flags = [flag for flag in flags if re.match("-[DOfm]", flag)]
            macros = run(compiler, *flags, "-dM", "-E", "-x", "c++", os.devnull)
            assert not re.search("__FAST_MATH__|__FINITE_MATH_ONLY__ 1|ROW_MAJOR", macros)
            seen[Path(entry["file"]).parent.stem] = re.findall("__AVX(|512F)__", macros)
    assert seen["eigenpca"] == seen["eigenpca_baseline"] == []
    assert seen.get("eigenpca_avx2", [""]) == [""]


def test_no_code_is_shared_between_instruction_sets():
    """The linker keeps one copy of a shared function, and it might be the one that needs AVX."""
    library = Path(eigenpca.cmake_dir()).parents[1] / "libeigenpca.a"
    members = re.split(r"^\S+\.o:$", run("nm", "--defined-only", library), flags=re.MULTILINE)
    assert sum("detail8baseline" in member for member in members) > 5
    for member in members:
        functions = re.findall(r"^\S+ [TW] (\S+)$", member, re.MULTILINE)
        for isa in ("avx2", "avx512", "avx2_vnni", "avx512_vnni"):
            if any(name.startswith(f"_ZN8eigenpca6detail{len(isa)}{isa}") for name in functions):
                assert [
                    name
                    for name in functions
                    if isa not in name and name != "__clang_call_terminate"
                ] == []
