"""The short forms in which a request about one user may come."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np

from . import _frames
from ._files import ratings_of
from ._ids import Ids, as_column, take
from ._ratings import Ratings, is_empty, is_table


def is_own(history: Any) -> bool:
    """Whether `history` is one user's `{item: rating}` or list of items, and not a table."""
    if isinstance(history, Mapping):
        return all(np.ndim(value) == 0 for value in history.values())
    return not (isinstance(history, str | PathLike) or is_table(history))


def history_of(
    history: Any, users: Ids | None, columns: Any, implicit: bool, threads: int
) -> Ratings | None:
    """`history` as ratings, or None if it is empty. One that names no user is that of `users`."""
    if history is None or is_empty(history):
        return None
    if is_own(history):
        if users is None or len(user := users.distinct()) != 1:
            raise ValueError("a history without a column of users needs exactly one user")
        items = as_column(list(history))
        values = [list(history.values())] if isinstance(history, Mapping) else []
        history, columns = (take(user, np.zeros(len(items), np.intp)), items, *values), None
    return ratings_of(history, columns, threads, implicit)


def take_or_null(ids: Any, positions: Any, library: str | None) -> Any:
    """`take`, where the position -1 gives a missing value."""
    if library == "polars":
        column = _frames.table({"id": take(ids, np.maximum(positions, 0))}, library)["id"]
        return column.scatter(np.flatnonzero(positions < 0), None)
    found = np.asarray(take(ids, np.maximum(positions, 0)), dtype=object)
    return np.where(positions < 0, np.array(None), found)
