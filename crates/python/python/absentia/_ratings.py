"""Ratings and pairs in any of the shapes that Python has for them."""

import os
import warnings
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _frames, _native
from ._ids import Ids, as_column, take

ROLES = ("user", "item", "rating", "time")


class Ratings:
    """Indexed ratings, as `read_ratings` returns them. A repeated pair keeps its latest rating.

    `data` is a pandas or Polars frame or a dictionary, whose columns are found by their usual
    names; a tuple of arrays `(users, items, ratings)`; rows of the same; or a SciPy sparse matrix
    of users by items. A fourth column holds times. `columns` names the user, item, rating and
    perhaps time columns of a frame. A row whose rating is NaN is passed over.

    Attributes:
        user_ids, item_ids: the distinct ids, in the type that they came in.
        notes: what a reader worked out about the file.
    """

    user_ids: Any
    item_ids: Any
    notes: list[str]

    def __init__(self, data: Any, columns: Sequence[Any] | None = None) -> None:
        self._set(data, columns, 0)

    def _set(self, data: Any, columns: Sequence[Any] | None, threads: int) -> None:
        users, items, values, *times = split(data, 3, columns)
        values = _floats(values)
        if np.isnan(values.min(initial=0)):
            rated = np.flatnonzero(~np.isnan(values))
            users, items, values = take(users, rated), take(items, rated), values[rated]
            times = [take(cells, rated) for cells in times]
        users, items = Ids(users), Ids(items)
        time = _times(times[0]) if times else None
        self._log = _native.Log(users.native, items.native, values, time, threads)
        self.user_ids, self.item_ids, self.notes = users.distinct(), items.distinct(), []
        self._library = _frames.library(data) or _frames.library(users.cells)

    @classmethod
    def _of(cls, data: Any, columns: Sequence[Any] | None, threads: int) -> "Ratings":
        """`data` as ratings; it may also be a path, or ratings already."""
        if isinstance(data, Ratings):
            return data
        if isinstance(data, str | os.PathLike):
            from ._files import read_ratings

            names = {
                f"{role}_column": name for role, name in zip(ROLES, columns or (), strict=False)
            }
            return read_ratings(data, **names)
        ratings = cls.__new__(cls)
        ratings._set(data, columns, threads)
        return ratings

    @classmethod
    def _wrap(cls, log: _native.Log, text_ids: bool, notes: list[str]) -> "Ratings":
        ratings = cls.__new__(cls)
        ratings._log, ratings._library, ratings.notes = log, None, notes
        ratings.user_ids, ratings.item_ids = map(as_column, log.ids(text_ids))
        return ratings

    def __len__(self) -> int:
        return len(self._log)

    def __repr__(self) -> str:
        users, items = len(self.user_ids), len(self.item_ids)
        return f"<Ratings: {len(self)} by {users} users of {items} items>"

    def _table(self, kind: str | None) -> Any:
        arrays = self._log.arrays()
        users = np.repeat(np.arange(len(self.user_ids)), np.diff(arrays["offsets"]))
        columns = {
            "user": take(self.user_ids, users),
            "item": take(self.item_ids, arrays["items"]),
            "rating": arrays["values"],
        }
        if arrays["times"] is not None:
            columns["time"] = arrays["times"]
        return _frames.table(columns, kind)

    def to_dict(self) -> dict[str, NDArray[Any]]:
        """The arrays `user`, `item`, `rating` and perhaps `time`, sorted by user."""
        return dict(self._table(None))

    def to_pandas(self) -> Any:
        """The columns of `to_dict` as a pandas frame."""
        return self._table("pandas")

    def to_polars(self) -> Any:
        """The columns of `to_dict` as a Polars frame."""
        return self._table("polars")


def is_table(data: Any) -> bool:
    """Whether `data` has columns, as opposed to being one."""
    if isinstance(data, list | tuple):
        return len(data) > 0 and _is_sequence(data[0])
    return isinstance(data, Mapping | Ratings) or len(getattr(data, "shape", ())) == 2


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or len(getattr(value, "shape", ())) == 1


def is_empty(data: Any) -> bool:
    if isinstance(data, str | os.PathLike):
        return False
    if isinstance(data, Mapping | tuple) and is_table(data):
        return not any(map(len, data.values() if isinstance(data, Mapping) else data))
    return bool(data.nnz == 0) if _frames.is_sparse(data) else len(data) == 0


