"""pandas and Polars, which are imported only once the caller has used them."""

import sys
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np


def library(data: Any) -> str | None:
    """`"pandas"` or `"polars"` if `data` is a frame, series or index of that library."""
    if isinstance(data, np.ndarray):
        return None
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(data, (pandas.DataFrame, pandas.Series, pandas.Index)):
        return "pandas"
    if polars and isinstance(data, (polars.DataFrame, polars.Series)):
        return "polars"
    return None


def is_frame(data: Any) -> bool:
    return library(data) is not None and len(data.shape) == 2


def is_sparse(data: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(data))


def text_columns(data: Any) -> dict[str, list[str]]:
    """The columns of a frame or a dictionary as text, with nulls empty. A pandas index of labels is one."""
    if library(data) == "pandas":
        if type(data.index).__name__ != "RangeIndex" and (
            data.index.name or data.index.dtype.kind not in "iu"
        ):
            data = data.reset_index(allow_duplicates=True)
        data = data.astype(object).where(data.notna(), None).to_dict("list")
    elif library(data) == "polars":
        data = data.to_dict(as_series=False)
    if not isinstance(data, Mapping):
        raise TypeError(f"expected a path, a frame or a dictionary, not {type(data).__name__}")
    return {
        str(name): ["" if cell is None or str(cell) == "nan" else str(cell) for cell in cells]
        for name, cells in data.items()
    }


def table(columns: dict[str, Any], kind: str | None) -> Any:
    """A frame of the library `kind`, or else a dictionary of arrays."""
    if kind == "pandas":
        return import_module(kind).DataFrame(columns, copy=False)
    if kind == "polars":
        return import_module(kind).DataFrame(
            {name: _plain(cells) for name, cells in columns.items()}
        )
    return {name: np.asarray(cells) for name, cells in columns.items()}


def _plain(cells: Any) -> Any:
    """Polars would keep an array of Python objects opaque."""
    return cells.tolist() if isinstance(cells, np.ndarray) and cells.dtype == object else cells
