"""Times one job through the Python package. The arguments are those of absentia-benches."""

import argparse
import json
from functools import partial
from pathlib import Path
from typing import Any

import absentia
import numpy as np
import pandas  # noqa: F401 (the package would import it within the first timed call)
import polars as pl
from common import Result, best_time, missed, nrmse, once, read_table


def evaluate(model: Any, data: Any) -> Result:
    """The comparison of every method."""
    seconds, _ = best_time(lambda: absentia.evaluate(model, data, methods="all"))
    return {"seconds": seconds}


def ratings(job: str, folder: Path, settings: dict[str, Any]) -> Result:
    """A job on `log.csv`, or on the model that was saved beside it."""

    def read() -> Any:
        return absentia.read_ratings(folder / "log.csv")

    if job == "read":
        return {"seconds": best_time(read)[0]}
    if job == "read-parquet":
        path = folder / "log.parquet"
        return {"seconds": best_time(lambda: absentia.read_ratings(path))[0]}
    if job == "inspect":
        log = read()
        return {"seconds": best_time(lambda: absentia.inspect(log))[0]}
    if job == "score":
        log, predictions = read(), pl.read_csv(folder / "predictions.csv")
        return {"seconds": best_time(lambda: absentia.score(log, predictions))[0]}
    model = absentia.Recommender(**settings)
    if job == "clicks":
        log = absentia.read_ratings(folder / "log.csv", implicit=True)
        seconds, lists = once(lambda: model.fit(log).recommend())
        error = missed(lists["user"], lists["item"], folder)
        return {"seconds": seconds, "error": error}
    if job == "fit":
        # A log keeps its transpose once it is built, so every run reads a new one.
        times: list[float] = []
        while len(times) < 3 and sum(times) < 1:
            times.append(once(partial(model.fit, read()))[0])
        return {"seconds": min(times)}
    if job == "evaluate":
        return evaluate(model, read())

    model = absentia.Recommender.load(folder / f"{model.method}.model")
    model.n_jobs = settings["n_jobs"]
    if job == "predict":
        test = pl.read_csv(folder / "test.csv")
        users, items = test["user"].to_numpy(), test["item"].to_numpy()
        seconds, _ = best_time(lambda: model.predict(users, items, setting="chosen"))
    elif job == "similar":
        seconds, _ = best_time(model.similar)
    elif job == "averages":
        seconds, _ = best_time(lambda: absentia.averages(model))
    elif job == "serve":
        users = model.user_ids_[:500]
        seconds = best_time(lambda: [model.recommend(user) for user in users])[0]
        seconds /= len(users)
    else:
        seconds, _ = best_time(model.recommend)
    return {"seconds": seconds}


def matrix(job: str, folder: Path, settings: dict[str, Any]) -> Result:
    """A job on `input.tsv`. The package takes samples in rows."""
    if job == "read-long":
        read = partial(
            absentia.read_matrix,
            folder / "long.tsv",
            feature_column="protein",
            sample_column="run",
            value_column="quantity",
        )
        return {"seconds": best_time(read)[0]}
    table, model = read_table(folder / "input.tsv"), absentia.Imputer(**settings)
    samples = np.ascontiguousarray(table.T)
    if job == "evaluate":
        return evaluate(model, samples)
    if job == "test":
        groups = pl.read_csv(folder / "design.tsv", separator="\t")["group"].to_list()
        seconds, _ = best_time(
            lambda: absentia.test(samples, groups, n_jobs=model.n_jobs)
        )
        return {"seconds": seconds}
    seconds, filled = best_time(lambda: model.fit_transform(samples))
    return {"seconds": seconds, "error": nrmse(filled.T, table, folder)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("side", choices=["ratings", "matrix"])
    parser.add_argument("job")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, dest="n_jobs", required=True)
    parser.add_argument("--method")
    parser.add_argument("--tol", type=float)
    for count in ("--rank", "--classes", "--restarts", "--max-iter"):
        parser.add_argument(count, type=int)
    given = vars(parser.parse_args()).items()
    settings = {name: value for name, value in given if value is not None}
    side = ratings if settings.pop("side") == "ratings" else matrix
    print(json.dumps(side(settings.pop("job"), settings.pop("folder"), settings)))


if __name__ == "__main__":
    main()
