import pickle
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import absentia
from absentia import Ratings, Recommender

METHODS = [
    "exposure",
    "mar",
    "cpt-v",
    "logit-vd",
    "mf",
    "item-knn",
    "biases",
    "constant",
    "popularity",
]


@pytest.fixture(scope="module")
def model(log):
    return Recommender().fit(log)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_serves_and_pickles(log, method):
    model = clone(Recommender(method)).fit(log)
    copy = pickle.loads(pickle.dumps(model))
    lists = copy.recommend(top=3)
    pd.testing.assert_frame_equal(lists, model.recommend(top=3))
    assert len(lists) == 3 * log["user"].nunique()
    assert lists.merge(log, on=["user", "item"]).empty
    assert_array_equal(copy.predict(log), model.predict(log))
    assert np.isnan(model.predict(log)).all() == (method == "popularity")


def test_every_container_gives_the_same_model(log):
    users, items, ratings = log["user"], pd.factorize(log["item"])[0], log["rating"]
    expected = Recommender("mf").fit(log).predict(log)
    for data in [
        (users, items, ratings),
        (users.tolist(), items.tolist(), ratings.tolist()),
        [users.to_numpy(), items, ratings.to_numpy()],
        list(zip(users, items, ratings, strict=True)),
        np.column_stack([users, items, ratings]),
        {"Stars": ratings, "movieId": items, "User ID": users.astype(str)},
        pd.DataFrame({"a": users.astype("category"), "b": items, "c": ratings.astype("Int8")}),
        pl.DataFrame({"user": users.astype(str).tolist(), "item": items, "rating": ratings}),
        sparse.coo_array((ratings, (users, items))),
    ]:
        assert_array_equal(Recommender("mf", n_jobs=1).fit(data).predict(users, items), expected)


@pytest.mark.parametrize(
    "ids",
    [
        np.array([3, 1, 2], np.int16),
        np.array([2**64 - 1, 2**63, 5], np.uint64),
        np.array(["007", "7", "x"]),
        np.array([1.0, 2.0, 3.0]),
        np.array([uuid.UUID(int=n) for n in range(3)]),
        pd.Series(["b", "a", "c"], dtype="category"),
        pd.Series([3, 1, 2], dtype="Int32"),
        pd.Series(["b", "a", "c"]),
        pl.Series([3, 1, 2], dtype=pl.UInt8),
        pl.Series(["b", "a", "c"]),
        pl.Series(["b", "a", "c"], dtype=pl.Categorical),
    ],
)
def test_ids_come_back_as_they_went_in(ids):
    lists = Recommender("popularity").fit((ids, ids, [1, 2, 3])).recommend(top=5)
    assert lists["user"].dtype == lists["item"].dtype == ids.dtype
    pairs = set(zip(lists["user"], lists["item"], strict=True))
    assert pairs == {(user, item) for user in ids for item in ids if user != item}


def test_predictions_agree_with_their_probabilities(model, log):
    chances = model.predict_proba(log)
    assert_allclose(chances.sum(axis=1), 1)
    assert_allclose(chances @ model.levels_, model.predict(log))
    assert (
        model.predict(log, setting="chosen", statistic="score")
        != model.predict(log, statistic="score")
    ).any()
    table = model.predict_table([100, 100, -1, -1], ["film 1", "new", "film 1", "new"])
    assert list(table["known"]) == ["both", "user", "item", "none"]
    assert_array_equal(
        model.predict(100, ["film 1", "new"], statistic="median"), table["median"][:2]
    )


def test_a_new_user_is_served_from_a_history(model, log):
    history = log[log["user"] == 100].assign(user=-5)
    items = model.item_ids_
    with_history, without = model.predict(-5, items, history=history), model.predict(-5, items)
    own = model.predict(100, items)
    assert np.abs(with_history - own).mean() < 0.5 * np.abs(without - own).mean()
    assert not model.recommend(-5, history=history[:0])["personal"].any()
    last = model.recommend(top=1, history=pd.concat([log[:1], history]), all_users=True).iloc[-1]
    assert (last["user"], last["personal"]) == (-5, True)


