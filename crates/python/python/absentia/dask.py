"""Serving a fitted model over the partitions of a Dask frame.

Each function returns a lazy Dask collection, partitioned as its input is. On a cluster the model is
sent to each worker once. It needs `dask[dataframe]`, and Absentia on every worker.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import dask
import numpy as np
import pandas as pd
from dask.dataframe.dispatch import make_meta

if TYPE_CHECKING:
    from . import Imputer, Recommender

__all__ = ["predict", "recommend", "transform"]


def predict(model: "Recommender", pairs: Any, **options: Any) -> Any:
    """`model.predict` for a frame of users and items, as a series with the frame's index."""
    job = partial(_predict, model, options)
    return _spread(job, pairs, pd.Series(dtype=float, name="prediction"))


def recommend(model: "Recommender", users: Any, top: int = 10, **options: Any) -> Any:
    """`model.recommend` for a series of users. One who is in two partitions gets two lists."""
    job = partial(_recommend, model, options | {"top": top})
    like = job(pd.Series(model.user_ids_[:1])).iloc[:0]
    return _spread(job, users, like.astype({"user": users.dtype})).clear_divisions()


def transform(imputer: "Imputer", samples: Any) -> Any:
    """`imputer.transform` for a frame of new samples, each of which is filled on its own."""
    return _spread(imputer.transform, samples, make_meta(samples).astype(float))


def _predict(model: "Recommender", options: dict[str, Any], pairs: Any) -> Any:
    return pd.Series(model.predict(pairs, **options), pairs.index, name="prediction")


def _recommend(model: "Recommender", options: dict[str, Any], users: Any) -> Any:
    table = model.recommend(users, **options)
    names = table if isinstance(table, dict) else table.columns
    return pd.DataFrame({name: np.asarray(table[name]) for name in names})


def _spread(job: Callable[[Any], Any], collection: Any, like: Any) -> Any:
    """Runs `job` on each partition. It is one node of the graph, which all their tasks share."""
    shared = dask.delayed(_Job(job, like), traverse=False)
    return collection.map_partitions(_run, shared, meta=like)


class _Job:
    """A function with its model, which Dask must not take apart, and the form of its result."""

    def __init__(self, function: Callable[[Any], Any], like: Any) -> None:
        self.function, self.like = function, like


def _run(partition: Any, job: _Job) -> Any:
    return job.function(partition) if len(partition) else job.like
