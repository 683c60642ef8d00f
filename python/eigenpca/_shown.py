"""The attribute values that a user has assigned, or holds and may change in place."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np

from eigenpca._arrays import Array
from eigenpca._edits import FIELDS


class Loan:
    """A writable copy of one of the compiled model's arrays."""

    def __init__(self, known: Array) -> None:
        self.known = known
        self.memory = bytearray(known)
        #: Dead once the user has let go of the array and of every view of it.
        self.lent: weakref.ref[Array] | None = None

    def held(self) -> Array | None:
        return self.lent() if self.lent else None

    def array(self) -> Array:
        array = self.held()
        if array is None:
            array = np.ndarray(self.known.shape, self.known.dtype, self.memory)
            self.lent = weakref.ref(array)
        return array


class Shown:
    """Which attribute values the compiled model may lack."""

    def __init__(self) -> None:
        self.assigned: dict[str, Any] = {}
        self._loans: dict[str, Loan] = {}

    def get(self, name: str) -> Any:
        """The value that was assigned or lent, or None."""
        loan = self._loans.get(name)
        return self.assigned.get(name) if loan is None else self._hand_out(name, loan)

    def lend(self, name: str, known: Array) -> Array:
        """A writable copy of ``known``, which is watched for changes."""
        # If two threads ask at once, both get the first one's.
        return self._hand_out(name, self._loans.setdefault(name, Loan(known)))

    def _hand_out(self, name: str, loan: Loan) -> Array:
        array = loan.array()
        self._loans[name] = loan  # again, in case another thread has just ended it
        return array

    def assign(self, name: str, value: Any) -> None:
        loan = self._loans.get(name)
        # `model.components_ *= -1` assigns the array that was lent.
        if loan is None or value is None or value is not loan.held():
            self._loans.pop(name, None)
            self.assigned[name] = value

    def changes(self) -> dict[str, Any]:
        """Also ends the loans that came back unchanged, so that later calls need not compare."""
        changes = self.assigned.copy()
        for name, loan in self._loans.copy().items():
            lent = loan.lent
            returned = loan.held() is None
            if loan.memory != loan.known:
                changes[name] = loan.array()
            elif returned:
                self._loans.pop(name, None)
                if loan.lent is not lent:  # another thread took it out meanwhile
                    self._loans.setdefault(name, loan)
        return changes

    def keep(self, changes: dict[str, Any], resized: bool) -> Shown:
        """What is still lent once ``changes`` are in the compiled model."""
        kept = Shown()
        for name, loan in self._loans.copy().items():
            if name in changes:
                loan.known = loan.array().copy()
            if name in changes or not (resized and "k" in FIELDS[name][1]):
                kept._loans[name] = loan
        return kept
