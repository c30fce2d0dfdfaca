import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import absentia
from absentia import Imputer

METHODS = ["bayes", "2fa", "fa", "fac", "ppca", "svd", "row-mean"]
METHODS += ["knn", "down-shift", "low-quantile", "half-min"]


@pytest.mark.parametrize("method", METHODS)
def test_scikit_learn_checks(method):
    estimator_checks.check_estimator(Imputer(method), on_skip=None)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
def test_scikit_learn_checks_of_names(check):
    check("Imputer", Imputer())


def test_gaps_are_filled_and_the_rest_is_kept(table, truth):
    before = table.copy()
    filled = Imputer().fit_transform(table)
    pd.testing.assert_frame_equal(table, before)
    pd.testing.assert_frame_equal(filled.where(table.notna()), table, check_exact=True)
    assert np.std((filled - truth).to_numpy()[table.isna()]) < 0.2


def test_every_container_gives_the_same_numbers(table):
    expected, values = Imputer().fit_transform(table).to_numpy(), table.to_numpy()
    strided = np.repeat(values, 2, axis=1)[:, ::2]
    masked = np.ma.masked_equal(np.nan_to_num(values), 0)
    arrays = [np.ascontiguousarray(values), np.asfortranarray(values), strided, masked]
    for X in [*arrays, values.tolist(), table.astype("Float64"), pl.from_pandas(table)]:
        assert_array_equal(np.asarray(Imputer(n_jobs=1).fit_transform(X)), expected)
    labelled = pl.from_pandas(table.reset_index(names="sample"))
    filled = Imputer().fit_transform(labelled)
    assert filled.columns == labelled.columns
    assert filled["sample"].to_list() == list(table.index)
    assert_array_equal(filled.drop("sample").to_numpy(), expected)


@pytest.mark.parametrize("method", METHODS)
def test_new_samples_are_filled_from_the_fit_alone(table, method):
    train, new = table[:20].assign(g0=np.nan), table[20:].copy()
    new.iloc[0] = np.nan
    imputer = Imputer(method).fit(train)
    together = imputer.transform(new)
    assert np.isfinite(together).all(axis=None)
    for row in range(3):
        assert_allclose(imputer.transform(new.iloc[[row]]), together.iloc[[row]], rtol=1e-6)
    assert_array_equal(imputer.transform(train), Imputer(method).fit_transform(train))


def test_a_pipeline_under_cross_validation(table, truth):
    pipeline = make_pipeline(Imputer(), Ridge())
    search = GridSearchCV(pipeline, {"imputer__method": ["row-mean", "bayes"]}, cv=3)
    assert search.fit(table, truth[truth.var().idxmax()]).best_params_ == {
        "imputer__method": "bayes"
    }
    assert search.best_score_ > 0.95


def test_set_output(table):
    frame = Imputer("row-mean").set_output(transform="pandas").fit_transform(table.to_numpy())
    assert list(frame.columns[:2]) == ["x0", "x1"]
    assert_allclose(frame, table.fillna(table.mean()))


def test_uncertainty(table, truth):
    imputer, gaps = Imputer().fit(table), table.isna().to_numpy()
    errors = imputer.standard_errors(table).to_numpy()
    assert (errors[~gaps] == 0).all()
    misses = np.abs(imputer.transform(table) - truth).to_numpy()
    assert 0.85 < np.mean(misses[gaps] < 1.96 * errors[gaps]) < 1
    spread = np.std(imputer.draws(table, 30), axis=0)
    assert_allclose(spread[gaps].mean(), errors[gaps].mean(), rtol=0.25)
    with pytest.raises(ValueError, match="gives no"):
        Imputer("svd").fit(table).standard_errors(table)


def test_a_noisy_sample_is_found(table):
    noisy = table.copy()
    noisy.loc["s4"] += np.random.default_rng(0).normal(size=60)
    imputer = Imputer(rank=2).fit(noisy)
    assert (imputer.sample_noise_.argmax(), imputer.feature_noise_.shape) == (4, (60,))
    flagged = imputer.noise(noisy).query("flagged and axis == 'row'")
    assert "s4" in list(flagged["label"])


