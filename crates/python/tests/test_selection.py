import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import absentia


@pytest.fixture(scope="module")
def everyone():
    """Students who take four of 40 courses, and answer more often about those that they liked."""
    random = np.random.default_rng(0)
    users = np.repeat(np.arange(2500), 4)
    items = np.tile(np.arange(4) * 10, 2500) + random.integers(10, size=len(users))
    opinion = 3.2 + 0.5 * random.normal(size=40)[items] + 0.4 * random.normal(size=2500)[users]
    ratings = np.clip(np.round(opinion + 0.7 * random.normal(size=len(users))), 1, 5)
    rated = random.random(len(users)) < 1 / (1 + np.exp(3.6 - 0.9 * ratings))
    table = pd.DataFrame({"user": users, "item": items, "rating": ratings, "rated": rated})
    return table.sample(frac=1, random_state=0)


@pytest.fixture(scope="module")
def answered(everyone):
    return everyone[everyone.rated].drop(columns="rated")


@pytest.fixture(scope="module")
def enrolled(everyone):
    return everyone[["user", "item"]]


def test_averages_approach_the_truth(everyone, answered, enrolled, tmp_path):
    found = absentia.averages(answered, eligible=enrolled, report=tmp_path / "page.html")
    truth = everyone.groupby("item").rating.mean()[found.item].to_numpy()
    assert np.abs(found["mean"] - truth).mean() < 0.4 * np.abs(found.raw_mean - truth).mean()
    assert ((found.low < truth) & (truth < found.high)).mean() > 0.85
    assert found["mean"].is_monotonic_decreasing and found.item.dtype == answered.item.dtype
    assert "Which items move" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_survey_reaches_the_silent_and_stays_in_the_model(everyone, answered, enrolled):
    asked = absentia.survey(answered, 300, eligible=enrolled).merge(everyone)
    assert len(asked) == 300 and not asked.rated.any() and not asked.user.isin(answered.user).all()
    asked = asked.drop(columns="rated")
    model = absentia.Recommender("cpt-v", classes=2).fit(answered, asked)
    direct = absentia.averages(answered, asked, eligible=enrolled)
    pd.testing.assert_frame_equal(absentia.averages(model, eligible=enrolled), direct)
    with pytest.raises(ValueError, match="holds its own survey"):
        absentia.averages(model, asked)


def test_propensities_follow_the_rows_and_weight_a_fit(everyone, answered, enrolled):
    found = absentia.propensities(answered, eligible=enrolled)
    pd.testing.assert_frame_equal(found.drop(columns="propensity"), answered)
    weights = 1 / found.propensity
    assert abs(np.average(found.rating, weights=weights) - everyone.rating.mean()) < 0.12
    model = absentia.Recommender("mf").fit(answered, sample_weight=weights)
    assert model.predict(enrolled).mean() < answered.rating.mean() - 0.2


def test_scores_are_corrected_in_any_shape_of_table(everyone, answered, enrolled):
    guesses = answered[["user", "item"]].assign(prediction=4.0)
    found = absentia.score(answered, guesses, eligible=enrolled).set_index("metric")
    assert found.naive["mae"] == pytest.approx((answered.rating - 4).abs().mean())
    assert found.low["mae"] < (everyone.rating - 4).abs().mean() < found.high["mae"]
    arrays = tuple(guesses.to_numpy().T)
    for same in [arrays, pl.DataFrame(dict(zip(["user", "item", "guess"], arrays, strict=True)))]:
        again = absentia.score(answered, same, eligible=enrolled)
        assert again.corrected.tolist() == found.corrected.tolist()
    with pytest.raises(ValueError, match="user, item and prediction"):
        absentia.score(answered, enrolled)


def test_an_unknown_selection_warns():
    log = pl.DataFrame({"user": range(40), "item": ["a", "b"] * 20, "rating": [3, 4, 5, 5] * 10})
    assert absentia.inspect(log)["selection"]["pattern"] == "unknown"
    with pytest.warns(UserWarning, match="selection is unknown"):
        found = absentia.averages(log)
    assert found["item"].to_list() == ["b", "a"] and found["low"].is_nan().all()


def test_files_give_what_the_command_gives(answered, enrolled, command, tmp_path):
    log, listed, output = (tmp_path / name for name in ["log.csv", "listed.csv", "output.json"])
    answered.to_csv(log, index=False)
    enrolled.to_csv(listed, index=False)
    command("ratings", "inspect", log, "--eligible", listed, "--json", "-o", output)
    found = absentia.inspect(log, eligible=listed)
    assert "people rate what they like" in found.pop("summary")[1]
    assert found == json.loads(output.read_text())
    with pytest.raises(ValueError, match="is an input"):
        absentia.averages(log, eligible=listed, report=listed)
