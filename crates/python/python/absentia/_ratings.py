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
    perhaps time columns of a frame. A row whose rating is NaN or masked is passed over.

    Without ratings, as in `(users, items)` or `(users, items, None, times)`, the rows are clicks.
    With `implicit` they are clicks too, and the third column counts them. Repeated clicks add up.

    Attributes:
        user_ids, item_ids: the distinct ids, in the type that they came in.
        notes: what a reader worked out about the file.
    """

    user_ids: Any
    item_ids: Any
    notes: list[str]

    def __init__(
        self, data: Any, columns: Sequence[Any] | None = None, *, implicit: bool = False
    ) -> None:
        self._set(data, columns, 0, implicit)

    def _set(self, data: Any, columns: Sequence[Any] | None, threads: int, implicit: bool) -> None:
        users, items, values, times = split(data, 4, columns, implicit)
        clicks = bool(implicit) or values is None
        values = np.ones(len(users), np.float32) if values is None else _floats(values)
        if np.isnan(values.min(initial=0)):
            rated = np.flatnonzero(~np.isnan(values))
            users, items, values = take(users, rated), take(items, rated), values[rated]
            times = None if times is None else take(times, rated)
        users, items = Ids(users), Ids(items)
        times = None if times is None else as_times(times)
        self._log = _native.Log(users.native, items.native, values, times, clicks, threads)
        self.user_ids, self.item_ids, self.notes = users.distinct(), items.distinct(), []
        self._library = _frames.library(data) or _frames.library(users.cells)

    @classmethod
    def _of(
        cls, data: Any, columns: Sequence[Any] | None, threads: int, implicit: bool = False
    ) -> "Ratings":
        """`data` as ratings; it may be ratings already."""
        if isinstance(data, Ratings) and (data._log.is_clicks() or not implicit):
            return data
        ratings = cls.__new__(cls)
        ratings._set(data, columns, threads, implicit)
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
        noun = " clicks" if self._log.is_clicks() else ""
        return f"<Ratings: {len(self)}{noun} by {users} users of {items} items>"

    def _table(self, kind: str | None) -> Any:
        arrays = self._log.arrays()
        users = np.repeat(np.arange(len(self.user_ids)), np.diff(arrays["offsets"]))
        columns = {
            "user": take(self.user_ids, users),
            "item": take(self.item_ids, arrays["items"]),
        }
        if not self._log.is_clicks():
            columns["rating"] = arrays["values"]
        elif arrays["counts"] is not None:
            columns["count"] = arrays["counts"]
        if arrays["times"] is not None:
            columns["time"] = arrays["times"]
        return _frames.table(columns, kind)

    def to_dict(self) -> dict[str, NDArray[Any]]:
        """The arrays `user`, `item`, `rating` and perhaps `time`, sorted by user.

        Clicks have no `rating`, and a `count` if any was repeated.
        """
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
        columns = data.values() if isinstance(data, Mapping) else data
        return not any(not _is_sequence(cells) or len(cells) for cells in columns)
    return bool(data.nnz == 0) if _frames.is_sparse(data) else len(data) == 0


def split(
    data: Any, wanted: int, names: Sequence[Any] | None = None, implicit: bool = False
) -> list[Any]:
    """The user and item columns of `data`, then if 4 are `wanted` the ratings and times, or None."""
    if isinstance(data, Ratings):
        data, names = data.to_dict(), None
    columns: list[Any]
    if _frames.is_sparse(data):
        entries = data.tocoo()
        columns = [entries.row, entries.col, entries.data]
    elif isinstance(data, Mapping) or _frames.is_frame(data):
        keys = _pick(data, wanted, names, implicit)[:wanted]
        columns = [None if key is None else data[key] for key in keys]
    elif not is_table(data):
        raise ValueError(f"expected a table of users and items, not {_brief(data)}")
    elif isinstance(data, tuple) or (isinstance(data, list) and hasattr(data[0], "shape")):
        columns = list(data)
    else:
        columns = list(data.T if isinstance(data, np.ndarray) else zip(*data, strict=True))
    if not 2 <= len(columns) <= 4:
        raise ValueError(
            f"expected the columns user, item and perhaps rating and time, but found {len(columns)}"
            " (a matrix of users by items must be a SciPy sparse matrix)"
        )
    columns = [as_column(cells) for cells in columns[:2]] + [
        None if cells is None else as_column(cells) for cells in [*columns, None, None][2:wanted]
    ]
    if len(lengths := {len(cells) for cells in columns if cells is not None}) > 1:
        raise ValueError(f"the columns differ in length: {sorted(lengths)}")
    return columns


def weights_by_user(data: Any, weights: Any, names: Sequence[Any] | None) -> NDArray[np.float32]:
    """One weight for each row of `data`, in the order in which `Ratings` keeps those rows."""
    if isinstance(data, str | os.PathLike):
        raise TypeError("weights need a log that is in memory, so that they can follow its rows")
    users, items, values, times = split(data, 4, names)
    weights = _floats(as_column(weights))
    if len(weights) != len(users) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight needs a finite number from 0 up for each row of the log")
    if isinstance(data, Ratings):
        return np.asarray(weights, np.float32)
    if values is not None:
        weights = np.where(np.isnan(_floats(values)), np.nan, weights)
    ordered: NDArray[np.float32] = Ratings((users, items, weights, times))._log.arrays()["values"]
    return ordered


def _brief(data: Any) -> str:
    return (
        f"a {type(data).__name__} of shape {data.shape}"
        if hasattr(data, "shape")
        else repr(data)[:60]
    )


@lru_cache(maxsize=64)
def _usual_columns(names: tuple[str, ...]) -> list[int | None]:
    return _native.usual_columns(list(names))


def _pick(data: Any, wanted: int, names: Sequence[Any] | None, implicit: bool) -> list[Any]:
    """The keys of the user, item, rating and time columns, with None for those that it lacks."""
    keys = list(data if isinstance(data, Mapping) else data.columns)
    if names is not None and all(name in [*keys, None] for name in names[: min(wanted, 3)]):
        return [name if name in keys else None for name in names]
    # One set of names serves a log and its plainer companions, such as a survey or clicks.
    if names is not None and {*keys} <= {*names} and {*names[:2]} <= {*keys}:
        return [name if name in keys else None for name in names]
    if names is not None and len(keys) > 3:
        raise ValueError(f"the columns {list(names)} are not all among {keys}")
    places = list(_usual_columns(tuple(map(str, keys))))
    spare = [at for at in range(len(keys)) if at not in places]
    if None in places[:2] and len(keys) - (places[3] is not None) <= 3:
        places[:3] = [spare.pop(0) if at is None and spare else at for at in places[:3]]
    numbers = [at for at in spare if wanted > 2 and _is_numeric(data[keys[at]])]
    if implicit and places[2] is None and len(numbers) == 1:
        places[2] = numbers.pop()
    # Without a rating the rows are clicks, unless some other column might be one.
    for role, at in zip(ROLES[: 3 if numbers else 2], places, strict=False):
        if at is None:
            raise ValueError(f"there is no {role} column among {keys}; name it with `columns`")
    return [None if at is None else keys[at] for at in places]


def _is_numeric(cells: Any) -> bool:
    return np.asarray(cells[:100]).dtype.kind in "biuf"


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


def as_times(cells: Any) -> NDArray[np.float64]:
    try:
        if _frames.library(cells) == "pandas" and cells.dtype.kind in "Miuf":
            dated = cells.dtype.kind == "M"
            cells = (
                cells.to_numpy("datetime64[us]")
                if dated
                else cells.to_numpy(float, na_value=np.nan)
            )
        if _frames.library(cells) == "polars" and cells.dtype.is_temporal():
            # A date is stored in days, and must come out in seconds as any other does.
            cells = cells.to_numpy() if str(cells.dtype) == "Date" else cells.to_physical()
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
