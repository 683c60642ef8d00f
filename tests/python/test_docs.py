"""The Python in the manual and in examples/ runs. test_consumer.py runs the C++."""

import re

import pytest

from oracle import PAGES, ROOT, code_blocks, run_python


@pytest.mark.parametrize(
    "page", [page for page in PAGES if code_blocks(page, "python")], ids=lambda page: page.name
)
def test_python_blocks(page, tmp_path):
    process = run_python("\n".join(code_blocks(page, "python")), cwd=tmp_path, MPLBACKEND="agg")
    assert "Traceback" not in process.stderr


@pytest.mark.parametrize(
    "script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name
)
def test_examples(script, tmp_path):
    process = run_python(script.read_text(), cwd=tmp_path, MPLBACKEND="agg")
    assert process.stdout or list(tmp_path.glob("*.png"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
