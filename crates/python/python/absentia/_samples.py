"""Tables with samples in rows, on their way to the native module and back."""

import sys
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _frames, _native
from ._settings import Path

_GAPS = ["", "na", "nan", "n/a", "#n/a", "<na>", "null", "none", "\\n", "filtered"]


class MatrixFile:
    """A table of measurements as `read_matrix` returns it. `Imputer` takes it as it is.

    Attributes:
        values: samples in rows and features in columns, with NaN in the gaps.
        samples, features: their labels, or None.
        genes: each feature's gene, where the format has them, or None.
        format: the tool or standard that the file comes from.
        notes: what the reader worked out about the file.
    """

    def __init__(self, file: _native.MatrixFile, design: dict[str, Any] | None = None) -> None:
        self._file, self._design = file, design
        self.values: NDArray[np.float64] = file.values().T
        self.samples, self.features = file.samples(), file.features()
        self.genes, self.format, self.notes = file.genes(), file.format(), file.notes()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)

    def __repr__(self) -> str:
        samples, features = self.values.shape
        return f"<MatrixFile: {self.format} of {samples} samples and {features} features>"

    def to_pandas(self) -> Any:
        """A pandas frame with samples in rows."""
        return import_module("pandas").DataFrame(
            self.values, self.samples, self.features, copy=True
        )

    def write(self, filled: Any, path: Path) -> None:
        """Writes the file again with its gaps taken from `filled`, and everything else as it was."""
        table = Samples(filled)
        if table.values.shape != self.values.shape:
            raise ValueError(f"expected the shape {self.values.shape}, not {table.values.shape}")
        for ours, theirs in (
            (self.features, table.features),
            (self.samples, table.sample_labels()),
        ):
            if ours and theirs and ours != theirs:
                raise ValueError(
                    "the filled table has other labels than the file, or another order"
                )
        self._file.write(table.native(0, labelled=False), path)


class Samples:
    """The numbers of an array or a frame, and what is needed to give a result the same form."""

    def __init__(self, X: Any) -> None:
        self.source, self.library = X, _frames.library(X) if _frames.is_frame(X) else None
        self.features: list[str] | None = None
        #: A frame's column names as they are, unless they only count the columns.
        self.columns: list[Any] | None = None
        #: The design that `read_matrix` was given.
        self.design_spec = X._design if isinstance(X, MatrixFile) else None
        #: A Polars frame has no index, so its first column may hold the labels.
        self.label_column: str | None = None
        if _frames.is_sparse(X):
            raise ValueError(
                "sparse input is not supported: pass a dense table with NaN in its gaps"
            )
        if isinstance(X, MatrixFile):
            self.features = X.features
        elif self.library == "pandas":
            names = X.columns.tolist()
            self.features = names if set(map(type, names)) == {str} else None
            self.columns = None if type(X.columns).__name__ == "RangeIndex" else names
            X = _pandas_values(X)
        elif self.library == "polars":
            X = _polars_numbers(X)
            if X.width > 1 and _is_polars_text(X.dtypes[0]):
                self.label_column = X.columns[0]
                X = X.drop(self.label_column)
            self.features = self.columns = X.columns
            X = _polars_values(X)
        self.values = _checked(X)

    def log_mode(self, asked: str) -> str:
        """`asked`, with `auto` settled where a file's format says what scale it is on."""
        if asked == "auto" and isinstance(self.source, MatrixFile):
            return self.source._file.log_mode()
        return asked

    def sample_labels(self) -> list[str] | None:
        if isinstance(self.source, MatrixFile):
            return self.source.samples
        if self.label_column is not None:
            return list(map(str, self.source[self.label_column].to_list()))
        if self.library == "pandas" and type(self.source.index).__name__ != "RangeIndex":
            return list(map(str, self.source.index.tolist()))
        return None

    def native(self, threads: int, *, labelled: bool) -> _native.Table:
        if labelled:
            return _native.Table(self.values, self.features, self.sample_labels(), threads)
        return _native.Table(self.values, None, None, threads)

    def like(self, by_feature: NDArray[np.float64]) -> Any:
        """A result, which has features in rows, in the form of the source."""
        if self.library == "pandas":
            frame = import_module("pandas").DataFrame
            return frame(by_feature.T, self.source.index, self.source.columns, copy=False)
        if self.library == "polars":
            frame = import_module("polars").from_numpy(by_feature.T, self.features, orient="row")
            if self.label_column is not None:
                frame.insert_column(0, self.source[self.label_column])
            return frame
        return by_feature.T


def _pandas_values(frame: Any) -> Any:
    values = frame.to_numpy()
    if values.dtype != object:
        return values
    try:
        return np.where(frame.isna().to_numpy(), np.nan, values).astype(np.float64)
    except (TypeError, ValueError) as cause:
        others = frame.select_dtypes(exclude=["number", "bool"]).columns.tolist()[:5]
        raise ValueError(
            f"{others} must hold numbers, and labels go in the index: {cause}"
        ) from None


def _is_polars_text(dtype: Any) -> bool:
    polars = import_module("polars")
    return dtype in (polars.String, polars.Categorical, polars.Enum)


def _polars_numbers(frame: Any) -> Any:
    """Polars reads a column of numbers as text if it spells a gap as `NA`. Such columns become numbers."""
    polars = import_module("polars")
    columns = []
    for name in (name for name, dtype in frame.schema.items() if dtype == polars.String):
        text = frame[name].str.strip_chars()
        numbers = text.cast(polars.Float64, strict=False)
        gaps = text.str.to_lowercase().is_in(_GAPS).fill_null(value=True)
        # A first column of numbers without a gap holds labels such as `007`.
        is_labels = name == frame.columns[0] and not gaps.any()
        if not is_labels and (numbers.is_not_null() | gaps).all():
            columns.append(numbers)
    return frame.with_columns(columns) if columns else frame


def _polars_values(frame: Any) -> Any:
    polars = import_module("polars")
    types = set(frame.dtypes)
    if others := {t for t in types if not (t.is_numeric() or t in (polars.Null, polars.Boolean))}:
        names = [name for name, dtype in frame.schema.items() if dtype in others][:5]
        raise ValueError(f"{names} must hold numbers; only the first column may hold labels")
    return (frame if types <= {polars.Float64} else frame.cast(polars.Float64)).to_numpy()


def _checked(X: Any) -> NDArray[np.float64]:
    """The messages keep to scikit-learn's wording, which its checks look for."""
    values = np.asarray(X)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if values.dtype.kind in "mM":
        raise ValueError(f"X must hold numbers, not {values.dtype}")
    if values.ndim != 2:
        raise ValueError(
            f"Expected 2D array with samples in rows, got {values.ndim}D array instead. "
            "Reshape your data with array.reshape(1, -1) if it is a single sample."
        )
    for size, what in zip(values.shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(
                f"Found array with 0 {what}(s) (shape={values.shape}) while a minimum of 1 is required."
            )
    if isinstance(X, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(X), np.nan, values)
    if values.dtype == object and (pandas := sys.modules.get("pandas")):
        values = np.where(pandas.isna(values), np.nan, values)
    return np.require(values, np.float64, ["A", "C" if values.flags.c_contiguous else "F"])
