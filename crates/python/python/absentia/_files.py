"""The command's file readers."""

import os
import warnings
from collections.abc import Sequence
from typing import Any, Literal

from . import _frames, _native
from ._ratings import ROLES, Ratings
from ._samples import MatrixFile
from ._settings import Path

Missing = str | float | Sequence[str | float]
Decimal = Literal["point", "comma", ".", ","]


def _optional(value: str | int | None) -> str | None:
    return None if value is None else str(value)


def _listed(values: Missing) -> list[str]:
    return list(map(str, [values] if isinstance(values, str | int | float) else values))


def _spelling(missing_value: Missing, sheet: str | int | None, **others: Any) -> dict[str, Any]:
    return others | {"missing_values": _listed(missing_value), "sheet": _optional(sheet)}


def _warn(notes: list[str]) -> None:
    for note in notes:
        if note.startswith("Warning: "):
            warnings.warn(note.removeprefix("Warning: "), stacklevel=3)


def design_spec(
    design: Any,
    group: str | None = None,
    batch: str | None = None,
    covariates: str | Sequence[str] = (),
) -> dict[str, Any]:
    """A design as the native module takes it, from a path, a frame or a dictionary of columns."""
    spec = {"group": group, "batch": batch, "covariates": _listed(covariates)}
    if isinstance(design, str | os.PathLike):
        return spec | {"path": design, "header": [], "rows": []}
    columns = _frames.text_columns(design)
    rows = list(map(list, zip(*columns.values(), strict=True)))
    return spec | {"path": None, "header": list(columns), "rows": rows}


def read_ratings(
    path: Path,
    *,
    user_column: str | int | None = None,
    item_column: str | int | None = None,
    rating_column: str | int | None = None,
    time_column: str | int | None = None,
    time_format: str | None = None,
    wide: bool = False,
    implicit: bool = False,
    keep_null_ids: bool = False,
    text_ids: bool = False,
    separator: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: Decimal | None = None,
    missing_value: Missing = (),
) -> Ratings:
    """Reads ratings or clicks from text, gzip, xlsx, Parquet or JSON Lines.

    The options are the command's, so a column or a sheet is a name or a position from 1, and what
    they leave open is worked out. Ids become integers if all are written as such (`007` is not),
    unless `text_ids`.
    """
    spelling = _spelling(
        missing_value, sheet, separator=separator, header=header, encoding=encoding, decimal=decimal
    )
    layout = {
        "user_column": _optional(user_column),
        "item_column": _optional(item_column),
        "rating_column": _optional(rating_column),
        "time_column": _optional(time_column),
        "time_format": time_format,
        "wide": wide,
        "implicit": implicit,
        "keep_null_ids": keep_null_ids,
    }
    log, notes = _native.read_ratings(path, spelling, layout)
    _warn(notes)
    return Ratings._wrap(log, text_ids, notes)


def ratings_of(
    data: Any, columns: Sequence[Any] | None, threads: int, implicit: bool = False
) -> Ratings:
    """The ratings at a path, or in anything that `Ratings` takes."""
    if not isinstance(data, str | os.PathLike):
        return Ratings._of(data, columns, threads, implicit)
    names: dict[str, Any] = {
        f"{role}_column": "none" if name is None else name
        for role, name in zip(ROLES, columns or (), strict=False)
    }
    return read_ratings(data, implicit=implicit, **names)


def read_matrix(
    path: Path,
    *,
    columns: str | Sequence[str] = (),
    id_column: str | int | None = None,
    samples_in_rows: bool = False,
    zero_is_missing: bool = False,
    feature_column: str | int | Sequence[str | int] = (),
    sample_column: str | int | Sequence[str | int] = (),
    value_column: str | int | None = None,
    design: Any = None,
    group: str | None = None,
    batch: str | None = None,
    covariate: str | Sequence[str] = (),
    separator: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: Decimal | None = None,
    missing_value: Missing = (),
) -> MatrixFile:
    """Reads measurements from text, gzip, xlsx or Parquet, as the common tools export them.

    The options are the command's. `samples_in_rows` describes the file: the result always has
    samples in rows. A long table is pivoted. `design` is a path, a frame or a dictionary of columns
    with a row for each sample to read.
    """
    spelling = _spelling(
        missing_value, sheet, separator=separator, header=header, encoding=encoding, decimal=decimal
    )
    if design is None and (group or batch or covariate):
        raise ValueError("group, batch and covariate name columns of a design, and none is given")
    spec = None if design is None else design_spec(design, group, batch, covariate)
    layout = {
        "columns": _listed(columns),
        "id_column": _optional(id_column),
        "samples_in_rows": samples_in_rows,
        "zero_is_missing": zero_is_missing,
        "feature_columns": _listed(feature_column),
        "sample_columns": _listed(sample_column),
        "value_column": _optional(value_column),
        "design": spec,
    }
    file = MatrixFile(_native.MatrixFile(path, spelling, layout), spec)
    _warn(file.notes)
    return file
