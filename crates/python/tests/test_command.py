"""Python and the command give the same numbers, and read each other's files."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import absentia
from absentia import Imputer, Recommender


def assert_same(ours, theirs):
    """Some versions of pandas read the last digit of a number wrongly."""
    assert_allclose(ours, theirs, rtol=1e-13)


def test_ratings(command, log, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log.to_csv("log.csv", index=False)
    command("ratings", "fit", "log.csv", "-o", "theirs", "--seed", 3)
    command("ratings", "predict", "theirs", "log.csv", "-o", "predicted.csv")
    command("ratings", "recommend", "theirs", "-o", "lists.csv")
    for data in (log, "log.csv", absentia.read_ratings("log.csv")):
        Recommender(random_state=3).fit(data).save("ours")
        assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()
    model = Recommender.load("theirs")
    assert_same(model.predict(log), pd.read_csv("predicted.csv")["mean"])
    lists = pd.DataFrame(model.recommend()).drop(columns="personal")
    pd.testing.assert_frame_equal(lists, pd.read_csv("lists.csv"), check_dtype=False)


def test_matrices(command, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.T.to_csv("in.csv")
    options = ["--se", "se.csv", "--draws", 2, "--save", "theirs", "--seed", 3]
    command("matrix", "impute", "in.csv", "-o", "out.csv", *options)
    imputer = Imputer(random_state=3).fit(table)
    imputer.save("ours")
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()
    assert_same(imputer.standard_errors(table).T, pd.read_csv("se.csv", index_col=0))
    assert_same(imputer.draws(table, 2)[1].T, pd.read_csv("out.draw2.csv", index_col=0))
    file = absentia.read_matrix("in.csv")
    file.write(Imputer.load("theirs").transform(file), "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "out.csv").read_bytes()


def test_readers(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("who;what;mark\n007;1;4,5\n7;2;-\n7;1;3\n")
    ratings = absentia.read_ratings(path, missing_value="-")
    assert ratings.to_pandas().to_numpy().tolist() == [["007", 1, 4.5], ["7", 1, 3]]
    with pytest.raises(ValueError, match=r"data.csv, line 3.* missing_value"):
        absentia.read_ratings(path)
    with pytest.raises(FileNotFoundError, match="absent"):
        absentia.read_matrix(tmp_path / "absent")

    path.write_text("gene,about,a,b\ng1,x,1,0\n")
    frame = absentia.read_matrix(path, zero_is_missing=True).to_pandas()
    pd.testing.assert_frame_equal(frame, pd.DataFrame({"g1": [1.0, None]}, ["a", "b"]))
