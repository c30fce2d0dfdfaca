"""Pickles of earlier releases. Each maps a method to a fitted estimator and what it answered."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

HERE = Path(__file__).parent
INPUTS = HERE.parents[1] / "cli/tests/fixtures"


@pytest.fixture(scope="module", params=sorted((HERE / "pickles").iterdir()), ids=lambda p: p.stem)
def released(request):
    return pickle.loads(request.param.read_bytes())


@pytest.fixture(scope="module")
def ratings():
    return pd.read_csv(INPUTS / "log.tsv", sep="\t")


def test_an_unchanged_recommender_answers_as_it_did(released, ratings):
    model, expected = released["logit-vd"]
    assert model.predict(ratings.head(40), setting="chosen") == pytest.approx(expected, abs=2e-3)
    assert list(model.recommend(1, top=3).columns[:3]) == ["user", "rank", "item"]


def test_the_default_recommender_serves_and_can_be_fitted_again(released, ratings):
    model, expected = released["exposure"]
    assert np.abs(model.predict(ratings.head(40), setting="chosen") - expected).mean() < 0.3
    assert model.get_params()["method"] == "exposure"
    assert len(model.fit(ratings).recommend(1, top=3)) == 3


@pytest.mark.parametrize("method", ["bayes", "2fa"])
def test_an_imputer_fills_as_it_did(released, method):
    model, expected = released[method]
    table = pd.read_csv(INPUTS / "table.tsv", sep="\t", index_col=0).T
    assert model.transform(table).to_numpy() == pytest.approx(np.array(expected), abs=2e-3)
    assert not model.fit_transform(table).isna().any(axis=None)
