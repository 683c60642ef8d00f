"""What Python adds to a model file: the class, and parameters that C++ has no use for."""

from __future__ import annotations

import json
import os
from typing import Any, TypeVar

import numpy as np

from eigenpca import _core
from eigenpca._fitted import Fitted

Model = TypeVar("Model", bound=Fitted)


def save(model: Fitted, path: str | os.PathLike[str]) -> None:
    state = model._fitted()
    params = {
        k: v.item() if isinstance(v, np.generic) else v for k, v in model.get_params().items()
    }
    notes = {
        "class": next(
            c.__name__ for c in type(model).__mro__ if c.__module__.startswith("eigenpca.")
        ),
        "params": {k: v for k, v in params.items() if isinstance(v, int | float | str | None)},
        "output": model._sklearn_output_config.get("transform"),
        "numbered": model._numbered,
    }
    state.save(_encoded(path), vars(model), json.dumps(notes))


def load(path: str | os.PathLike[str], default: type[Model], *others: type[Model]) -> Model:
    state, params, text = _core.Estimator.load(_encoded(path))
    try:
        notes: dict[str, Any] = dict(json.loads(text))
        params.update(notes["params"])
    except (ValueError, TypeError, KeyError, RecursionError):
        notes = {}  # C++ wrote the file, and its notes are its own
    kind = next((c for c in others if c.__name__ == notes.get("class")), default)
    model = kind(**{name: params[name] for name in kind._defaults() if name in params})
    model._state = state
    model._numbered = bool(notes.get("numbered"))
    return model.set_output(transform=notes.get("output"))


def _encoded(path: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError(f"The path {path!r} holds a null character. Remove it.")
    return encoded
