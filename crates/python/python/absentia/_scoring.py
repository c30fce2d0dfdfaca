"""What scikit-learn's searches need of a `Recommender`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ._ids import as_column
from ._ratings import Ratings, is_table, split

if TYPE_CHECKING:
    from ._recommender import Recommender


def is_target(y: Any) -> bool:
    """Whether `y` is a column of ratings, as scikit-learn passes them beside the pairs."""
    return hasattr(y, "__len__") and not isinstance(y, str) and not is_table(y)


def with_target(pairs: Any, y: Any, columns: Any) -> tuple[Any, ...]:
    return (*split(pairs, 2, columns), as_column(y))


def score(model: "Recommender", held_out: Ratings) -> float:
    """Minus the RMSE, or recall@10 if the model predicts no rating."""
    if len(model.levels_) > 1 and "rating" in (table := held_out.to_dict()):
        errors = model.predict(held_out, setting="chosen") - table["rating"]
        if not np.isnan(errors).any():
            return -float(np.sqrt(np.mean(errors**2)))
    return float(model._fitted().recall(held_out._log, 10, model._settings()["threads"]))
