"""Plots. Each draws on ``ax``, or on a new figure, and returns the axes. They need matplotlib."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("eigenpca.plot needs matplotlib: install eigenpca's 'plot' extra.") from error

from eigenpca.plot._components import loadings, scree
from eigenpca.plot._geometry import axes, direction_field
from eigenpca.plot._monitor import monitor
from eigenpca.plot._scores import biplot, scores

__all__ = ["axes", "biplot", "direction_field", "loadings", "monitor", "scores", "scree"]
