"""What scikit-learn's searches need of a `Recommender`."""

from typing import Any

from ._ids import as_column
from ._ratings import is_table, split


def is_target(y: Any) -> bool:
    """Whether `y` is a column of ratings, as scikit-learn passes them beside the pairs."""
    return hasattr(y, "__len__") and not isinstance(y, str) and not is_table(y)


def with_target(pairs: Any, y: Any, columns: Any) -> tuple[Any, ...]:
    return (*split(pairs, 2, columns), as_column(y))
