"""The command's file readers."""

from collections.abc import Sequence
from typing import Any, Literal

from . import _native
from ._ratings import Ratings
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


def read_ratings(
    path: Path,
    *,
    user_column: str | int | None = None,
    item_column: str | int | None = None,
    rating_column: str | int | None = None,
    time_column: str | int | None = None,
    time_format: str | None = None,
    wide: bool = False,
    text_ids: bool = False,
    separator: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: Decimal | None = None,
    missing_value: Missing = (),
) -> Ratings:
    """Reads ratings from text, gzip or xlsx, working out whatever the options leave open.

    The options are the command's, so a column or a sheet is a name or a position from 1. Ids become
    integers if all are written as such (`007` is not), unless `text_ids`.
    """
    spelling = _spelling(
        missing_value, sheet, separator=separator, header=header, encoding=encoding, decimal=decimal
    )
    columns = list(map(_optional, (user_column, item_column, rating_column, time_column)))
    log, notes = _native.read_ratings(path, spelling, columns, time_format, wide)
    return Ratings._wrap(log, text_ids, notes)


def read_matrix(
    path: Path,
    *,
    columns: str | Sequence[str] = (),
    id_column: str | int | None = None,
    samples_in_rows: bool = False,
    zero_is_missing: bool = False,
    separator: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: Decimal | None = None,
    missing_value: Missing = (),
) -> MatrixFile:
    """Reads measurements from text, gzip or xlsx, or from MaxQuant, DIA-NN, GEO, GCT or PCL files.

    The options are the command's. `samples_in_rows` describes the file: the result always has
    samples in rows.
    """
    spelling = _spelling(
        missing_value, sheet, separator=separator, header=header, encoding=encoding, decimal=decimal
    )
    file = _native.MatrixFile(
        path, spelling, _listed(columns), _optional(id_column), samples_in_rows, zero_is_missing
    )
    return MatrixFile(file)
