"""The error for a model that has seen no data."""

from __future__ import annotations

import functools
import sys
from typing import Any


class NotFittedError(ValueError, AttributeError):
    """A result was asked for before ``fit``. scikit-learn's ``NotFittedError`` catches it too."""

    def __reduce__(self) -> tuple[Any, ...]:
        return not_fitted, self.args


def not_fitted(message: str) -> NotFittedError:
    # A program that names scikit-learn's class has imported it, so there is no need to.
    theirs = sys.modules.get("sklearn.exceptions")
    return (_joined(theirs.NotFittedError) if theirs else NotFittedError)(message)


@functools.cache
def _joined(base: type) -> type[NotFittedError]:
    return type("NotFittedError", (NotFittedError, base), {})
