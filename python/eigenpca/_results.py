"""The frozen results."""

from __future__ import annotations

from dataclasses import dataclass

from eigenpca._arrays import Array


@dataclass(frozen=True)
class FitReport:
    """How a fit went.

    Attributes
    ----------
    solver : str
        The solver that gave the result.
    exact : bool
        Whether the accuracy bound is met. False only for ``svd_solver="randomized"`` and for a
        stream with over 8,192 features.
    rank : int
        How many of the kept components hold more than rounding noise.
    residual : float
        The largest ``|C v - lambda v| / lambda_1``: measured by iterative solvers, and a rounding
        estimate for direct ones.
    tied : tuple of int
        Components with the same variance as a neighbour, so that their direction is arbitrary.
    constant_features : tuple of int
        The columns that do not vary.
    n_missing : int
        The number of gaps.
    converged : bool
        False if ``missing="iterative"`` stopped before it settled.
    empty_features : tuple of int
        The columns with nothing observed, which are left out.
    """

    solver: str
    exact: bool
    rank: int
    residual: float
    tied: tuple[int, ...]
    constant_features: tuple[int, ...]
    n_missing: int
    converged: bool
    empty_features: tuple[int, ...] = ()


@dataclass(frozen=True)
class Limits:
    """The control limits of Hotelling's T-squared and Q, which ``calibrate`` sets."""

    t2: float
    q: float


@dataclass(frozen=True, eq=False)
class PCAResult:
    """What :func:`eigenpca.pca` returns.

    Attributes
    ----------
    projected : ndarray of shape (n, k)
    eigenvalues : ndarray of shape (k,)
        The variances, descending.
    eigenvectors : ndarray of shape (d, k)
        One component a column.
    explained_ratio : ndarray of shape (d,)
        Every component's share of the variance, kept or not.
    mean : ndarray of shape (d,)
    """

    projected: Array
    eigenvalues: Array
    eigenvectors: Array
    explained_ratio: Array
    mean: Array


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """Each component's variance and share. It prints as a table, and is HTML in a notebook."""

    variance: Array
    ratio: Array
    cumulative: Array
    notes: tuple[str, ...]

    def _cells(self) -> list[tuple[str, ...]]:
        columns = zip(self.variance, self.ratio, self.cumulative, strict=True)
        return [
            ("component", "variance", "ratio", "cumulative"),
            *(
                (f"PC{i}", f"{v:.6g}", f"{r:.4f}", f"{c:.4f}")
                for i, (v, r, c) in enumerate(columns, 1)
            ),
        ]

    def __repr__(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in cells]
        return "\n".join([*lines, *self.notes])

    def _repr_html_(self) -> str:
        from html import escape

        rows = "".join(
            "<tr>" + "".join(f"<td>{c}</td>" if i else f"<th>{c}</th>" for c in row) + "</tr>"
            for i, row in enumerate(self._cells())
        )
        # Notebooks would typeset text between dollar signs, unless told not to.
        notes = "".join(
            f'<p class="tex2jax_ignore mathjax_ignore">{escape(n)}</p>' for n in self.notes
        )
        return f"<table>{rows}</table>{notes}"
