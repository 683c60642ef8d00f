"""Markdown tables, and the chart of the dense race."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import numpy as np


def duration(seconds: float) -> str:
    factor, unit = (
        (1e6, "µs") if seconds < 0.9995e-3 else (1e3, "ms") if seconds < 0.9995 else (1, "s")
    )
    return f"{seconds * factor:.3g} {unit}"


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.0f} MB"


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    """Each row is printed as soon as it is ready."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)


def draw_chart(path: Path, names: list[str], speedups: dict[str, list[float]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 5.5), layout="constrained")
    ax = figure.add_subplot()
    places = np.arange(len(names))
    for offset, (label, values) in zip((-0.2, 0.2), speedups.items(), strict=True):
        bars = ax.barh(places + offset, np.array(values) - 1, 0.4, left=1, label=label)
        ax.bar_label(bars, [f"{value:.1f}" for value in values], padding=2, size="x-small")
    ax.axvline(1, color="0.2", linewidth=1)
    ax.set(xscale="log", xlabel="how many times faster eigenpca fits", xlim=(0.5, 60))
    ax.set_xticks([1, 2, 5, 10, 20, 50], ["1x", "2x", "5x", "10x", "20x", "50x"])
    ax.set_yticks(places, names)
    ax.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=2)
    figure.savefig(path, dpi=90)
