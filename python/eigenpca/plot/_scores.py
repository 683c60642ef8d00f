"""Plots of rows on two components."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from eigenpca._arrays import Array
from eigenpca._methods import Methods
from eigenpca.plot._canvas import canvas, require_model
from eigenpca.plot._labels import LITERAL, component_label, feature_names, shortened

MOST_POINTS = 30_000
MOST_GROUPS = 10


def scores(
    model: Methods,
    X: Any,
    color: Any = None,
    *,
    components: tuple[int, int] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """The rows of ``X`` on two components, counted from 0.

    ``color`` has one value for each row: labels get a legend, and measurements a colour bar.
    Beyond 30,000 rows the plot shows their density or, with ``color``, a random sample.
    """
    require_model(model)
    if len(components) != 2 or not all(0 <= i < model.n_components_ for i in components):
        raise ValueError(
            f"components={components} must name two of the model's {model.n_components_} "
            "components, counted from 0."
        )
    points = np.asarray(model._map("transform", X))[:, list(components)]
    values = None if color is None else np.asarray(color)
    if values is not None and values.shape != (len(points),):
        raise ValueError(
            f"color has shape {values.shape}, but X has {len(points)} rows. Give one value a row."
        )
    rows = np.flatnonzero(np.isfinite(points).all(1))
    ax = canvas(ax)
    if values is None and len(rows) > MOST_POINTS:
        cells = ax.hexbin(
            points[rows, 0], points[rows, 1], gridsize=90, bins="log", cmap="YlGnBu", linewidths=0.2
        )
        ax.figure.colorbar(cells, ax=ax, label="rows")
    else:
        if len(rows) > MOST_POINTS:
            ax.set_title(f"{MOST_POINTS:,} of {len(rows):,} rows, at random", size="small")
        # Shuffled, so that no group is always drawn on top.
        rows = np.random.default_rng(0).permutation(rows)[:MOST_POINTS]
        _scatter(
            ax, points[rows], None if values is None else values[rows], getattr(color, "name", None)
        )
    ax.set(
        xlabel=component_label(model, components[0]), ylabel=component_label(model, components[1])
    )
    return ax


def biplot(
    model: Methods,
    X: Any,
    color: Any = None,
    *,
    components: tuple[int, int] = (0, 1),
    n_features: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """:func:`scores`, with an arrow for each of the features that load most on those components."""
    ax = scores(model, X, color, components=components, ax=ax)
    arrows = model.loadings_[list(components)].T
    shown = np.argsort(-np.hypot(*arrows.T), kind="stable")[:n_features]
    reach = 0.8 * np.abs(ax.dataLim.get_points()).max(0)
    tips = arrows[shown] / ((np.abs(arrows[shown]) / np.maximum(reach, 1e-300)).max(initial=0) or 1)
    ax.update_datalim(np.r_[tips * 1.45, [[0, 0]]])
    ax.autoscale_view()
    names = feature_names(model)
    for j, tip, height in zip(
        shown, tips, _spread(tips, 0.042 * np.ptp(ax.get_ylim())), strict=True
    ):
        ax.annotate(
            "",
            tip,
            (0, 0),
            arrowprops={"arrowstyle": "->", "color": "0.15", "shrinkA": 0, "shrinkB": 0},
        )
        ax.annotate(
            names[j],
            tip,
            (tip[0] + np.copysign(0.06 * reach[0], tip[0]), height),
            ha="left" if tip[0] >= 0 else "right",
            va="center",
            size="small",
            arrowprops={
                "arrowstyle": "-",
                "color": "0.5",
                "linewidth": 0.5,
                "relpos": (float(tip[0] < 0), 0.5),
            },
            bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1},
            **LITERAL,
        )
    return ax


def _spread(tips: Array, line: float) -> Array:
    """Heights for the labels: near their tips, and a line apart on each side of the plot."""
    heights = tips[:, 1].copy()
    for side in (tips[:, 0] >= 0, tips[:, 0] < 0):
        order = np.flatnonzero(side)[np.argsort(heights[side])]
        steps = line * np.arange(len(order))
        lowest = np.minimum.accumulate((heights[order] - steps)[::-1])[::-1]
        heights[order] = steps + (np.maximum.accumulate(heights[order] - steps) + lowest) / 2
    return heights


def _scatter(ax: Axes, points: Array, values: Array | None, title: object) -> None:
    style: dict[str, Any] = {
        "s": np.clip(12_000 / max(len(points), 1), 1.5, 22),
        "alpha": 0.8,
        "linewidths": 0,
        "rasterized": len(points) > 5000,
    }
    x, y = points.T
    heading = shortened(title or "")
    if values is None:
        ax.scatter(x, y, **style)
    elif values.dtype.kind == "f" or (
        values.dtype.kind in "iu" and len(np.unique(values)) > MOST_GROUPS
    ):
        ax.figure.colorbar(ax.scatter(x, y, c=values, **style), ax=ax).set_label(heading, **LITERAL)
    else:
        labels, groups, sizes = np.unique(
            values.astype(str) if values.dtype == object else values,
            return_inverse=True,
            return_counts=True,
        )
        named = np.sort(np.argsort(-sizes, kind="stable")[:MOST_GROUPS])
        palette = np.full(len(labels), "0.85")
        palette[named] = [f"C{i}" for i in range(len(named))]
        ax.scatter(x, y, c=list(palette[groups]), **style)
        entries = [(shortened(labels[i]), palette[i]) for i in named] + [("others", "0.85")] * (
            len(named) < len(labels)
        )
        # The words are set afterwards, since a legend drops labels that begin with an underscore.
        legend = ax.legend(
            [ax.plot([], [], "o", color=shade)[0] for _, shade in entries],
            ["-"] * len(entries),
            title=heading,
            fontsize="small",
        )
        for text, (words, _) in zip(legend.get_texts(), entries, strict=True):
            text.set(text=words, **LITERAL)
        legend.get_title().set(**LITERAL)
