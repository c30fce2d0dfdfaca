import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def command():
    """Runs the `absentia` command that ABSENTIA_COMMAND names, or else the checkout's own."""
    cargo = [
        "cargo",
        "run",
        "--quiet",
        "--release",
        f"--manifest-path={ROOT}/crates/cli/Cargo.toml",
        "--",
    ]
    start = [os.environ["ABSENTIA_COMMAND"]] if "ABSENTIA_COMMAND" in os.environ else cargo
    return lambda *words: subprocess.run([*start, *map(str, words), "--quiet"], check=True)


@pytest.fixture(scope="session")
def log():
    """Ratings in no order, with integer users, named items, and high ratings given more often."""
    random = np.random.default_rng(1)
    taste = random.normal(size=(150, 2)) @ random.normal(size=(2, 40))
    ratings = np.clip(np.round(3 + taste), 1, 5)
    users, items = np.nonzero(random.random(ratings.shape) < 0.08 * ratings)
    names = [f"film {item}" for item in items]
    table = pd.DataFrame({"user": users * 7 + 100, "item": names, "rating": ratings[users, items]})
    return table.sample(frac=1, random_state=0).reset_index(drop=True)


@pytest.fixture(scope="session")
def truth():
    random = np.random.default_rng(2)
    values = 20 + random.normal(size=(30, 2)) @ random.normal(size=(2, 60))
    values += 0.1 * random.normal(size=values.shape)
    return pd.DataFrame(values, [f"s{n}" for n in range(30)], [f"g{n}" for n in range(60)])


@pytest.fixture(scope="session")
def table(truth):
    return truth.mask(np.random.default_rng(3).random(truth.shape) < 0.15)
