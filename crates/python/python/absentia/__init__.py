"""Estimates the missing values of a matrix when the gaps are not innocent.

`Recommender` models ratings, where people choose what they rate. `Imputer` fills tables of
measurements, where low values go undetected, and `test` finds the features of such a table that
differ between groups. `evaluate` compares methods on your own data, and `read_ratings` and
`read_matrix` read the files that the `absentia` command reads.
"""

from typing import TYPE_CHECKING, Any

from ._differential import test
from ._evaluate import evaluate
from ._files import read_matrix, read_ratings
from ._native import __version__
from ._ratings import Ratings
from ._recommender import Recommender
from ._samples import MatrixFile
from ._selection import averages, inspect, propensities, score, survey

if TYPE_CHECKING:
    from ._imputer import Imputer

__all__ = [
    "Imputer",
    "MatrixFile",
    "Ratings",
    "Recommender",
    "__version__",
    "averages",
    "evaluate",
    "inspect",
    "propensities",
    "read_matrix",
    "read_ratings",
    "score",
    "survey",
    "test",
]


def __getattr__(name: str) -> Any:
    # Importing scikit-learn takes about a second, so only those who use the imputer pay for it.
    if name == "Imputer":
        from ._imputer import Imputer

        return Imputer
    raise AttributeError(f"module 'absentia' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
