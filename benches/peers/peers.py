"""Times another tool on a folder of simulated data: peers.py NAME FOLDER THREADS.

The thread count must also be in the environment, before any library starts its pool.
Each tool is imported where it is used, so that it alone counts towards the memory.
"""

import json
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from common import Result, best_time, missed, nrmse, once, read_table, rmse
from scipy import linalg, sparse

SCORED_PAIRS = 20_000


def indexed(log: pl.DataFrame) -> tuple[Any, Any, Any]:
    """A log as SciPy's compressed rows, with the ids of its rows and its columns."""
    (users, user_ids), (items, item_ids) = (
        pd.factorize(log[side].to_numpy()) for side in ("user", "item")
    )
    values = log["rating"].to_numpy() if "rating" in log.columns else np.ones(len(log))
    matrix = sparse.csr_matrix((values.astype(np.float32), (users, items)))
    return matrix, user_ids, item_ids


def read_sparse(folder: Path) -> Any:
    """The log, with its ids numbered from zero."""
    return indexed(pl.read_csv(folder / "log.csv"))[0]


def read_frame(path: Path) -> Any:
    """A file of ratings for pandas."""
    return pd.DataFrame(
        {column.name: column.to_numpy() for column in pl.read_csv(path)}
    )


def polars(folder: Path, _: int) -> Result:
    """Reading the log into an indexed sparse matrix."""
    return {"seconds": best_time(lambda: read_sparse(folder))[0]}


def polars_parquet(folder: Path, _: int) -> Result:
    """The same from Parquet."""
    path = folder / "log.parquet"
    return {"seconds": best_time(lambda: indexed(pl.read_parquet(path)))[0]}


def polars_pivot(folder: Path, _: int) -> Result:
    """Reading a long report into an array of features by samples."""

    def read() -> Any:
        long = pl.read_csv(folder / "long.tsv", separator="\t")
        wide = long.pivot("run", index="protein", values="quantity")
        return wide.drop("protein").to_numpy()

    return {"seconds": best_time(read)[0]}


def scipy_em(folder: Path, _: int) -> Result:
    """One EM iteration at 20 classes."""
    from em_scipy import Em

    em = Em(read_sparse(folder), classes=20)
    return {"seconds": best_time(em.step)[0]}


def surprise_svd(folder: Path, _: int) -> Result:
    """Surprise's SVD with its defaults."""
    import surprise

    def read() -> Any:
        log = read_frame(folder / "log.csv")
        data = surprise.Dataset.load_from_df(log, surprise.Reader())
        return data.build_full_trainset()

    reading, log = once(read)
    seconds, model = best_time(lambda: surprise.SVD(random_state=0).fit(log))
    test = pl.read_csv(folder / "test.csv")
    predicted = [model.predict(user, item).est for user, item, _ in test.iter_rows()]
    error = rmse(predicted, test["rating"])
    return {"seconds": seconds, "reading": reading, "error": error}


def lenskit_knn(folder: Path, _: int) -> Result:
    """Fitting LensKit's item KNN with its defaults."""
    from lenskit.data import ItemList, RecQuery, from_interactions_df
    from lenskit.knn import ItemKNNScorer

    def fit() -> Any:
        model = ItemKNNScorer()
        model.train(log)
        return model

    reading, log = once(lambda: from_interactions_df(read_frame(folder / "log.csv")))
    seconds, model = best_time(fit)
    predicted, actual = [], []
    for user, test in read_frame(folder / "test.csv")[:SCORED_PAIRS].groupby("user"):
        if user in log.users:
            query = RecQuery(user_id=user, history_items=log.user_row(user))
            predicted.append(model(query, ItemList(test["item"].to_numpy())).scores())
            actual.append(test["rating"])
    scores, ratings = np.concatenate(predicted), np.concatenate(actual)
    answered = np.isfinite(scores)
    error = rmse(scores[answered], ratings[answered])
    return {"seconds": seconds, "reading": reading, "error": error}