def test_pickle_and_the_model_file(table, tmp_path):
    imputer = Imputer().fit(table[:20])
    imputer.save(tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(imputer)), Imputer.load(tmp_path / "model")):
        assert list(copy.feature_names_in_) == list(table.columns)
        assert_array_equal(copy.transform(table[20:]), imputer.transform(table[20:]))
    with pytest.raises(ValueError, match="matrix model"):
        absentia.Recommender.load(tmp_path / "model")


def test_bad_input_names_its_cause(table):
    fitted = Imputer("row-mean").fit(table)
    for call, cause in [
        (lambda: Imputer().fit([[1, 2, np.inf], [1, 2, 3]]), r"X\[0, 2\]"),
        (lambda: Imputer().fit(table.assign(group="a")), "group"),
        (lambda: Imputer().fit(pl.DataFrame({"a": [1.0], "b": ["x"]})), "'b'"),
        (lambda: Imputer().fit(table * np.nan), "no observed"),
        (lambda: Imputer("best").fit(table), "row-mean"),
        (lambda: Imputer(rank=-1).fit(table), "rank"),
        (lambda: Imputer("row-mean", rank=2).fit(table), "rank"),
        (lambda: Imputer(log="yes").fit(table), "always"),
        (lambda: fitted.transform(table.iloc[:, ::-1]), "feature names"),
        (lambda: fitted.transform(np.ones((2, 3))), "3 features"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
    with pytest.raises(NotFittedError):
        Imputer().transform(table)


def test_evaluate(table):
    scores = absentia.evaluate(Imputer(), table, methods="svd").query("mask == 'random'")
    assert list(scores["method"]) == ["bayes", "svd", "row-mean"]
    assert scores["nrmse"].iloc[0] < 0.3 * scores["nrmse"].iloc[2]


def test_columns_with_integer_names_must_keep_their_order():
    frame = pd.DataFrame({7157: [1, 2, None, 4], 672: [100, None, 300, 400]})
    imputer = Imputer().fit(frame)
    assert imputer.transform(frame).notna().all(axis=None)
    with pytest.raises(ValueError, match="same order"):
        imputer.transform(frame[[672, 7157]])


def test_a_polars_frame_with_labels_comes_out_as_pandas_floats():
    frame = pl.DataFrame({"s": ["x", "y", "z"], "a": [1.0, None, 3.0], "b": [1, 2, None]})
    filled = Imputer().set_output(transform="pandas").fit_transform(frame)
    assert list(filled["s"]) == ["x", "y", "z"]
    assert list(filled.dtypes[["a", "b"]]) == [np.float64, np.float64]


def test_too_many_draws_are_refused(table):
    with pytest.raises(ValueError, match="at most"):
        Imputer().fit(table).draws(table, 10**12)


def test_the_summary_has_the_scale_and_the_features_never_seen(table, tmp_path):
    imputer = Imputer().fit(np.exp2(table).assign(g3=np.nan))
    imputer.save(tmp_path / "model")
    for summary in (imputer.summary(), Imputer.load(tmp_path / "model").summary()):
        assert "Scale: log2." in summary
        assert "(g3)" in summary
    assert "Gaps look" in imputer.summary()


def test_a_design_in_any_form_puts_a_knock_out_below_the_limit(tmp_path):
    rng = np.random.default_rng(1)
    values = rng.normal(24, 2, 300) + rng.normal(0, 0.3, (12, 300))
    values[:, 0] = [26.0, 26.2, 25.9, 26.1, 25.8, 26.0] + [0] * 6
    names, groups = [f"s{sample}" for sample in range(12)], ["wt"] * 6 + ["ko"] * 6
    X = pd.DataFrame(np.where(values < 21, np.nan, values), names)
    sheet = pd.DataFrame({"sample": names, "group": groups})[::-1]
    sheet.to_csv(tmp_path / "design.csv", index=False)
    for design in (groups, {"group": groups}, sheet, tmp_path / "design.csv"):
        assert (Imputer(design=design).fit_transform(X)[0][6:] < 21).all()
    assert (Imputer().fit_transform(X.to_numpy(), design=groups)[6:, 0] < 21).all()
    assert (Imputer().fit_transform(X)[0][6:] > 21).all()
    for design, cause in [(groups[1:], "11 rows"), (sheet[1:], "s11")]:
        with pytest.raises(ValueError, match=cause):
            Imputer(design=design).fit(X)
