"""Where a plot is drawn. Matplotlib is imported here, on first need."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

from eigenpca._fitted import Fitted


def require_model(model: object) -> None:
    if not isinstance(model, Fitted):
        kind = type(model)
        raise TypeError(
            f"This plot needs a fitted eigenpca.PCA, not {kind.__module__}.{kind.__name__}. "
            "Pass eigenpca.PCA(k).fit(X)."
        )
    model._fitted()


def canvas(ax: Axes | None, *, projection: str | None = None) -> Axes:
    """The caller's axes, or else those of a new figure."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need Matplotlib: pip install 'eigenpca[plot]'.") from error
    return pyplot.figure(layout="constrained").add_subplot(projection=projection)