def split(data: Any, needed: int, names: Sequence[Any] | None = None) -> list[Any]:
    """The user and item columns of `data`, then the ratings and any times if 3 are `needed`."""
    if isinstance(data, Ratings):
        data, names = data.to_dict(), None
    if _frames.is_sparse(data):
        entries = data.tocoo()
        columns = [entries.row, entries.col, entries.data]
    elif isinstance(data, Mapping) or _frames.is_frame(data):
        keys = list(data if isinstance(data, Mapping) else data.columns)
        columns = [data[key] for key in _pick(keys, needed, names)[: 2 if needed == 2 else 4]]
    elif not is_table(data):
        wanted = ", ".join(ROLES[:needed])
        raise ValueError(f"expected a table with the columns {wanted}, not {_brief(data)}")
    elif isinstance(data, tuple) or (isinstance(data, list) and hasattr(data[0], "shape")):
        columns = list(data)
    else:
        columns = list(data.T if isinstance(data, np.ndarray) else zip(*data, strict=True))
    if not needed <= len(columns) <= 4:
        raise ValueError(
            f"expected the columns {', '.join(ROLES[:needed])}, but found {len(columns)}"
            " (a matrix of users by items must be a SciPy sparse matrix)"
        )
    columns = [as_column(cells) for cells in columns[: 2 if needed == 2 else 4]]
    if len(lengths := {len(cells) for cells in columns}) > 1:
        raise ValueError(f"the columns differ in length: {sorted(lengths)}")
    return columns


def _brief(data: Any) -> str:
    return (
        f"a {type(data).__name__} of shape {data.shape}"
        if hasattr(data, "shape")
        else repr(data)[:60]
    )


@lru_cache(maxsize=64)
def _usual_columns(names: tuple[str, ...]) -> list[int | None]:
    return _native.usual_columns(list(names))


def _pick(keys: list[Any], needed: int, names: Sequence[Any] | None) -> list[Any]:
    """The keys of the user, item, rating and time columns, as far as there are any."""
    if names is not None and all(name in keys for name in names[:needed]):
        return [name for name in names if name in keys]
    places = _usual_columns(tuple(map(str, keys)))
    # One set of names serves a log and its plainer companions, such as a survey.
    if names is not None and len(keys) > needed + (needed == 2):
        raise ValueError(f"the columns {list(names)} are not all among {keys}")
    if None in places[:2] and needed <= len(keys) <= 3 and places[3] is None:
        spare = (at for at in range(len(keys)) if at not in places)
        places = [next(spare, None) if at is None else at for at in places]
    for role, at in zip(ROLES[:needed], places, strict=False):
        if at is None:
            raise ValueError(f"there is no {role} column among {keys}; name it with `columns`")
    return [keys[at] for at in places if at is not None]


def _floats(cells: Any) -> NDArray[np.float32]:
    try:
        if _frames.library(cells) == "pandas" and cells.dtype.kind != "f":
            cells = cells.astype("Float64") if cells.dtype == object else cells
            cells = cells.to_numpy(dtype=np.float64, na_value=np.nan)
        if np.asarray(cells).dtype.kind in "cmM":
            raise TypeError(f"their type is {cells.dtype}")
        with np.errstate(over="ignore"):
            return np.require(cells, np.float32, ["C", "A"])
    except (TypeError, ValueError) as cause:
        raise ValueError(f"the ratings are not numbers: {cause}") from None


def _times(cells: Any) -> NDArray[np.float64]:
    try:
        if _frames.library(cells) == "pandas" and cells.dtype.kind in "Miuf":
            dated = cells.dtype.kind == "M"
            cells = (
                cells.to_numpy("datetime64[us]")
                if dated
                else cells.to_numpy(float, na_value=np.nan)
            )
        if _frames.library(cells) == "polars" and cells.dtype.is_temporal():
            cells = cells.to_physical()
        times = np.asarray(cells)
        if times.dtype.kind in "OSU":
            with warnings.catch_warnings():
                # NumPy warns that it converts a time zone to UTC, which is what is wanted.
                warnings.simplefilter("ignore", UserWarning)
                times = times.astype("datetime64[us]")
    except (TypeError, ValueError) as cause:
        raise ValueError(
            f"the times are neither numbers nor dates ({cause}); convert them, or leave them out"
        ) from None
    if times.dtype.kind == "M":
        times = (times - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return np.require(times, np.float64, ["C", "A"])
