import re

from oracle import ROOT

LAYERS = ["base", "kernels", "data", "stats", "passes", "solvers", "model", "geometry"]


def includes(path):
    return re.findall(r'^#include [<"](.+)[>"]', path.read_text(), re.MULTILINE)


def test_includes_point_down_the_layers():
    source = ROOT / "cpp" / "src"
    assert {folder.name for folder in source.iterdir()} == set(LAYERS)
    for path in source.rglob("*.?pp"):
        above = LAYERS[LAYERS.index(path.relative_to(source).parts[0]) + 1 :]
        assert [name for name in includes(path) if name.split("/")[0] in above] == [], path
        assert "omp.h" not in includes(path) or path.name == "parallel.cpp"


def test_headers_and_bindings_see_only_the_public_interface():
    for folder in ("include", "bindings"):
        for path in (ROOT / "cpp" / folder).rglob("*.?pp"):
            assert [name for name in includes(path) if name.split("/")[0] in LAYERS] == [], path