def test_candidates_and_exclusions(model):
    def items(*users, **options):
        return set(model.recommend(*users, include_rated=True, **options)["item"])

    assert items(100, candidates=["film 1", "film 2"]) == {"film 1", "film 2"}
    assert items(100, candidates=["film 1", "film 2"], exclude=[(100, "film 2")]) == {"film 1"}
    own = model.recommend(candidates=([107, 100], ["film 3", "film 4"]), include_rated=True)
    assert own[["user", "item"]].to_numpy().tolist() == [[107, "film 3"], [100, "film 4"]]


def test_the_latest_rating_counts_and_an_absent_one_does_not():
    days = ["2024-02-01", "2024-01-01", "2024-03-01"]
    for times in (days, pd.to_datetime(days, utc=True), [2.5, 2.25, 3], np.array(days, "M8[D]")):
        frame = pd.DataFrame({"user": 1, "item": "x", "rating": [5, 1, None], "date": times})
        assert list(Ratings(frame).to_dict()["rating"]) == [5]
        assert list(Ratings(pl.from_pandas(frame)).to_polars()["rating"]) == [5]


def test_dates_are_seconds_in_every_library():
    frame = pl.DataFrame({"user": 1, "item": "x", "rating": 5, "date": ["1970-01-03"]})
    dated = frame.with_columns(pl.col("date").str.to_date())
    for data in (frame, dated, dated.to_pandas()):
        assert list(Ratings(data).to_dict()["time"]) == [2 * 86_400]


def test_unusual_names(log):
    odd = log.set_axis(["who", "what", "mark"], axis=1).assign(extra=0)
    model = Recommender("biases").fit(odd, columns=["who", "what", "mark"])
    assert_array_equal(
        model.predict(odd[["what", "who"]]), Recommender("biases").fit(log).predict(log)
    )


