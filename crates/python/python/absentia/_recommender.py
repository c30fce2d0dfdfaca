"""The rating models."""

import os
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _frames, _native, _scoring, _settings
from ._files import ratings_of
from ._ids import Ids, as_column, joined, take
from ._ratings import Ratings, is_empty, is_table, split, weights_by_user
from ._serving import history_of, take_or_null
from ._settings import Parameters, Path, Seed

Setting = Literal["asked", "chosen"]

_KNOWN = np.array(["none", "user", "item", "both"], dtype=object)
#: So many users, of whom the model knows none, suggest that their ids are written otherwise.
_MANY = 20


class Recommender(Parameters):
    """Predicts and recommends from ratings that people chose to give, or from their clicks.

    A setting left as None takes the method's default. One that the method lacks is an error.

    Args:
        method: `exposure`, `mar`, `cpt-v`, `logit-vd`, `mf`, `item-knn`, `biases`, `constant`,
            `popularity` or `recent-popularity`.
        implicit: whether the values of a log or a history count clicks, plays or purchases. A log
            without values is taken for clicks in any case.
        classes: the number of classes of a mixture.
        rank: the number of factors of `exposure` and `mf`.
        max_iter: the most iterations.
        tol: the relative change at which iterations stop; 0 runs exactly `max_iter` of them.
        restarts: the number of starts of a mixture.
        paper: whether a mixture, `mf` or `item-knn` takes the form that it has in Marlin et al.
        random_state: the seed; None is 0, as on the command line.
        n_jobs: the number of threads; None is every core. It does not change the result.

    Attributes:
        user_ids_, item_ids_: the ids of the log, in the type that they came in.
        levels_: the values of the rating scale, one for each column of `predict_proba`.
        observe_probabilities_: the chance that each level gets rated, if the method models it.
    """

    # Pickles from before this setting lack it.
    implicit = False

    def __init__(
        self,
        method: str = "exposure",
        *,
        implicit: bool = False,
        classes: int | None = None,
        rank: int | None = None,
        max_iter: int | None = None,
        tol: float | None = None,
        restarts: int | None = None,
        paper: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.implicit = implicit
        self.classes = classes
        self.rank = rank
        self.max_iter = max_iter
        self.tol = tol
        self.restarts = restarts
        self.paper = paper
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(None, TargetTags(required=False), input_tags=InputTags(string=True))

    def _settings(self) -> dict[str, Any]:
        counts = ("classes", "rank", "max_iter", "restarts")
        return _settings.settings(self, words=("method",), counts=counts) | {
            "paper": bool(self.paper)
        }

    def fit(
        self,
        log: Any,
        survey: Any = None,
        *,
        columns: Sequence[Any] | None = None,
        sample_weight: Any = None,
    ) -> "Recommender":
        """Fits the model to `log`, and to a `survey` of randomly assigned items if there is one.

        Each is a path, or anything that `Ratings` takes: a frame, arrays or a sparse matrix.
        `columns` names the user, item, rating and perhaps time columns where their names are
        unusual. It also applies to the frames that later calls are given. `mf` takes a
        `sample_weight` for each row. As in scikit-learn, the log may also be just the pairs, with
        a column of ratings in place of the survey.
        """
        settings = self._settings()
        threads = settings["threads"]
        if _scoring.is_target(survey):
            log, survey = _scoring.with_target(log, survey, columns), None
        ratings = ratings_of(log, columns, threads, self.implicit)
        answers = None if survey is None else ratings_of(survey, columns, threads)._log
        weights = None if sample_weight is None else weights_by_user(log, sample_weight, columns)
        # A loaded model gives pandas frames unless its file says otherwise, so that the usual ways
        # to fit give the same file as the command.
        usual = ratings._library == "pandas" or isinstance(log, str | os.PathLike | Ratings)
        tables = None if usual else ratings._library or "arrays"
        model = _native.RatingModel.fit(ratings._log, answers, weights, tables, settings)
        self._adopt(model, ratings, columns)
        return self

    def _adopt(
        self, model: _native.RatingModel, ratings: Ratings, columns: Sequence[Any] | None
    ) -> None:
        self._model, self._columns, self._library = model, columns, ratings._library
        self.user_ids_, self.item_ids_ = ratings.user_ids, ratings.item_ids
        self.levels_ = np.array(model.levels())
        chances = model.observe_probabilities()
        self.observe_probabilities_ = None if chances is None else np.array(chances)

    def _fitted(self) -> _native.RatingModel:
        if not hasattr(self, "_model"):
            raise ValueError("this Recommender is not fitted yet; call fit first")
        return self._model

    def _serving(
        self, setting: str, history: Any, users: Ids | None
    ) -> tuple[dict[str, Any], Ratings | None]:
        threads = _settings.threads(self.n_jobs)
        clicks = self._fitted().log().is_clicks()
        ratings = history_of(history, users, self._columns, clicks, threads)
        log = None if ratings is None else ratings._log
        return {"setting": str(setting), "history": log, "threads": threads}, ratings

    def _predict(
        self, pairs: Any, items: Any, wanted: list[str], setting: str, history: Any
    ) -> tuple[Any, Any, list[NDArray[np.float64]]]:
        model = self._fitted()
        if items is None:
            users, items = split(pairs, 2, self._columns)
        else:
            users, items = as_column(pairs), as_column(items)
        if len(users) == 1 != len(items):
            users = take(users, np.zeros(len(items), np.intp))
        elif len(items) == 1 != len(users):
            items = take(items, np.zeros(len(users), np.intp))
        asked = Ids(users)
        serving, _ = self._serving(setting, history, asked)
        checked = ["known"] if len(asked.native.firsts()) >= _MANY else []
        arrays = model.predict(asked.native, Ids(items).native, wanted + checked, serving)
        if checked and not arrays.pop().any():
            warnings.warn("no user or item id here is in the log", stacklevel=3)
        return users, items, arrays

    def predict(
        self,
        pairs: Any,
        items: Any = None,
        *,
        setting: Setting = "asked",
        statistic: Literal["mean", "median", "score"] = "mean",
        history: Any = None,
    ) -> NDArray[np.float64]:
        """The predicted rating of each pair, in order. Clicks and `popularity` give only a score.

        Args:
            pairs: a table of users and items; or, with `items`, just the users.
            items: the items. One user goes with any number of items, and the other way round.
            setting: `asked` is what the user would say if asked. `chosen` is what they gave, given
                that they chose to rate the item, which is what a hold-out of the log measures.
            statistic: `mean` minimises squared error and `median` absolute error. Rankings sort by
                `score`.
            history: newer ratings or clicks, to take into account without refitting: a table, or
                for one user a dictionary `{item: rating}` or a list of clicked items.
        """
        if statistic not in ("mean", "median", "score"):
            raise ValueError(f"statistic is one of mean, median, score, not {statistic!r}")
        return self._predict(pairs, items, [statistic], setting, history)[2][0]

    def predict_proba(
        self, pairs: Any, items: Any = None, *, setting: Setting = "asked", history: Any = None
    ) -> NDArray[np.float64]:
        """For each pair, the probability of each of `levels_`. The arguments are those of `predict`."""
        flat = self._predict(pairs, items, ["probabilities"], setting, history)[2][0]
        return flat.reshape(-1, len(self.levels_))

    def predict_table(
        self, pairs: Any, items: Any = None, *, setting: Setting = "asked", history: Any = None
    ) -> Any:
        """The command's table `user item mean median score known`, in the form that `recommend` uses."""
        names = ["mean", "median", "score", "known"]
        users, items, arrays = self._predict(pairs, items, names, setting, history)
        rows = np.arange(len(users))
        table = {"user": take(users, rows), "item": take(items, rows)}
        table.update(zip(names, arrays, strict=True))
        table["known"] = _KNOWN[table["known"].astype(np.intp)]
        return _frames.table(table, _frames.library(pairs) or self._library)

    def recommend(
        self,
        users: Any = None,
        top: int = 10,
        *,
        setting: Setting = "chosen",
        candidates: Any = None,
        exclude: Any = None,
        history: Any = None,
        include_rated: bool = False,
        explain: bool = False,
        all_users: bool = False,
    ) -> Any:
        """The best `top` items for each user, as the table `user rank item score personal`.

        The table is a frame if the log was one, and otherwise a dictionary of arrays. `personal` is
        false for a user of whom nothing is known.

        Args:
            users: one user or several; by default those of the history, or else everyone.
            top: the most items on a list.
            setting: `chosen` ranks by the chance that the user picks the item and rates it highly,
                and `asked` by the predicted rating.
            candidates: the items that may be recommended, or a table of each user's own.
            exclude: a list of items, or a table of pairs, never to recommend.
            history: as in `predict`.
            include_rated: whether a user may be offered what they have rated.
            explain: whether to add `because`, the user's own item that most supports each one.
            all_users: whether the users of the log get lists as well as those of the history.
        """
        model = self._fitted()
        asked = None if users is None else Ids(users)
        serving, recent = self._serving(setting, history, asked)
        owners = offered = None
        if is_table(candidates):
            owners, offered = map(Ids, split(candidates, 2, self._columns))
        elif candidates is not None:
            offered = Ids(candidates)
        if history is not None and not (asked or owners or all_users):
            asked = Ids(self.user_ids_[:0] if recent is None else recent.user_ids)
        barred = barred_items = None
        if is_table(exclude):
            if not is_empty(exclude):
                barred = tuple(Ids(cells).native for cells in split(exclude, 2, self._columns))
        elif exclude is not None:
            barred_items = Ids(exclude).native
        shortlist = {
            "top": _settings.count("top", top),
            "users": asked and asked.native,
            "candidate_users": owners and owners.native,
            "candidate_items": offered and offered.native,
            "exclude": barred,
            "exclude_items": barred_items,
            "include_rated": bool(include_rated),
            "explain": bool(explain),
        }
        table = model.recommend(shortlist, serving)
        if named := asked or owners:
            user_ids = named.distinct()
        else:
            user_ids = self.user_ids_ if recent is None else joined(self.user_ids_, recent.user_ids)
        table["user"], table["item"] = (
            take(user_ids, table["user"]),
            take(self.item_ids_, table["item"]),
        )
        if explain:
            table["because"] = take_or_null(self.item_ids_, table["because"], self._library)
        return _frames.table(table, self._library)

    def similar(self, items: Any = None, top: int = 10) -> Any:
        """The `top` items most like each item, as the table `item rank similar score`.

        `items` is one item or several, and by default all. An unknown item has no rows.
        """
        asked = None if items is None else Ids(items)
        top, threads = _settings.count("top", top), _settings.threads(self.n_jobs)
        table = self._fitted().similar(asked.native if asked else None, top, threads)
        table["item"] = take(asked.distinct() if asked else self.item_ids_, table["item"])
        table["similar"] = take(self.item_ids_, table["similar"])
        return _frames.table(table, self._library)

    def score(self, log: Any, ratings: Any = None) -> float:
        """How well a held-out part of the log is predicted, for scikit-learn's searches.

        It is minus the RMSE in the `chosen` setting, or recall@10 for clicks and for a method that
        only ranks. With `ratings`, the `log` is just the pairs.
        """
        if ratings is not None:
            log = _scoring.with_target(log, ratings, self._columns)
        threads = _settings.threads(self.n_jobs)
        held_out = ratings_of(log, self._columns, threads, self.implicit)
        if len(self.levels_) > 1 and "rating" in (table := held_out.to_dict()):
            errors = self.predict(held_out, setting="chosen") - table["rating"]
            if not np.isnan(errors).any():
                return -float(np.sqrt(np.mean(errors**2)))
        return float(self._fitted().recall(held_out._log, 10, threads))

    def summary(self) -> str:
        """What was fitted and how strong the selection bias is, in plain words."""
        return "\n".join(self._fitted().summary())

    def save(self, path: Path) -> None:
        """Writes the model file that the command reads too. It holds the log."""
        self._fitted().save(path)

    @classmethod
    def load(cls, path: Path, *, text_ids: bool = False) -> "Recommender":
        """Reads a model file of `save` or of `absentia ratings fit`.

        The file holds ids as text. They become integers if all are written as such, unless `text_ids`.
        Tables come in the form that the fitted model gave them, and as pandas frames if it was fitted
        on a file and pandas is installed.
        """
        model = _native.RatingModel.load(path)
        recommender = cls(model.method(), implicit=model.log().is_clicks())
        ratings, tables = Ratings._wrap(model.log(), text_ids, []), model.tables() or "pandas"
        if tables in ("pandas", "polars") and find_spec(tables):
            ratings._library = tables
        recommender._adopt(model, ratings, None)
        return recommender
