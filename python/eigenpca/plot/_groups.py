"""Rows coloured by a label or a measurement."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.patches import Ellipse

from eigenpca._arrays import Array
from eigenpca.plot._labels import LITERAL, shortened

#: Each ten groups share a marker, and no two groups a colour.
PER_MARKER = 10
MARKERS = "o^sD"
MOST_GROUPS = PER_MARKER * len(MARKERS)
LEGEND_ROWS = 21


@dataclass(frozen=True)
class Groups:
    """The largest groups have a name each. ``of_rows`` indexes the names, colours and markers."""

    names: list[str]
    of_rows: Array
    colors: Array
    markers: list[str]
    n_named: int


def find_groups(color: Any) -> Groups | None:
    """None if the values are measurements."""
    values = np.asarray(color)
    if not str(getattr(color, "dtype", "")).lower().startswith("categor") and _are_measured(values):
        return None
    labels, numbers, sizes = np.unique(
        values.astype(str) if values.dtype == object else values,
        return_inverse=True,
        return_counts=True,
    )
    order = _natural_order(labels)
    named = order[np.isin(order, np.argsort(-sizes, kind="stable")[:MOST_GROUPS])]
    count = len(named)
    places = np.full(len(labels), count)
    places[named] = np.arange(count)
    return Groups(
        [shortened(label) for label in labels[named]] + ["others"] * (count < len(labels)),
        places[numbers],
        to_rgba_array([*_palette(count), "0.85"]),
        [MARKERS[i // PER_MARKER] for i in range(count)] + ["o"],
        count,
    )


def _are_measured(values: Array) -> bool:
    """Integers are labels if they are few, or are numbered from 0 or 1 as clusters are."""
    if values.dtype.kind not in "iu":
        return bool(values.dtype.kind == "f")
    distinct = np.unique(values)
    numbered = len(distinct) and abs(int(distinct[0])) <= 1 and (np.diff(distinct) == 1).all()
    return len(distinct) > (MOST_GROUPS if numbered else PER_MARKER)


def _natural_order(labels: Array) -> Array:
    """Cluster "10" comes after "9"."""
    numerals = labels.dtype.kind == "U" and np.char.isdigit(labels).all()
    return (
        np.argsort(np.char.str_len(labels), kind="stable") if numerals else np.arange(len(labels))
    )


def _palette(count: int) -> list[Any]:
    if count <= PER_MARKER:
        return [f"C{i}" for i in range(count)]
    paired, shaded = colormaps["tab20"](np.arange(20)), colormaps["tab20b"](np.arange(20))
    return [*paired[::2], *shaded[::2], *paired[1::2], *shaded[1::2]][:count]


def draw_groups(
    ax: Axes, points: Array, rows: Array, groups: Groups, title: str, style: dict[str, Any]
) -> None:
    """One collection holds all the ``rows``, so that they are drawn in that order."""
    numbers = groups.of_rows[rows]
    dots = ax.scatter(points[rows, 0], points[rows, 1], c=groups.colors[numbers], **style)
    many = groups.n_named > PER_MARKER
    if many:
        shapes = [MarkerStyle(marker) for marker in groups.markers]
        paths = [shape.get_path().transformed(shape.get_transform()) for shape in shapes]
        dots.set_paths([paths[i] for i in numbers])
    handles = [
        Line2D([], [], linestyle="", marker=groups.markers[i], color=groups.colors[i], markersize=5)
        for i in range(len(groups.names))
    ]
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, "labelspacing": 0.3}
    # The words are set afterwards, since a legend drops labels that begin with an underscore.
    legend = ax.legend(
        handles,
        ["-"] * len(handles),
        title=title,
        fontsize="small",
        ncols=max(-(-len(handles) // LEGEND_ROWS), 1),
        handletextpad=0.2,
        columnspacing=0.6,
        **(beside if many else {"loc": "best"}),
    )
    for text, words in zip(legend.get_texts(), groups.names, strict=True):
        text.set(text=words, **LITERAL)
    legend.get_title().set(**LITERAL)


def draw_ellipse(ax: Axes, points: Array, color: Any, level: float) -> None:
    """The ellipse that holds that share of a normal distribution fitted to ``points``."""
    if len(points) < 3:
        return
    variances, directions = np.linalg.eigh(np.cov(points.T))
    # The chi-squared quantile with two degrees of freedom.
    height, width = 2 * np.sqrt(variances.clip(0) * -2 * np.log1p(-level))
    angle = np.degrees(np.arctan2(directions[1, 1], directions[0, 1]))
    ax.add_patch(
        Ellipse(tuple(points.mean(0)), width, height, angle=angle, fill=False, edgecolor=color)
    )
