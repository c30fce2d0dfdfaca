"""Comparing methods on the user's own data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from . import _frames, _settings
from ._files import ratings_of
from ._ratings import as_times
from ._recommender import Recommender
from ._samples import Samples

if TYPE_CHECKING:
    from ._imputer import Imputer


def evaluate(
    model: "Recommender | Imputer",
    data: Any,
    *,
    methods: str | Sequence[str] | None = None,
    holdout: float = 0.1,
    test: Any = None,
    survey: Any = None,
    split: Literal["random", "time", "new-users"] = "random",
    date: Any = None,
    top: int = 10,
    columns: Sequence[Any] | None = None,
) -> Any:
    """Compares `model` with other methods on `data`, and returns the command's table of figures.

    The table is a frame if `data` is one, and otherwise a dictionary of arrays. A figure that a
    method lacks is NaN. `model` is left as it is.

    Args:
        model: a `Recommender` or an `Imputer`. Each method takes its settings as far as it can.
        data: what its `fit` takes.
        methods: the methods to set beside the model's, or `"all"`. By default only the plain
            baselines are: a constant and popularity, or the mean of each feature.
        holdout: the share of the ratings, users or cells that is held out.
        test: ratings of randomly assigned items, or clicks that the log lacks, to score on.
        survey: ratings of randomly assigned items, to fit on. Without `test` it is cross-validated.
        split: which ratings are held out.
        date: for the split by time, the start of the hold-out, in place of a share.
        top: the length of the lists that are scored.
        columns: as in `Recommender.fit`.
    """
    if not hasattr(model, "_settings") or isinstance(model, type):
        raise ValueError("the first argument is a model, such as Recommender() or Imputer()")
    settings, share = model._settings(), _settings.number("holdout", holdout)
    threads = settings["threads"]
    others = [methods] if isinstance(methods, str) else list(methods or ())
    names = [] if others == ["all"] else [settings["method"], *others]
    if isinstance(model, Recommender):
        log = ratings_of(data, columns, threads, model.implicit)
        survey, test = (
            None if part is None else ratings_of(part, columns, threads, model.implicit)._log
            for part in (survey, test)
        )
        comparison = {
            "methods": names,
            "split": split,
            "holdout": share,
            "date": None if date is None else float(as_times([date])[0]),
            "top": _settings.count("top", top),
        }
        return _frames.table(log._log.evaluate(survey, test, comparison, settings), log._library)
    if any(part is not None for part in (test, survey, date, columns)) or split != "random":
        raise ValueError(
            "test, survey, split, date and columns are for ratings, not for an Imputer"
        )
    samples = Samples(data)
    table = samples.native(threads, labelled=False)
    settings = model._settings_for(samples)
    return _frames.table(table.evaluate(names, share, settings), samples.library)
