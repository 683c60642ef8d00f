"""Control charts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.ticker import LogLocator, NullFormatter

from eigenpca._arrays import Array
from eigenpca._methods import Methods
from eigenpca.plot._canvas import canvas, require_model


def monitor(
    model: Methods, X: Any, *, ax: Axes | Sequence[Axes] | None = None
) -> tuple[Axes, Axes]:
    """T² above Q, for each row of ``X``, with the limits that ``calibrate`` set.

    ``ax`` is a pair of axes, or one to divide. The pair is returned. Rows are placed by a pandas
    table's index, if that holds times in order, and else by their number.
    """
    require_model(model)
    limits = getattr(model, "limits_", None)
    if limits is None:
        raise ValueError("The model has no limits. Call model.calibrate(X) on its own rows first.")
    t2, q = np.asarray(model.hotelling_t2(X)), np.asarray(model.q_residual(X))
    upper, lower = _two_panels(ax)
    dated = hasattr(X, "iloc") and X.index.dtype.kind == "M" and X.index.is_monotonic_increasing
    times = X.index.tz_localize(None).to_numpy() if dated else np.arange(len(q))
    _chart(upper, times, t2, limits.t2, "T²")
    _chart(lower, times, q, limits.q, "Q")
    if dated:
        for panel in (upper, lower):
            ticks = panel.xaxis.get_major_locator()
            panel.xaxis.set_major_formatter(ConciseDateFormatter(ticks))  # type: ignore[no-untyped-call]
    lower.set_xlabel("time" if dated else "row")
    return upper, lower


def _two_panels(ax: Axes | Sequence[Axes] | None) -> tuple[Axes, Axes]:
    if ax is not None and not isinstance(ax, Axes):
        if len(ax) != 2:
            raise ValueError(f"ax holds {len(ax)} axes. Pass two, for T² and Q, or one to divide.")
        return ax[0], ax[1]
    whole = canvas(ax)
    if (place := whole.get_subplotspec()) is None:
        raise ValueError("ax is not in a grid, so it cannot be divided. Pass two axes.")
    halves = place.subgridspec(2, 1)
    whole.set_subplotspec(halves[0])
    whole.tick_params(labelbottom=False)
    return whole, whole.figure.add_subplot(halves[1], sharex=whole)


def _chart(ax: Axes, times: Array, values: Array, limit: float, name: str) -> None:
    alarms = values > limit
    many = len(values) > 5000
    ax.plot(times, values, color="C0", linewidth=0.7, rasterized=many)
    ax.axhline(limit, color="0.2", linestyle="--", linewidth=1)
    ax.plot(times[alarms], values[alarms], ".", color="C3", markersize=3, rasterized=many)
    share = alarms.sum() / max(np.count_nonzero(~np.isnan(values)), 1)
    ax.set_title(f"{share:.1%} of the rows above the limit, {limit:.3g}", loc="right", size="small")
    ax.set_ylabel(name)
    ax.margins(x=0.01)
    # A fault can be thousands of times the limit, and a quiet row as far below it.
    if limit > 0:
        ax.set_yscale("log")
        ax.set_ylim(bottom=max(ax.get_ylim()[0], limit / 1000))
        low, high = ax.get_ylim()
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
        ax.yaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
