"""What the timing scripts share. Each prints one line of JSON for `cargo xtask bench`.

"seconds" is the job, "reading" the way from the file to the tool's own input, and
"error" an RMSE, an NRMSE or the share of held-out clicks that the lists miss.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

T = TypeVar("T")
Array = NDArray[np.float64]
Result = dict[str, float]


def once(job: Callable[[], T]) -> tuple[float, T]:
    """The time of one run, and its result."""
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def best_time(job: Callable[[], T]) -> tuple[float, T]:
    """The best of up to five runs, as many as start within a second; the last result."""
    times: list[float] = []
    while True:
        seconds, result = once(job)
        times.append(seconds)
        if len(times) == 5 or sum(times) > 1:
            return min(times), result
        del result


def rmse(predicted: Any, actual: Any) -> float:
    """The root mean squared error of predictions kept within one to five stars."""
    return float(np.sqrt(np.mean((np.clip(predicted, 1, 5) - np.asarray(actual)) ** 2)))


def missed(users: Any, items: Any, folder: Path) -> float:
    """The share of the held-out clicks, or ratings of 4 or 5, that these pairs miss."""
    test = pl.read_csv(folder / "test.csv")
    if "rating" in test.columns:
        test = test.filter(pl.col("rating") >= 4)
    listed = pl.DataFrame({"user": users, "item": items}).cast(pl.Int64)
    return len(test.join(listed, on=["user", "item"], how="anti")) / len(test)


def read_table(path: Path) -> Array:
    """A tab-separated table with a header, row labels and NA in its gaps."""
    table = pl.read_csv(path, separator="\t", null_values="NA", infer_schema=False)
    return table[:, 1:].cast(pl.Float64).to_numpy(order="c")


def nrmse(filled: Array, table: Array, folder: Path) -> float:
    """The error in the gaps of the quiet region, over the spread of their truth."""
    truth = read_table(folder / "truth.tsv")
    scored = np.isnan(table) & (read_table(folder / "region1.tsv") != 0)
    return float(np.sqrt(np.mean((filled - truth)[scored] ** 2)) / truth[scored].std())
