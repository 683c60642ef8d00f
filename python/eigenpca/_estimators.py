"""The public estimators and functions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import ArrayLike

from eigenpca import _core
from eigenpca._inputs import refuse_iterator
from eigenpca._methods import Methods, Self
from eigenpca._results import PCAResult

if TYPE_CHECKING:
    from eigenpca._files import File

Components = int | float | Literal["mle", "kaiser", "elbow", "parallel"] | None
Standardize = bool | Literal["pareto", "binomial"] | ArrayLike
Missing = Literal["error", "drop", "mean", "zero", "iterative"]
Solver = Literal[
    "auto", "covariance_eigh", "gram", "full", "lanczos", "arpack", "randomized", "jacobi"
]


class PCA(Methods):
    """Principal component analysis, with scikit-learn's interface.

    Parameters
    ----------
    n_components : int, float, {"mle", "kaiser", "elbow", "parallel"} or None
        A count; a fraction in (0, 1], for the fewest components that reach it; a rule; or all.
    whiten : bool
        Give the scores unit variance. Components beyond the rank give 0.
    svd_solver : {"auto", "covariance_eigh", "gram", "full", "lanczos", "randomized", "jacobi"}
        All but ``"randomized"`` meet the same accuracy bound. ``"arpack"`` means ``"lanczos"``.
        One may hand over to another; ``report_.solver`` names the one that gave the result.
    random_state : int, NumPy generator or None
        Seeds ``"randomized"`` and ``"parallel"``. None is the same as 0.
    copy, power_iteration_normalizer
        No effect: the input is never changed, and power iterations are always orthonormalised.
    tol : float
        For ``missing="iterative"``: it has settled when a round moves no parameter by more than
        this share of its feature's deviation. 0 means 1e-7 (1e-5 for float32).
    iterated_power, n_oversamples
        The power iterations and the extra vectors of ``"randomized"``.
    center : bool
        Subtract each feature's mean.
    standardize : bool, {"pareto", "binomial"} or array-like of shape (d,)
        Divide each feature by its standard deviation; by the root of that; by sqrt(2p(1 - p)) with
        p = mean / 2, for allele counts; or by the given divisors.
    clip : float or None
        Limit the centred and scaled values to this size, and centre them again.
    missing : {"error", "drop", "mean", "zero", "iterative"}
        What to do with gaps. Unless it is ``"error"``, a column with nothing observed is left out.
        Infinity is always an error.
    missing_values : float or None
        A code that marks a gap, such as -1. NaN, a null and a masked value always do.
    robust : bool
        Fit only the rows that are not outliers, which may be up to a quarter. See ``inliers_``.
    halflife : float or None
        A row's weight halves with every ``halflife`` rows that follow it.
    ridge : float
        Added to the covariance's diagonal; it steadies whitening and likelihoods.
    n_jobs : int or None
        Threads. None follows ``OMP_NUM_THREADS`` and threadpoolctl; -1 is every CPU.
    progress : bool
        Show a tqdm bar during long calls.

    Examples
    --------
    >>> model = PCA(1).fit([[0, 0], [1, 2], [2, 4]])
    >>> model.explained_variance_.round(6)
    array([5.])
    """

    def __init__(
        self,
        n_components: Components = None,
        *,
        whiten: bool = False,
        svd_solver: Solver = "auto",
        random_state: Any = None,
        copy: bool = True,
        tol: float = 0.0,
        iterated_power: int | Literal["auto"] = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: Literal["auto", "QR", "LU", "none"] = "auto",
        center: bool = True,
        standardize: Standardize = False,
        clip: float | None = None,
        missing: Missing = "error",
        missing_values: float | None = None,
        robust: bool = False,
        halflife: float | None = None,
        ridge: float = 0.0,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.random_state = random_state
        self.copy = copy
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.center = center
        self.standardize = standardize
        self.clip = clip
        self.missing = missing
        self.missing_values = missing_values
        self.robust = robust
        self.halflife = halflife
        self.ridge = ridge
        self.n_jobs = n_jobs
        self.progress = progress


class IncrementalPCA(Methods):
    """PCA whose ``fit`` starts a stream that ``partial_fit`` can always continue.

    It has scikit-learn's parameters, and those of :class:`PCA` that a stream can apply. The result
    is exact, except after ``partial_fit``, ``merge`` or an iterator with over 8,192 features.
    ``batch_size`` has no effect.
    """

    def __init__(
        self,
        n_components: Components = None,
        *,
        whiten: bool = False,
        copy: bool = True,
        batch_size: int | None = None,
        center: bool = True,
        standardize: Standardize = False,
        missing: Missing = "error",
        missing_values: float | None = None,
        halflife: float | None = None,
        ridge: float = 0.0,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.copy = copy
        self.batch_size = batch_size
        self.center = center
        self.standardize = standardize
        self.missing = missing
        self.missing_values = missing_values
        self.halflife = halflife
        self.ridge = ridge
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self: Self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Start a new stream with ``X``, and find its components."""
        return self._learn(_core.Estimator(), "start", X, sample_weight)

    @property
    def batch_size_(self) -> int:
        """What scikit-learn would use."""
        default = 5 * self.n_features_in_
        return int(self.batch_size or default)


def pca(X: Any, k: Components = None, *, sample_weight: Any = None, **options: Any) -> PCAResult:
    """PCA in one call.

    Parameters
    ----------
    X : array-like of shape (n, d)
    k : int, float, str or None
        As ``n_components`` of :class:`PCA`.
    sample_weight : array-like of shape (n,), optional
    **options
        Any other parameter of :class:`PCA`.
    """
    refuse_iterator(X)
    model = PCA(k, **options)
    model._all_ratios = True
    model.fit(X, sample_weight=sample_weight)
    return PCAResult(
        model._map("transform", X),
        model.explained_variance_,
        model.components_.T,
        model._model().all_ratios.copy(),
        model.mean_,
    )


def load(path: File) -> PCA | IncrementalPCA:
    """Open a file that ``save`` wrote, in Python or in C++. It runs no code from the file.

    ``path`` may also be a file that is open for reading bytes.
    """
    from eigenpca import _files

    model: PCA | IncrementalPCA = _files.load(path, PCA, IncrementalPCA)  # type: ignore[assignment]
    return model
