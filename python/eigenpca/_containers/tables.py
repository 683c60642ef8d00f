"""What all tables share, and the choice of a library's adapter."""

from __future__ import annotations

import importlib
import re
import sys
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from eigenpca._arrays import Array, as_dense, is_null
from eigenpca._values import Dense, InMemory, Marked, Names, Table, names_of

#: What pandas calls an unnamed index when it writes it as a column.
STORED_INDEX = re.compile(r"__index_level_\d+__")


class Frame(ABC):
    """A table of any library. ``labels`` are those of its features."""

    def __init__(self, native: Any, rows: int, labels: list[Any]) -> None:
        self.native = native
        self.rows = rows
        self.labels = labels

    @abstractmethod
    def column(self, j: int) -> Dense:
        """A feature's values, in place if possible. A column of lists gives a matrix."""

    @abstractmethod
    def replace(self, columns: dict[int, Array]) -> Any:
        """A copy of the table with new values in some features."""

    def is_copied(self) -> bool:
        """Whether ``read`` has to copy the values, as when they lie in several pieces."""
        return False

    def slice(self, start: int, stop: int) -> Any:
        return self.native[start:stop]

    def width(self) -> int:
        first = as_table(self.slice(0, 1))
        assert first is not None
        return first.read()[0].shape[1]

    def name(self, j: int) -> str:
        return f"Column {self.labels[j]!r}"

    def read(self) -> tuple[InMemory, Names]:
        columns = [self.column(j) for j in range(len(self.labels))]
        if len(columns) == 1 and len(columns[0].shape) == 2:
            return columns[0], None
        for j, column in enumerate(columns):
            if len(column.shape) != 1:
                raise ValueError(
                    f"{self.name(j)} holds lists. Select it alone, as the matrix of its lists, or "
                    "spread them over separate columns."
                )
        return Table((self.rows, len(columns)), columns), names_of(self.labels)


def as_table(X: Any) -> Frame | None:
    """``X`` as a table, if it is one. So is a single column that holds lists."""
    for library, adapter in (("pandas", "pandas"), ("pyarrow", "arrow")):
        if library in sys.modules and any(_is_from(kind, library) for kind in type(X).__mro__):
            return _adapted(adapter, X)
    if hasattr(type(X), "colnames"):
        return Records(X, len(X), list(X.colnames))
    if isinstance(X, np.ndarray):
        return Records(X, len(X), list(X.dtype.names)) if X.dtype.names and X.ndim == 1 else None
    if hasattr(type(X), "columns") or _is_from(type(X), "polars"):
        return _adapted("polars", X)
    return None


def make_table(kind: str, values: Array, names: list[str], like: Any) -> Any:
    """A pandas or Polars table. It takes the index of ``like``, if both have one."""
    library = importlib.import_module(kind)
    if kind == "polars":
        return library.DataFrame(values, schema=names, orient="row")
    indexed = isinstance(like, library.DataFrame | library.Series)
    index = like.index if indexed else getattr(like, "obs_names", None)
    return library.DataFrame(values, index, names, copy=False)


def stack_lists(cells: Array, name: str) -> Dense:
    """The numbers in an array of objects, or the matrix of its lists. A null is a row of gaps."""
    first: Any = next((cell for cell in cells if not _is_gap(cell)), None)
    if np.ndim(first) == 0:
        return as_dense(cells, name)
    gap = np.ma.masked_array(np.asarray(first), True)
    return as_dense([gap if _is_gap(cell) else cell for cell in cells], name)


def with_gaps(values: Dense, mask: Array) -> Dense:
    """``values``, with further gaps. A matrix has one flag for each row."""
    marked = values if isinstance(values, Marked) else Marked(values)
    mask = np.broadcast_to(mask[:, None], values.shape) if len(values.shape) == 2 else mask
    either = mask if marked.mask is None else mask | marked.mask
    return Marked(marked.array, either, marked.codes, marked.bfloat16)


class Records(Frame):
    """A record array, or an astropy table."""

    def column(self, j: int) -> Dense:
        column = self.native[self.labels[j]]
        if getattr(column, "dtype", None) == np.dtype(object) and not hasattr(column, "mask"):
            return stack_lists(np.asarray(column), self.name(j))
        # A FITS table's header may name an integer that stands for a null.
        if hasattr(type(self.native), "formats") and isinstance(
            null := self.native.columns[j].null, int
        ):
            return Marked(np.asarray(column), column == null)
        return as_dense(column, self.name(j))

    def replace(self, columns: dict[int, Array]) -> Any:
        old = self.native
        new = {self.labels[j]: values for j, values in columns.items()}
        if isinstance(old, np.ndarray):
            fields = [np.asarray(new.get(label, old[label])) for label in self.labels]
            types = [(label, f.dtype) for label, f in zip(self.labels, fields, strict=True)]
            records = np.rec.fromarrays(fields, types)
            return records if isinstance(old, np.recarray) else np.asarray(records)
        table = old.copy()
        for label, values in new.items():
            unit = old[label].unit
            table.replace_column(label, table.Column(values, unit=unit))
        return table


def _is_gap(cell: object) -> bool:
    return is_null(cell) or (isinstance(cell, float) and np.isnan(cell))


def _is_from(kind: type, library: str) -> bool:
    return kind.__module__.partition(".")[0] == library


def _adapted(module: str, X: Any) -> Frame | None:
    """Each of these modules imports its library."""
    frame: Frame | None = importlib.import_module(f"eigenpca._containers.{module}").as_table(X)
    return frame
