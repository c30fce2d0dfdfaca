"""Columns of ids, on their way to the native module and back.

A model compares ids as text, so `7` and `"7"` are the same id, and `"007"` is another.
"""

from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _frames, _native

#: The types of the missing values of pandas.
_ABSENT = ("NAType", "NaTType")


class Ids:
    """A column of ids, numbered in order of first appearance."""

    def __init__(self, cells: Any) -> None:
        self.cells = cells = as_column(cells)
        self.native = _encode(cells)

    def distinct(self) -> Any:
        """Each id once, in its own type."""
        return take(self.cells, self.native.firsts().astype(np.intp))


def as_column(cells: Any) -> Any:
    """A series as it is, and anything else as a one-dimensional array."""
    if _frames.library(cells) is None:
        cells = _array(cells)
    if len(cells.shape) != 1:
        raise ValueError(f"a column has one dimension, but this has the shape {cells.shape}")
    return cells


def _array(cells: Any) -> NDArray[Any]:
    if isinstance(cells, str | bytes) or not hasattr(cells, "__iter__"):
        cells = [cells]
    if isinstance(cells, np.ma.MaskedArray) and cells.mask.any():
        # A masked number is NaN and anything else None, which every column takes as missing.
        missing = np.array(np.nan if cells.dtype.kind in "biuf" else None)
        return np.where(cells.mask, missing, cells.data)
    if hasattr(cells, "__array__"):
        return np.asarray(cells).reshape(-1) if np.ndim(cells) == 0 else np.asarray(cells)
    cells = list(cells)
    # NumPy would turn a mixture into strings, and huge integers into floats.
    if len(set(map(type, cells))) == 1 and isinstance(cells[0], int | float | np.number):
        numbers = np.asarray(cells)
        if numbers.dtype.kind != "f" or not isinstance(cells[0], int):
            return numbers
    return np.fromiter(cells, object, len(cells))


def take(cells: Any, positions: NDArray[Any]) -> Any:
    kind = _frames.library(cells)
    if kind == "polars":
        return cells.gather(positions)
    if kind == "pandas":
        return np.asarray(cells)[positions] if _is_plain(cells) else cells.array.take(positions)
    return cells.take(positions)


def _is_plain(series: Any) -> bool:
    """Whether a pandas series holds a NumPy array."""
    return isinstance(series.dtype, np.dtype)


def joined(first: Any, second: Any) -> NDArray[Any]:
    first, second = np.asarray(first), np.asarray(second)
    same = first.dtype.kind == second.dtype.kind
    return np.concatenate([first, second], dtype=None if same else object)


def _encode(cells: Any) -> _native.Column:
    kind = _frames.library(cells)
    if kind == "pandas" and not (_is_plain(cells) and cells.dtype.kind in "iuf"):
        codes, names = cells.factorize()
        return _native.Column.of_codes(codes.astype(np.int64, copy=False), _texts(names.tolist()))
    if kind == "polars":
        if cells.null_count():
            raise ValueError("an id is missing")
        if (polars := import_module(kind)).String == cells.dtype:
            names = cells.unique()
            codes = cells.cast(polars.Enum(names)).to_physical().to_numpy()
            return _native.Column.of_codes(codes.astype(np.int64), names.to_list())
    array = np.asarray(cells)
    if array.dtype.kind == "f":
        if np.isnan(array).any():
            raise ValueError("an id is missing")
        _check_exact(np.abs(array).max(initial=0), array.dtype)
        if (array == np.trunc(array)).all():
            array = array.astype(np.int64)
    if array.dtype.kind in "iu":
        wide = np.uint64 if array.dtype == np.uint64 else np.int64
        return _native.Column.of_integers(np.require(array, wide, ["C", "A"]))
    return _native.Column.of_objects(array.tolist(), _text)


def _check_exact(size: float, dtype: Any) -> None:
    if size > 2.0 ** (np.finfo(dtype).nmant + 1):
        raise ValueError(f"the id {size} is too large for a float to hold exactly; use integers")


def _texts(ids: list[Any]) -> list[str]:
    return ids if set(map(type, ids)) <= {str} else list(map(_text, ids))


def _text(value: Any) -> str:
    if isinstance(value, float | np.floating) and not np.isnan(value):
        _check_exact(abs(float(value)), type(value))
        return str(int(value)) if float(value).is_integer() else str(value)
    if isinstance(value, float | np.floating | None) or type(value).__name__ in _ABSENT:
        raise ValueError("an id is missing")
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
