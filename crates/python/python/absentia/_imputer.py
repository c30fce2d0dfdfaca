"""The matrix models as a scikit-learn transformer."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _frames, _native, _settings
from ._files import design_spec
from ._samples import MatrixFile, Samples
from ._settings import Path, Seed

try:
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.exceptions import NotFittedError
except ImportError:
    BaseEstimator = _settings.Parameters
    TransformerMixin = type("TransformerMixin", (), {})
    NotFittedError = ValueError


class Imputer(TransformerMixin, BaseEstimator):
    """Fills the gaps of a table of measurements. Samples are in rows, and NaN is a gap.

    It takes a NumPy array, a pandas or Polars frame, or what `read_matrix` returns. A frame comes
    back as a frame with the same labels. Observed cells never change.

    A setting left as None takes the method's default, and the rank is then chosen from the data.
    One that the method lacks is an error.

    Args:
        method: `bayes`; the factor models `2fa`, `fa`, `fac`, `ppca` and `svd`; or the baselines
            `row-mean` (of each feature), `knn`, `down-shift`, `low-quantile` and `half-min`.
        rank: the number of factors.
        missing: `auto` learns why cells are missing; `random` takes the gaps as innocent.
        design: the samples' groups and batches: a path, a frame or a dictionary of columns with a
            row for each sample, or just a list of groups. `fit` takes it too.
        log: whether to model on the log scale. Results come back on the table's own scale.
        max_iter: the most iterations.
        tol: the change at which iterations stop; 0 runs exactly `max_iter` of them.
        random_state: the seed; None is 0, as on the command line.
        n_jobs: the number of threads; None is every core. It does not change the result.

    Attributes:
        n_features_in_: the number of features.
        feature_names_in_: their names, if the fitted table had any.
        n_iter_: the number of iterations; 1 for a method that has none.
        sample_noise_, feature_noise_: the noise variance of each row and each column of the fitted
            table, on the modelled scale; None if the method has none.
    """

    # An imputer that was pickled by the first release has none of these.
    design: Any = None
    _columns: Sequence[Any] = ()
    _findings: list[str] | None = None

    def __init__(
        self,
        method: str = "bayes",
        *,
        rank: int | None = None,
        missing: Literal["auto", "random"] = "auto",
        design: Any = None,
        log: Literal["auto", "always", "never"] = "auto",
        max_iter: int | None = None,
        tol: float | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.rank = rank
        self.missing = missing
        self.design = design
        self.log = log
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _more_tags(self) -> dict[str, bool]:
        """The same for scikit-learn before 1.6."""
        return {"allow_nan": True}

    def _settings(self) -> dict[str, Any]:
        words = ("method", "missing", "log")
        return _settings.settings(self, words=words, counts=("rank", "max_iter")) | {"design": None}

    def _settings_for(self, samples: Samples, design: Any = None) -> dict[str, Any]:
        settings = self._settings()
        design = _lined_up_design(self.design if design is None else design, samples)
        return settings | {"design": design, "log": samples.log_mode(settings["log"])}

    def fit(self, X: Any, y: Any = None, *, design: Any = None) -> "Imputer":
        """Learns the model from `X`. `y` is ignored."""
        self._fit(Samples(X), design)
        return self

    def fit_transform(self, X: Any, y: Any = None, *, design: Any = None) -> Any:
        """Learns the model from `X` and fills its gaps, as `absentia matrix impute` does."""
        samples = Samples(X)
        return self._filled(samples, self._fit(samples, design))

    def transform(self, X: Any) -> Any:
        """`X` with a finite value in every gap.

        Each new sample is filled from the model and its own cells alone. The fitted table itself is
        recognised, and gives what `fit_transform` gave.
        """
        return self._filled(*self._lined_up(X))

    def standard_errors(self, X: Any) -> Any:
        """The standard error of each cell of `transform(X)`: 0 where it was observed."""
        samples, table = self._lined_up(X)
        return samples.like(self._model.errors(table, self._threads()))

    def draws(self, X: Any, n: int = 5, *, random_state: Seed = None) -> list[Any]:
        """`n` copies of `X` with the gaps drawn at random, for multiple imputation.

        The seed is the imputer's own unless `random_state` gives another.
        """
        samples, table = self._lined_up(X)
        seed = _settings.seed(self.random_state if random_state is None else random_state)
        draws = self._model.draws(table, _settings.count("n", n), seed, self._threads())
        return [samples.like(draw) for draw in draws]

    def noise(self, X: Any) -> Any:
        """A verdict on each row (sample) and column (feature) of `X`, as a table.

        Its columns are `axis label variance flagged reason detection_rate offset agreement`. Only
        the fitted table has variances. Rows and columns without labels are numbered from 1.
        """
        samples, table = self._lined_up(X, labelled=True)
        return _frames.table(self._model.quality(table, self._threads()), samples.library)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The names of the columns of `transform`, which are those that went in."""
        self._check_fitted()
        names = self._features
        if input_features is not None:
            given = [name for name in input_features if name != self._label_column]
            if names is not None and given != names:
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(given) != self.n_features_in_:
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(given)}"
                )
            names = given
        names = names or [f"x{column}" for column in range(self.n_features_in_)]
        return np.array(
            names if self._label_column is None else [self._label_column, *names], object
        )

    def summary(self) -> str:
        """What `absentia matrix impute` says of the fitted table and the model, in plain words.

        A model that was loaded from a file has no table to describe.
        """
        self._check_fitted()
        return "\n".join(self._findings or self._model.findings(None, self._threads()))

    def save(self, path: Path) -> None:
        """Writes the model file that `absentia matrix impute --model` reads too."""
        self._check_fitted()
        self._model.save(path)

    @classmethod
    def load(cls, path: Path) -> "Imputer":
        """Reads a model file of `save` or of `absentia matrix impute --save`."""
        model = _native.MatrixModel.load(path)
        imputer = cls(model.method())
        imputer._adopt(model, model.features(), None)
        return imputer

    def _threads(self) -> int:
        return _settings.threads(self.n_jobs)

    def _filled(self, samples: Samples, table: _native.Table) -> Any:
        filled = samples.like(self._model.fill(table, self._threads()))
        if samples.library == "polars" and self._output() == "pandas":
            # scikit-learn would convert through one array, which a column of labels makes of objects.
            return import_module("pandas").DataFrame({c.name: c.to_numpy() for c in filled})
        return filled

    def _output(self) -> str | None:
        """The kind of frame that scikit-learn has been asked to return."""
        if asked := getattr(self, "_sklearn_output_config", {}).get("transform"):
            return str(asked)
        sklearn = sys.modules.get("sklearn")
        return None if sklearn is None else str(sklearn.get_config()["transform_output"])

    def _fit(self, samples: Samples, design: Any) -> _native.Table:
        settings = self._settings_for(samples, design)
        table = samples.native(settings["threads"], labelled=True)
        self._adopt(
            _native.MatrixModel.fit(table, settings), samples.features, samples.label_column
        )
        self._columns = _column_names(samples)
        self._findings = self._model.findings(table, settings["threads"])
        return table

    def _adopt(
        self, model: _native.MatrixModel, features: list[str] | None, label_column: str | None
    ) -> None:
        self._model, self._features, self._label_column = model, features, label_column
        self.n_features_in_ = model.feature_count()
        self.n_iter_ = max(1, model.iterations())
        noise = model.noise()
        self.feature_noise_ = None if noise is None else noise[0]
        self.sample_noise_ = None if noise is None else noise[1]
        if features is not None:
            self.feature_names_in_ = np.array(features, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _check_fitted(self) -> None:
        if not hasattr(self, "_model"):
            raise NotFittedError("this Imputer is not fitted yet; call fit first")

    def _lined_up(self, X: Any, *, labelled: bool = False) -> tuple[Samples, _native.Table]:
        """A file's features are matched by label. Any other table's must be those of the fit."""
        self._check_fitted()
        samples = Samples(X)
        by_label = isinstance(X, MatrixFile) and None not in (samples.features, self._features)
        if not by_label:
            renamed = samples.features and self._features and samples.features != self._features
            if renamed or _are_other_columns(_column_names(samples), list(self._columns)):
                raise ValueError(
                    "The feature names should match those that were passed during fit, in the same "
                    "order; X.reindex(columns=fitted.columns) lines a pandas frame up."
                )
            if samples.values.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"X has {samples.values.shape[1]} features, but Imputer is expecting "
                    f"{self.n_features_in_} features as input."
                )
        return samples, samples.native(self._threads(), labelled=labelled or by_label)


