"""A separate CMake project links the installed library: it trades models with Python, and it runs
the C++ of the manual and of examples/."""

import importlib.util
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eigenpca
from eigenpca import PCA
from oracle import PAGES, ROOT, code_blocks, decaying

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
    eigency = importlib.util.find_spec("eigency")
    run(
        "cmake",
        "-S",
        ROOT / "tests" / "consumer",
        "-B",
        folder,
        f"-Deigenpca_DIR={eigenpca.cmake_dir()}",
        f"-DFALLBACK_EIGEN={Path(eigency.origin).parent / 'eigen' if eigency else ''}",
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


def test_no_code_is_shared_between_instruction_sets():
    """The linker keeps one copy of a shared function, and it might be the one that needs AVX."""
    library = Path(eigenpca.cmake_dir()).parents[1] / "libeigenpca.a"
    members = re.split(r"^\S+\.o:$", run("nm", "--defined-only", library), flags=re.MULTILINE)
    assert len(members) > 40
    for member in members:
        functions = re.findall(r"^\S+ [TW] (\S+)$", member, re.MULTILINE)
        for isa in ("avx2", "avx512"):
            if any(name.startswith(f"_ZN8eigenpca6detail{len(isa)}{isa}") for name in functions):
                assert [
                    name
                    for name in functions
                    if isa not in name and name != "__clang_call_terminate"
                ] == []
