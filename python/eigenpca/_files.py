"""What Python adds to a model file: the class, and parameters that C++ has no use for."""

from __future__ import annotations

import io
import json
import os
from typing import IO, Any, TypeVar

import numpy as np

from eigenpca import _core
from eigenpca._fitted import Fitted

Model = TypeVar("Model", bound=Fitted)
#: A path, or an open binary file.
File = str | os.PathLike[str] | IO[bytes]


def save(model: Fitted, file: File) -> None:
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
    if _is_path(file):
        state.save(_encoded(file), model, json.dumps(notes))
        return
    write = _binary(file, "write")
    left = _core.encode(state, model, json.dumps(notes))
    while left:
        # An unbuffered file may take only a part. Other writers take all, and may return nothing.
        written = write(left)
        if not isinstance(file, io.RawIOBase):
            break
        if written is None:
            raise BlockingIOError("The file would block. Pass one in blocking mode.")
        left = left[written:]


def load(file: File, default: type[Model], *others: type[Model]) -> Model:
    if _is_path(file):
        state, params, text = _core.Estimator.load(_encoded(file))
    else:
        read = _binary(file, "read")
        state, params, text = _core.decode(lambda most: bytes(read(most)))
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


def _is_path(file: File) -> bool:
    return isinstance(file, str | bytes | os.PathLike)


def _binary(file: File, method: str) -> Any:
    if isinstance(file, io.TextIOBase):
        raise TypeError(f"The file is open as text. Open it with mode '{method[0]}b'.")
    if not hasattr(file, method):
        raise TypeError(f"Pass a path or an open binary file, not {type(file).__name__}.")
    return getattr(file, method)


def _encoded(path: Any) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError(f"The path {path!r} holds a null character. Remove it.")
    return encoded
