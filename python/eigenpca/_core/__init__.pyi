from collections.abc import Callable, Sequence
from typing import Any, overload

from eigenpca._arrays import Array
from eigenpca._values import Values

_Parameters = object  # an estimator, whose attributes are read, or a dict
_Progress = Callable[[str, float], None] | None
_Names = Sequence[str] | None

def config() -> dict[str, Any]: ...
def calibrate(
    state: Estimator,
    values: Values,
    names: _Names,
    weights: Array | None,
    parameters: _Parameters,
    alpha: float,
    folds: int,
    progress: _Progress,
) -> None: ...
def varimax(model: Model, parameters: _Parameters) -> tuple[Array, Array, Array]: ...
def feature_table(model: Model, kind: str, parameters: _Parameters) -> Array: ...
def call_parameters(parameters: _Parameters) -> dict[str, Any]: ...
def run_job(
    job: bytes,
    values: Values,
    names: _Names,
    number: int,
    first: int | None,
    weights: Array | None,
    parameters: _Parameters,
) -> bytes: ...
def merge_results(job: bytes, results: Sequence[bytes]) -> bytes: ...

class Model:
    """Its attributes are read-only. model_fields.hpp lists them all."""

    n_features: int
    n_components: int
    n_samples: float
    noise_deviation: float
    single: bool
    missing: str
    clip: float
    ridge: float
    missing_values: float
    components: Array
    singular_values: Array
    deviations: Array
    explained_variance_ratio: Array
    all_ratios: Array
    later_ratios: Array
    mean: Array
    mean_low: Array
    scale: Array
    fill: Array
    feature_deviations: Array
    inliers: Array
    null_components: tuple[int, ...]
    tied: tuple[int, ...]
    empty_features: tuple[int, ...]
    limits: tuple[float, float] | None
    def __init__(self, n_features: int, single: bool, parameters: _Parameters) -> None: ...
    def replace(self, fields: dict[str, Any]) -> Model: ...
    def select(self, kept: Sequence[int]) -> Model: ...
    def truncate(self, k: int) -> Model: ...
    def affine(self, parameters: _Parameters) -> tuple[Array, Array]: ...

def encode(state: Estimator, parameters: _Parameters, notes: str) -> bytes: ...
def decode(read: Callable[[int], bytes]) -> tuple[Estimator, dict[str, Any], bytes]: ...

class Estimator:
    @overload
    def __init__(self) -> None: ...
    @overload
    def __init__(self, encoded: bytes) -> None: ...
    def fit(
        self,
        values: Values,
        names: _Names,
        weights: Array | None,
        parameters: _Parameters,
        progress: _Progress,
    ) -> None: ...
    def partial_fit(
        self,
        values: Values,
        names: _Names,
        weights: Array | None,
        parameters: _Parameters,
        progress: _Progress,
    ) -> None: ...
    def start(
        self,
        values: Values,
        names: _Names,
        weights: Array | None,
        parameters: _Parameters,
        progress: _Progress,
    ) -> None: ...
    def copy(self) -> Estimator: ...
    def merge(self, other: Estimator, parameters: _Parameters) -> None: ...
    def model(self, parameters: _Parameters) -> Model: ...
    def assign(self, model: Model, names: Sequence[str]) -> None: ...
    def map_rows(
        self,
        method: str,
        values: Values,
        names: _Names,
        parameters: _Parameters,
        progress: _Progress,
        out: Array | None,
    ) -> Array: ...
    def covariance(self, inverse: bool, parameters: _Parameters) -> Array: ...
    def empty_result(
        self, method: str, values: Values, names: _Names, parameters: _Parameters
    ) -> Array: ...
    def n_features(self) -> int: ...
    def n_samples(self) -> float: ...
    def feature_names(self) -> list[str]: ...
    def save(self, path: bytes, parameters: _Parameters, notes: str) -> None: ...
    @staticmethod
    def load(path: bytes) -> tuple[Estimator, dict[str, Any], bytes]: ...