def test_bad_input_names_its_cause(model, log):
    for call, cause in [
        (lambda: Recommender("mf").fit(log[["user", "item"]]), "only clicks"),
        (lambda: Recommender().fit(log.rename(columns={"rating": "price"})), "no rating column"),
        (lambda: Recommender().fit(log.assign(rating="good")), "not numbers"),
        (lambda: Recommender().fit(log.assign(rating=np.inf)), "finite"),
        (lambda: Recommender().fit(log.assign(item=None)), "id is missing"),
        (lambda: Recommender().fit(([1.0, np.nan], [1, 2], [1, 2])), "id is missing"),
        (lambda: Recommender().fit(([2.0**60], [1], [1])), "too large"),
        (lambda: Recommender().fit(([1, 2], [1], [1])), "differ in length"),
        (lambda: Recommender().fit(np.ones((9, 9))), "sparse"),
        (lambda: Recommender().fit(log[:0]), "no ratings"),
        (lambda: Recommender().fit(log, log.assign(rating=log["rating"] * 20)), "another scale"),
        (lambda: Recommender("mf", classes=3).fit(log), "classes"),
        (lambda: Recommender("best").fit(log), "exposure"),
        (lambda: Recommender().predict(log), "not fitted"),
        (lambda: model.recommend([100, 107], history={"film 1": 5}), "exactly one user"),
        (lambda: model.predict([100, 107], ["film 1"] * 3), "one user and one item"),
        (lambda: model.predict(log, setting="told"), "asked"),
        (lambda: model.recommend(top=-1), "top"),
        (lambda: Recommender("mf").fit(log).predict_proba(log), "no probabilities"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


def test_evaluate(log):
    scores = absentia.evaluate(Recommender("mf"), log, methods=["biases"]).set_index("method")
    assert list(scores.index.unique()) == ["mf", "biases", "constant", "popularity"]
    assert scores["holdout_rmse"]["mf"] < 0.8 * scores["holdout_rmse"]["constant"]


def test_clicks_in_every_form(log):
    clicks = log[["user", "item"]]
    expected = Recommender().fit(clicks).recommend(top=3)
    for model in [
        Recommender().fit(clicks.assign(event="view")),
        Recommender().fit(log, columns=["user", "item"]),
        Recommender().fit((log["user"], log["item"])),
        Recommender(implicit=True).fit(clicks.assign(basket=1)),
    ]:
        pd.testing.assert_frame_equal(model.recommend(top=3), expected)
    assert np.isnan(model.predict(100, "film 1")).all()
    assert model.recommend("new", history=["film 1"])["personal"].all()
    assert list(Ratings(([1, 1, 2], [5, 5, 5], None, [3, 4, 1])).to_dict()["count"]) == [2, 1]
    scores = absentia.evaluate(Recommender(), clicks, top=5)
    assert list(scores["method"]) == ["exposure", "popularity"]
    assert (scores["recall@5_low"] < scores["recall@5"]).all()


def test_ordinary_traffic_gets_an_answer(model, log):
    assert list(model.predict_table("nobody", "nothing")["known"]) == ["none"]
    assert model.recommend(100, candidates=["nothing"]).empty
    assert model.similar("nothing").empty
    with pytest.warns(UserWarning, match="in the log"):
        model.predict(log["user"] + 1, "nothing")
    first, *rest = model.recommend(100, top=3)["item"]
    assert list(model.recommend(100, top=2, exclude=[first, "nothing"])["item"]) == rest
    assert list(model.recommend(100, top=2, exclude=first)["item"]) == rest
    table = pd.DataFrame({"user": "new", "item": ["film 1", "film 2"], "rating": [5, 1]})
    pd.testing.assert_frame_equal(
        model.recommend("new", history={"film 1": 5, "film 2": 1}), model.recommend(history=table)
    )
    assert not model.recommend("new", history={}, exclude=[])["personal"].any()


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, lambda log: log.to_dict("list")])
def test_similar_items_and_reasons_before_and_after_saving(log, convert, tmp_path):
    fitted = Recommender().fit(convert(log))
    fitted.save(tmp_path / "model")
    for model in (fitted, Recommender.load(tmp_path / "model")):
        similar, lists = model.similar("film 1", top=3), model.recommend([100, -1], 2, explain=True)
        assert type(similar) is type(lists) is type(convert(log))
        assert list(similar["rank"]) == [1, 2, 3]
        assert "film 1" not in list(similar["similar"])
        reasons = list(lists["because"])
        assert set(reasons[:2]) <= set(log["item"][log["user"] == 100])
        assert pd.isna(reasons[2:]).all()


def test_masked_ratings_are_missing():
    ratings = np.ma.masked_equal([5, 4, 0, 3, 0], 0)
    model = Recommender("biases").fit(([1, 1, 2, 2, 3], [1, 2, 1, 2, 1], ratings))
    assert list(model.levels_) == [3, 4, 5]


def test_a_grid_search(log):
    grid = {"method": ["constant", "mf"]}
    pairs, ratings = log[["user", "item"]], log["rating"]
    for search in [
        GridSearchCV(Recommender(), grid, cv=2).fit(log),
        GridSearchCV(Recommender(), grid, cv=2).fit(pairs, ratings),
        GridSearchCV(Recommender(), grid, cv=2, scoring="r2").fit(pairs, ratings),
    ]:
        assert search.best_params_ == {"method": "mf"}
    search = GridSearchCV(Recommender(), {"rank": [2, 4]}, cv=2).fit(pairs)
    assert 0 < search.best_score_ < 1


def test_weights_follow_their_rows(log):
    model = Recommender("mf").fit(log, sample_weight=np.where(log["rating"] <= 2, 1.0, 0.01))
    assert model.predict(log).mean() < Recommender("mf").fit(log).predict(log).mean() - 0.5
    with pytest.raises(ValueError, match="only mf"):
        Recommender().fit(log, sample_weight=np.ones(len(log)))
