"""Plots of a model alone."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from eigenpca._fitted import Fitted
from eigenpca._results import PCAResult
from eigenpca.plot._canvas import canvas, require_model
from eigenpca.plot._labels import LITERAL, component_label, feature_names


def scree(model: Fitted | PCAResult, *, ax: Axes | None = None) -> Axes:
    """Each component's share of the variance, the cumulative curve, and the cut.

    A fitted model knows only the components that it kept. The result of :func:`eigenpca.pca` also
    shows those beyond the cut.
    """
    if isinstance(model, PCAResult):
        kept = len(model.eigenvalues)
        shares = model.explained_ratio[: max(3 * kept, 20)]
    else:
        require_model(model)
        shares, kept = model.explained_variance_ratio_, model.n_components_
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
    model: Fitted, *, n_features: int = 25, n_components: int = 8, ax: Axes | None = None
) -> Axes:
    """A heat map of ``loadings_``, for the first components and the features that load most."""
    require_model(model)
    values = model.loadings_[:n_components]
    if not len(values):
        raise ValueError(
            "The model has no components to show. Fit it with n_components of 1 or more."
        )
    names = feature_names(model)
    # Each component names its strongest features in turn, so the first does not take every row.
    by_strength = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :n_features]
    shown = list(dict.fromkeys(by_strength.T.ravel()))[:n_features]
    shown.sort()
    ax = canvas(ax)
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
