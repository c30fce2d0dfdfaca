"""Fair averages, propensities and scores from ratings that people chose to give.

Every function takes its tables as `Recommender.fit` does: as paths, frames, arrays or `Ratings`.
A table comes back as a frame if the log is one, and otherwise as a dictionary of arrays, with
NaN where there is no figure. If the log cannot show its selection, there is a warning.
"""

import json
import os
import pathlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _frames, _native, _settings
from ._files import _warn, ratings_of
from ._ids import Ids, _texts, as_column, take
from ._ratings import Ratings, _floats, split
from ._recommender import Recommender
from ._settings import Path, Seed

Columns = Sequence[Any] | None


def averages(
    log: Any,
    survey: Any = None,
    *,
    eligible: Any = None,
    columns: Columns = None,
    report: Path | None = None,
) -> Any:
    """Each item's average as it would be if everyone had answered, best first.

    The columns are `item`, `ratings`, `raw_mean`, `mean`, its 95% interval `low` and `high`,
    `response_rate` and `selection_shift`.

    Args:
        log: the ratings; or a fitted `Recommender`, which holds its log and its survey.
        survey: ratings of randomly assigned items, or a follow-up of people who never answered.
        eligible: the pairs of a user and an item that could have been rated, such as enrolments.
            By default every user of the log could have rated every item.
        columns: as in `Recommender.fit`.
        report: a path, at which to write an HTML page on which items move and why.
    """
    if isinstance(log, Recommender):
        if survey is not None:
            raise ValueError("a Recommender holds its own survey; give this one to its fit")
        model, items, library = log._fitted(), log.item_ids_, log._library
        pairs = _eligible(eligible, model.log(), columns or log._columns)
        study = _native.Study.of_model(model, pairs)
    else:
        ratings, answers, pairs = _sources(log, survey, eligible, columns)
        items, library = ratings.item_ids, ratings._library
        study = _native.Study(ratings._log, answers, pairs)
    table, summary, page = study.averages(_name(report, log, survey, eligible))
    _warn(summary)
    _write(page, report)
    return _frames.table({**table, "item": _typed(table["item"], items)}, library)


def propensities(
    log: Any, survey: Any = None, *, eligible: Any = None, columns: Columns = None
) -> Any:
    """The chance that each rating was given: `user`, `item`, `rating` and `propensity`.

    The rows are those of `log`, in its order, so `1 / propensity` can be its `sample_weight`. A
    file's rows are sorted by user. The arguments are those of `averages`.
    """
    ratings, answers, pairs = _sources(log, survey, eligible, columns)
    study = _native.Study(ratings._log, answers, pairs)
    users, items, values, _ = split(ratings if _is_path(log) else log, 4, columns)
    chances, summary = study.propensities(Ids(users).native, Ids(items).native)
    _warn(summary)
    table = {"user": users, "item": items, "rating": values, "propensity": chances}
    return _frames.table(table, ratings._library)


def score(
    log: Any,
    predictions: Any,
    survey: Any = None,
    *,
    eligible: Any = None,
    columns: Columns = None,
    report: Path | None = None,
) -> Any:
    """Another system's errors, on the log and as they would be if everyone had answered.

    There is a row for each `metric` (`mae`, `mse`, `rmse` and `bias`), with `naive`, `corrected`,
    the 95% interval `low` and `high` of that, and `naive_low` and `naive_high`.

    `predictions` has a user, an item and a `prediction` for pairs of `log` that the system did
    not train on. The other arguments are those of `averages`.
    """
    ratings, answers, pairs = _sources(log, survey, eligible, columns)
    given = predictions if _is_path(predictions) else _predictions(predictions, columns)
    study = _native.Study(ratings._log, answers, pairs)
    table, summary, page = study.score(given, _name(report, predictions, log, survey, eligible))
    _warn(summary)
    _write(page, report)
    return _frames.table(table, ratings._library)


