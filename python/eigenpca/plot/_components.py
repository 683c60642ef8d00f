"""Plots of a model alone."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from eigenpca._arrays import Array
from eigenpca._fitted import Fitted
from eigenpca._results import PCAResult
from eigenpca.plot._canvas import canvas, require_model
from eigenpca.plot._labels import LITERAL, component_label, feature_names


def scree(model: Fitted | PCAResult, *, ax: Axes | None = None) -> Axes:
    """Each component's share of the variance, the cumulative curve, and the cut.

    Components past the cut are grey. The result of :func:`eigenpca.pca` knows them all, and a model
    those that its solver found.
    """
    if isinstance(model, PCAResult):
        shares, kept = model.explained_ratio, len(model.eigenvalues)
    else:
        require_model(model)
        later = model._model(take_changes=True).later_ratios
        shares, kept = np.r_[model.explained_variance_ratio_, later], model.n_components_
    shares = shares[: max(3 * kept, 20)]
    ax = canvas(ax)
    numbers = np.arange(1, len(shares) + 1)
    few = len(shares) <= 60
    for part, color in ((slice(kept), "C0"), (slice(kept, None), "0.7")):
        if few:
            ax.bar(numbers[part], shares[part], color=color)
        else:
            ax.fill_between(numbers[part], shares[part], step="mid", color=color)
    ax.plot(
        numbers,
        np.cumsum(shares),
        "o-" if few else "-",
        color="C1",
        markersize=4,
        label="cumulative",
    )
    ax.axvline(
        kept + 0.5, color="0.3", linestyle="--", label=f"{kept} kept: {shares[:kept].sum():.1%}"
    )
    ax.set(xlabel="component", ylabel="share of the variance", ylim=(0, 1.03))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="best")
    return ax


def loadings(
    model: Fitted,
    *,
    kind: Literal["auto", "heatmap", "lines"] = "auto",
    positions: Any = None,
    n_features: int = 25,
    n_components: int = 8,
    ax: Axes | None = None,
) -> Axes:
    """``loadings_`` of the first components, as a heat map or as lines.

    The heat map has the ``n_features`` that load most. Lines have all the features, at their
    ``positions``, such as wavelengths; by default these are the features' names, if those are
    numbers in order. ``"auto"`` draws lines if there are positions, or if there are more than
    ``n_features`` and neighbours load alike.
    """
    require_model(model)
    if kind not in ("auto", "heatmap", "lines"):
        raise ValueError(f"kind={kind!r} is not known. Use 'auto', 'heatmap' or 'lines'.")
    values = model.loadings_[:n_components]
    d = values.shape[1]
    if positions is not None and np.shape(positions) != (d,):
        raise ValueError(
            f"positions has shape {np.shape(positions)}, but there are {d} features. "
            "Give one number for each."
        )
    if not len(values):
        raise ValueError(
            "The model has no components to show. Fit it with n_components of 1 or more."
        )
    if positions is None:
        positions = _names_as_positions(model)
    ordered = positions is not None or (d > n_features and _is_smooth(values))
    if kind == "lines" or (kind == "auto" and ordered):
        return _lines(canvas(ax), model, values, positions)
    return _heat_map(canvas(ax), model, values, n_features)


def _names_as_positions(model: Fitted) -> Array | None:
    try:
        numbers = np.array(model._fitted().feature_names(), dtype=float)
    except ValueError:
        return None
    steps = np.diff(numbers)
    # Counting from 0 or 1 is what tables do to columns that have no names.
    if len(numbers) < 3 or (numbers[0] in (0, 1) and (steps == 1).all()):
        return None
    return numbers if (steps > 0).all() or (steps < 0).all() else None


def _is_smooth(values: Array) -> bool:
    """Whether neighbouring features correlate by over 0.9 (the Durbin-Watson statistic)."""
    centred = values - values.mean(1, keepdims=True)
    return bool(np.square(np.diff(centred)).sum() < 0.2 * np.square(centred).sum())


def _lines(ax: Axes, model: Fitted, values: Array, positions: Any) -> Axes:
    x = np.arange(values.shape[1]) if positions is None else np.asarray(positions)
    for i, row in enumerate(values):
        ax.plot(x, row, linewidth=1.2, label=component_label(model, i), zorder=2 + 1 / (i + 2))
    ax.axhline(0, color="0.7", linewidth=0.6, zorder=1)
    ax.set(xlabel="feature", ylabel="loading")
    ax.margins(x=0)
    ax.legend(fontsize="small", loc="best")
    return ax


def _heat_map(ax: Axes, model: Fitted, values: Array, n_features: int) -> Axes:
    names = feature_names(model)
    # Each component names its strongest features in turn, so the first does not take every row.
    by_strength = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :n_features]
    shown = list(dict.fromkeys(by_strength.T.ravel()))[:n_features]
    shown.sort()
    limit = np.abs(values).max() or 1
    image = ax.imshow(values[:, shown].T, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    ax.set_xticks(
        range(len(values)),
        [component_label(model, i, "\n") for i in range(len(values))],
        size="small",
    )
    ax.set_yticks(range(len(shown)), [names[j] for j in shown], size="small", **LITERAL)
    if len(shown) < len(names):
        ax.set_ylabel(f"the {len(shown)} strongest of {len(names):,} features")
    ax.figure.colorbar(image, ax=ax, label="loading")
    return ax