def cornac_knn(folder: Path, threads: int) -> Result:
    """Predictions by Cornac's item KNN, timed on a sample and scaled to every pair."""
    import cornac

    log = cornac.data.Dataset.from_uir(pl.read_csv(folder / "log.csv").rows())
    model = cornac.models.ItemKNN(
        mean_centered=True, num_threads=threads, verbose=False
    )
    model.fit(log)
    test = pl.read_csv(folder / "test.csv")
    sample = [
        (log.uid_map[user], log.iid_map[item], rating)
        for user, item, rating in test[: SCORED_PAIRS // 2].iter_rows()
        if user in log.uid_map and item in log.iid_map
    ]
    seconds, predicted = once(lambda: [model.rate(u, i) for u, i, _ in sample])
    error = rmse(np.ravel(predicted), [rating for _, _, rating in sample])
    return {"seconds": seconds * len(test) / len(sample), "error": error}


def small_als(log: Any, threads: int) -> Any:
    """implicit's ALS at rank 20, with the ratings as confidences."""
    from implicit.cpu.als import AlternatingLeastSquares

    model = AlternatingLeastSquares(factors=20, num_threads=threads, random_state=0)
    model.fit(log, show_progress=False)
    return model


def implicit_top(folder: Path, threads: int) -> Result:
    """The top 10 unrated items of every user."""
    log, users, items = indexed(pl.read_csv(folder / "log.csv"))
    model, rows = small_als(log, threads), np.arange(log.shape[0])
    seconds, lists = best_time(lambda: model.recommend(rows, log, N=10)[0])
    error = missed(np.repeat(users, 10), items[lists.ravel()], folder)
    return {"seconds": seconds, "error": error}


def implicit_similar(folder: Path, threads: int) -> Result:
    """The ten most similar items of every item, besides itself."""
    log = read_sparse(folder)
    model, items = small_als(log, threads), np.arange(log.shape[1])
    return {"seconds": best_time(lambda: model.similar_items(items, N=11))[0]}


def time_lists(folder: Path, fit_and_list: Callable[[Any], Any]) -> Result:
    """Times a function from a matrix of clicks to each user's top 10 columns."""
    reading, read = once(lambda: indexed(pl.read_csv(folder / "log.csv")))
    log, users, items = read
    seconds, lists = best_time(lambda: fit_and_list(log))
    error = missed(np.repeat(users, 10), items[lists.ravel()], folder)
    return {"seconds": seconds, "reading": reading, "error": error}


def implicit_clicks(folder: Path, threads: int) -> Result:
    """implicit's ALS with its defaults."""
    from implicit.cpu.als import AlternatingLeastSquares

    def fit_and_list(log: Any) -> Any:
        model = AlternatingLeastSquares(num_threads=threads, random_state=0)
        model.fit(log, show_progress=False)
        return model.recommend(np.arange(log.shape[0]), log, N=10)[0]

    return time_lists(folder, fit_and_list)


def ease(folder: Path, _: int) -> Result:
    """EASE with a penalty of 500, in single precision."""

    def fit_and_list(log: Any) -> Any:
        gram = (log.T @ log).toarray()
        gram[np.diag_indices_from(gram)] += 500
        weights = linalg.inv(gram, overwrite_a=True, check_finite=False)
        weights = np.ascontiguousarray(weights / -np.diag(weights))
        lists = []
        for start in range(0, log.shape[0], 1000):
            users = log[start : start + 1000]
            scores = users @ weights
            scores[users.nonzero()] = -np.inf
            lists.append(np.argpartition(scores, -10)[:, -10:].copy())
        return np.concatenate(lists)

    return time_lists(folder, fit_and_list)


def time_imputer(folder: Path, impute: Callable[[Any], Any]) -> Result:
    """Times a function from a table with gaps to a full one."""
    reading, table = once(lambda: read_table(folder / "input.tsv"))
    seconds, filled = best_time(lambda: impute(table))
    error = nrmse(filled, table, folder)
    return {"seconds": seconds, "reading": reading, "error": error}


def iterative_imputer(folder: Path, _: int) -> Result:
    """scikit-learn's IterativeImputer with its defaults."""
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    return time_imputer(folder, IterativeImputer(random_state=0).fit_transform)


def knn_imputer(folder: Path, _: int) -> Result:
    """scikit-learn's KNNImputer with its defaults."""
    from sklearn.impute import KNNImputer

    return time_imputer(folder, KNNImputer().fit_transform)


def scipy_2fa(folder: Path, _: int) -> Result:
    """Two-way factor analysis at rank 3."""
    from twoway_scipy import fit

    return time_imputer(folder, lambda table: fit(table, 3, 1000, 1e-5)[0])


PEERS = [
    polars,
    polars_parquet,
    polars_pivot,
    scipy_em,
    surprise_svd,
    lenskit_knn,
    cornac_knn,
    implicit_top,
    implicit_similar,
    implicit_clicks,
    ease,
    iterative_imputer,
    knn_imputer,
    scipy_2fa,
]

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, folder, threads = sys.argv[1:]
    peer = {peer.__name__: peer for peer in PEERS}[name]
    try:
        print(json.dumps(peer(Path(folder), int(threads))))
    except ModuleNotFoundError:
        print(json.dumps({"missing": True}))