def inspect(
    log: Any,
    survey: Any = None,
    *,
    eligible: Any = None,
    columns: Columns = None,
    report: Path | None = None,
) -> dict[str, Any]:
    """The size, the scale and the selection bias of `log`, as `ratings inspect --json` gives them.

    `["selection"]["pattern"]` is `rising`, `falling`, `u-shaped`, `peaked`, `none` or `unknown`,
    and `["summary"]` has the findings in plain words. The arguments are those of `averages`.
    """
    ratings, answers, pairs = _sources(log, survey, eligible, columns)
    found, summary, page = _native.inspect_ratings(
        ratings._log, answers, pairs, _name(report, log, survey, eligible)
    )
    _write(page, report)
    return {**json.loads(found), "summary": summary}


def survey(
    log: Any,
    size: int = 1000,
    *,
    eligible: Any = None,
    columns: Columns = None,
    random_state: Seed = None,
) -> Any:
    """`size` random unrated pairs to ask people about: `user` and `item`.

    With `eligible` they are drawn from those pairs, and so reach people who never answered. Add a
    `rating` column, and the table is a `survey` for the other functions and for `Recommender.fit`.
    """
    ratings, _, pairs = _sources(log, None, eligible, columns)
    size, seed = _settings.count("size", size), _settings.seed(random_state)
    users, items = _native.draw_survey(ratings._log, pairs, size, seed)
    table = {"user": _typed(users, ratings.user_ids), "item": _typed(items, ratings.item_ids)}
    return _frames.table(table, ratings._library)


def _is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def _sources(
    log: Any, survey: Any, eligible: Any, columns: Columns
) -> tuple[Ratings, _native.Log | None, _native.Eligible | None]:
    ratings = ratings_of(log, columns, 0)
    answers = None if survey is None else ratings_of(survey, columns, 0)._log
    return ratings, answers, _eligible(eligible, ratings._log, columns)


def _eligible(pairs: Any, log: _native.Log, columns: Columns) -> _native.Eligible | None:
    if pairs is None:
        return None
    if _is_path(pairs):
        return _native.Eligible.read(pairs, log)
    users, items = split(pairs, 2, columns)
    return _native.Eligible(Ids(users).native, Ids(items).native)


def _predictions(data: Any, columns: Columns) -> tuple[_native.Column, _native.Column, Any]:
    """The column called `prediction`, or else the only one besides the users and the items."""
    users, items = split(data, 2, columns)
    keys = list(data if isinstance(data, Mapping) else getattr(data, "columns", ()))
    named = [key for key in keys if str(key).lower() == "prediction"]
    if named or len(keys) == 3:
        values = data[(named or keys)[-1]]
    elif keys or (values := split(data, 4)[2]) is None:
        raise ValueError("the predictions need the columns user, item and prediction")
    return Ids(users).native, Ids(items).native, _floats(as_column(values)).astype(np.float64)


def _typed(texts: list[str], known: Any) -> Any:
    """Ids in the type of the `known` ones. If some are new, that holds only for integers."""
    positions = {text: at for at, text in enumerate(_texts(np.asarray(known).tolist()))}
    if all(text in positions for text in texts):
        return take(known, np.array([positions[text] for text in texts], np.intp))
    whole = all(text.lstrip("-").isdecimal() and str(int(text)) == text for text in texts)
    integers = whole and np.asarray(known).dtype.kind in "iu"
    return as_column(list(map(int, texts)) if integers else texts)


def _name(report: Path | None, *inputs: Any) -> str | None:
    """What the report calls the first of its `inputs`, if a report is wanted."""
    if report is None:
        return None
    paths = filter(_is_path, inputs)
    if os.path.exists(report) and any(os.path.samefile(path, report) for path in paths):
        raise ValueError(f"{report} is an input, and would be lost: name another report")
    return pathlib.Path(inputs[0]).name if _is_path(inputs[0]) else "the data"


def _write(page: str | None, path: Path | None) -> None:
    if page is not None and path is not None:
        _native.write_text(path, page)