def _column_names(samples: Samples) -> list[Any]:
    """The names of a pandas frame's columns, which need not be text."""
    return list(samples.source.columns) if samples.library == "pandas" else []


def _are_other_columns(given: list[Any], fitted: list[Any]) -> bool:
    """Names that only count the columns match any others, but not themselves in another order."""
    counted = any(names == list(range(len(names))) for names in (given, fitted))
    return given != fitted and (not counted or set(given) == set(fitted))


def _lined_up_design(design: Any, samples: Samples) -> tuple[dict[str, Any], list[str]] | None:
    """The design as the native module takes it, and the names by which it knows the samples.

    It goes by position if it does not name the samples, or the table does not.
    """
    if design is None:
        spec = samples.design_spec
    elif isinstance(design, str | os.PathLike | dict) or _frames.is_frame(design):
        spec = design_spec(design)
    else:
        spec = design_spec({"group": list(design)})
    if spec is None:
        return None
    labels, count = samples.sample_labels(), len(samples.values)
    header = [name.lower() for name in spec["header"]]
    named = "sample" in header or any(
        {*column} == {*(labels or ())} for column in zip(*spec["rows"], strict=True)
    )
    if labels is not None and (named or spec["path"] is not None):
        return spec, labels
    if spec["path"] is not None:
        raise ValueError(
            "a design file names its samples, so X must be a frame that names them too"
        )
    if len(spec["rows"]) != count:
        raise ValueError(f"the design has {len(spec['rows'])} rows, and X has {count} samples")
    kept = [at for at, name in enumerate(header) if name != "sample"]
    names = [f"sample {number}" for number in range(1, count + 1)]
    rows = [
        [name, *(row[at] for at in kept)] for name, row in zip(names, spec["rows"], strict=True)
    ]
    return spec | {"header": ["sample", *(spec["header"][at] for at in kept)], "rows": rows}, names
