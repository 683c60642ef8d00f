"""The bar that ``progress=True`` shows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")
Progress = Callable[[str, float], None]


def with_bar(work: Callable[[Progress], Result]) -> Result:
    """Returns ``work(progress)``. The bar appears only if the work is long enough to report."""
    try:
        from tqdm.auto import tqdm
    except ImportError as error:
        raise ImportError(
            "progress=True needs tqdm: install eigenpca's 'progress' extra."
        ) from error
    bar: Any = None

    def progress(stage: str, done: float) -> None:
        nonlocal bar
        if bar is None:
            bar = tqdm(total=1.0, desc=stage, bar_format="{l_bar}{bar}| {elapsed}")
        bar.n = min(done, 1.0)
        bar.set_description(stage)

    try:
        result = work(progress)
        if bar is not None:
            progress("done", 1.0)
        return result
    finally:
        if bar is not None:
            bar.close()
