"""Plots of rows on two components."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from eigenpca._arrays import Array
from eigenpca._methods import Methods
from eigenpca.plot._canvas import canvas, require_model
from eigenpca.plot._groups import draw_ellipse, draw_groups, find_groups
from eigenpca.plot._labels import LITERAL, component_label, feature_names, shortened
from eigenpca.plot._placement import Labels

MOST_POINTS = 30_000
MOST_LABELS = 50
#: The density's cells along each side. A row is lonely if its cell holds at most ``LONELY`` rows.
CELLS = 90
LONELY = 2
ELLIPSE_LEVEL = 0.95


def scores(
    model: Methods,
    X: Any,
    color: Any = None,
    *,
    components: tuple[int, int] = (0, 1),
    labels: Any = None,
    ellipses: bool | float = False,
    ax: Axes | None = None,
) -> Axes:
    """The rows of ``X`` on two components, counted from 0.

    ``color`` has one value for each row: labels get a legend, and measurements a colour bar.
    ``labels`` has a text for each row, or None to skip it; True takes the table's index or the
    rows' numbers. The 50 that lie farthest out are drawn. ``ellipses`` draws the ellipse that holds
    95% of each group, or the share that it gives.

    Beyond 30,000 rows the plot shows their density or, with ``color``, a random sample. Rows that
    lie apart from the others are always drawn.
    """
    ax, anchors, words = _draw_rows(model, X, color, components, labels, ellipses, ax)
    if words:
        Labels(ax, anchors, words)
    return ax


def biplot(
    model: Methods,
    X: Any,
    color: Any = None,
    *,
    components: tuple[int, int] = (0, 1),
    n_features: int = 10,
    labels: Any = None,
    ellipses: bool | float = False,
    ax: Axes | None = None,
) -> Axes:
    """:func:`scores`, with an arrow for each of the features that load most on those components.

    Both axes have the same scale, so the angles between the arrows are true.
    """
    ax, anchors, words = _draw_rows(model, X, color, components, labels, ellipses, ax)
    arrows = model.loadings_[list(components)].T
    shown = np.argsort(-np.hypot(*arrows.T), kind="stable")[:n_features]
    reach = 0.85 * np.abs(ax.dataLim.get_points()).max(0)
    tips = arrows[shown] / ((np.abs(arrows[shown]) / np.maximum(reach, 1e-300)).max(initial=0) or 1)
    ax.update_datalim(np.r_[tips * 1.3, [[0, 0]]])
    ax.set_aspect("equal", adjustable="datalim")
    ax.autoscale_view()
    pen = {"arrowstyle": "-|>", "color": "0.15", "shrinkA": 0, "shrinkB": 0, "linewidth": 0.8}
    for tip in tips:
        ax.annotate("", tip, (0, 0), arrowprops=pen)
    names = feature_names(model)
    placed = Labels(ax, np.r_[tips, anchors], [names[j] for j in shown] + words, len(tips))
    for text in placed.texts[len(tips) :]:
        text.set(color="0.35", size="x-small")
    return ax


def _draw_rows(
    model: Methods,
    X: Any,
    color: Any,
    components: tuple[int, int],
    labels: Any,
    ellipses: bool | float,
    ax: Axes | None,
) -> tuple[Axes, Array, list[str]]:
    """Also returns the labels that are still to be drawn, and their places."""
    require_model(model)
    if len(components) != 2 or not all(0 <= i < model.n_components_ for i in components):
        raise ValueError(
            f"components={components} must name two of the model's {model.n_components_} "
            "components, counted from 0."
        )
    level = ELLIPSE_LEVEL if ellipses is True else float(ellipses)
    if not 0 <= level < 1:
        raise ValueError(f"ellipses={ellipses} must be True, False or a share in (0, 1).")
    points = np.asarray(model._map("transform", X))[:, list(components)].astype(np.float64)
    if labels is True:
        labels = X.index if hasattr(X, "iloc") else np.arange(len(points))
    labels = None if labels is None or labels is False else np.fromiter(labels, object)
    for name, values in (("color", color), ("labels", labels)):
        if values is not None and np.shape(values) != (len(points),):
            raise ValueError(
                f"{name} has shape {np.shape(values)}, but X has {len(points)} rows. "
                "Give one value a row."
            )
    rows = np.flatnonzero(np.isfinite(points).all(1))
    ax = canvas(ax)
    _draw_points(ax, points, rows, color, level)
    ax.set(
        xlabel=component_label(model, components[0]), ylabel=component_label(model, components[1])
    )
    named = rows[:0] if labels is None else _rows_to_name(points, rows, labels)
    return ax, points[named], [shortened(labels[i]) for i in named]


def _draw_points(ax: Axes, points: Array, rows: Array, color: Any, level: float) -> None:
    groups = None if color is None else find_groups(color)
    style: dict[str, Any] = {
        "s": np.clip(12_000 / max(len(rows), 1), 1.5, 22),
        "alpha": 0.8,
        "linewidths": 0,
        "rasterized": len(rows) > 5000,
    }
    heading = shortened(getattr(color, "name", None) or "")
    if color is None and len(rows) > MOST_POINTS:
        _draw_density(ax, points[rows])
    elif color is None:
        ax.scatter(*points[rows].T, **style)
    else:
        drawn, style["s"] = _sample(ax, points, rows, style["s"])
        if groups:
            draw_groups(ax, points, drawn, groups, heading, style)
        else:
            dots = ax.scatter(
                points[drawn, 0], points[drawn, 1], c=np.asarray(color)[drawn], **style
            )
            ax.figure.colorbar(dots, ax=ax).set_label(heading, **LITERAL)
    if level and groups:
        for i in range(groups.n_named):
            draw_ellipse(ax, points[rows[groups.of_rows[rows] == i]], groups.colors[i], level)
    elif level:
        draw_ellipse(ax, points[rows], "0.3", level)
    ax.autoscale_view()


def _are_lonely(points: Array) -> Array:
    steps = (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-300) * (CELLS - 1)
    cells = steps.astype(np.intp) @ (CELLS, 1)
    lonely: Array = np.bincount(cells)[cells] <= LONELY
    return lonely


def _draw_density(ax: Axes, points: Array) -> None:
    x, y = points.T
    cells = ax.hexbin(x, y, gridsize=CELLS, bins="log", cmap="YlGnBu", linewidths=0.2)
    ax.figure.colorbar(cells, ax=ax, label="rows")
    # The palest cells would not be seen.
    lonely = _are_lonely(points)
    ax.scatter(x[lonely], y[lonely], s=5, color="0.25", linewidths=0)


def _sample(ax: Axes, points: Array, rows: Array, size: float) -> tuple[Array, Array | float]:
    """The rows to draw, shuffled so that no group is always on top, and their markers' size."""
    rows = np.random.default_rng(0).permutation(rows)
    if len(rows) <= MOST_POINTS:
        return rows, size
    ax.set_title(f"{MOST_POINTS:,} of {len(rows):,} rows: outliers, and a sample", size="small")
    lonely = _are_lonely(points[rows])
    kept = np.argsort(lonely, kind="stable")[-MOST_POINTS:]
    return rows[kept], np.where(lonely[kept], 4 * size, size)


def _rows_to_name(points: Array, rows: Array, labels: Array) -> Array:
    """Those with a label, farthest first."""
    if not len(rows):
        return rows
    offsets = (points - np.median(points[rows], 0)) / np.maximum(points[rows].std(0), 1e-300)
    rows = rows[np.array([label is not None and str(label) != "" for label in labels[rows]])]
    farthest: Array = rows[np.argsort(-np.hypot(*offsets[rows].T), kind="stable")]
    return farthest[:MOST_LABELS]
