"""Two-way factor analysis in NumPy and SciPy: the yardstick for absentia-twoway.

It follows the crate's point estimator: the same scaling, priors, start and stopping
rule, and conjugate gradient on variables that are rescaled by their curvature in
rounds. It prints one line of JSON; the time covers the fit alone.

    python benches/peers/twoway_scipy.py INPUT.tsv [--truth TRUTH.tsv [--region R.tsv]]
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

Array = NDArray[np.float64]

ROUND = 25
LOG_VARIANCE_PRECISION = 0.25


def read(path: Path) -> Array:
    """A tab-separated table with a header, row labels and NA in its gaps."""
    lines = path.read_text().replace("\tNA", "\tnan").splitlines()[1:]
    return np.array([line.split("\t")[1:] for line in lines], dtype=np.float64)


class Objective:
    """Minus the paper's equation 5, with normal priors, of (U, V, log-variances)."""

    def __init__(self, values: Array, seen: Array, rank: int) -> None:
        rows, columns = values.shape
        self.values, self.seen, self.rank = values, seen, rank
        self.cuts = np.cumsum([rows * rank, columns * rank, rows])
        factors = np.full((rows + columns) * rank, rows**0.5 + columns**0.5)
        self.prior = np.r_[factors, np.full(rows + columns, LOG_VARIANCE_PRECISION)]
        self.centre = 1.0

    def unpack(self, point: Array) -> tuple[Array, Array, Array, Array]:
        """U, V, and the variances of the rows and of the columns."""
        u, v, a, b = np.split(point, self.cuts)
        u, v = u.reshape(-1, self.rank), v.reshape(-1, self.rank)
        return u, v, self.centre * np.exp(a), self.centre * np.exp(b)

    def start(self) -> Array:
        """An SVD with the rows standardised and the noisy columns weighted down."""
        squares, seen = self.values**2, self.seen
        by_column = np.ones(seen.shape[1])
        for _ in range(2):
            by_row = (seen.sum(1) + 1) / (squares @ by_column + 1)
            by_column = (seen.sum(0) + 1) / (by_row @ squares + 1)
        weighted = self.values * np.sqrt(by_row)[:, None] * by_column
        basis = np.linalg.eigh(weighted.T @ weighted)[1][:, -self.rank :]
        u = weighted @ basis / np.sqrt(by_row)[:, None] / seen.mean()
        v = basis / by_column[:, None]
        self.centre = 0.5 * (seen * (self.values - u @ v.T) ** 2).sum() / seen.sum()
        balance = ((v**2).sum(0) / (u**2).sum(0)) ** 0.25
        deviations = np.zeros(sum(seen.shape))
        return np.concatenate([u * balance, v / balance, deviations], axis=None)

    def units(self, point: Array) -> Array:
        """The expected curvature of each variable, to the power -1/2."""
        u, v, a, b = self.unpack(point)
        precision = self.seen / (a[:, None] + b)
        square = 0.5 * precision**2
        parts = [precision @ v**2, precision.T @ u**2]
        parts += [a**2 * square.sum(1), b**2 * square.sum(0)]
        units: Array = (np.concatenate(parts, axis=None) + self.prior) ** -0.5
        return units

    def __call__(self, scaled: Array, units: Array) -> tuple[float, Array]:
        point = scaled * units
        u, v, a, b = self.unpack(point)
        variance = a[:, None] + b
        precision = self.seen / variance
        residual = self.values - u @ v.T
        pull = precision * residual
        slope = precision - pull * pull
        cost = np.vdot(self.seen, np.log(variance)) + np.vdot(pull, residual)
        cost += self.prior @ point**2
        parts = [-pull @ v, -pull.T @ u, 0.5 * a * slope.sum(1), 0.5 * b * slope.sum(0)]
        gradient = np.concatenate(parts, axis=None) + self.prior * point
        return 0.5 * float(cost), gradient * units


def fit(table: Array, rank: int, max_iter: int, tol: float) -> tuple[Array, int]:
    """The estimate of every cell, and the number of iterations."""
    seen = np.isfinite(table).astype(np.float64)
    values = np.nan_to_num(table)
    scale = np.sqrt(np.vdot(values, values) / seen.sum())
    objective = Objective(values / scale, seen, rank)
    point, done, before = objective.start(), 0, np.inf
    while done < max_iter:
        units = objective.units(point)
        options = {"maxiter": min(ROUND, max_iter - done), "gtol": 0.0}
        result = minimize(
            objective, point / units, (units,), "CG", jac=True, options=options
        )
        point, steps = result.x * units, max(result.nit, 1)
        done += steps
        if tol > 0 and before - result.fun < tol * steps * seen.sum():
            break
        before = result.fun
    u, v, _, _ = objective.unpack(point)
    return scale * u @ v.T, done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("--truth", type=Path, help="score the gaps against this table")
    parser.add_argument("--region", type=Path, help="only where this table is not 0")
    parser.add_argument("--rank", type=int, default=3)
    parser.add_argument("--max-iter", type=int, default=1000)
    parser.add_argument("--tol", type=float, default=1e-5)
    parser.add_argument("--repeats", type=int, default=3, help="keep the best time")
    args = parser.parse_args()

    table, times = read(args.input), []
    for _ in range(args.repeats):
        start = time.perf_counter()
        estimate, iterations = fit(table, args.rank, args.max_iter, args.tol)
        times.append(time.perf_counter() - start)
    result = {"seconds": min(times), "iterations": iterations}
    if args.truth:
        truth = read(args.truth)
        scored = np.isnan(table) & np.isfinite(truth)
        if args.region:
            scored &= read(args.region) != 0
        error = np.sqrt(np.mean((estimate - truth)[scored] ** 2))
        result["nrmse"] = float(error / truth[scored].std())
    print(json.dumps(result))


if __name__ == "__main__":
    main()
