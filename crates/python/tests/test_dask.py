"""Serving over partitions, on a local cluster, against the single process."""

import os

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import absentia.dask
from absentia import Imputer, Recommender


@pytest.fixture(scope="module", autouse=True)
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def model(log):
    return Recommender("mf").fit(log)


def test_predictions_keep_the_index_and_survive_empty_partitions(model, log):
    pairs = dd.from_pandas(log.assign(row=log.index), npartitions=5)
    found = absentia.dask.predict(model, pairs[pairs["row"] >= 900], statistic="score").compute()
    assert found.index.equals(log.index[900:])
    assert (found == model.predict(log[900:], statistic="score")).all()


def test_lists_equal_those_of_one_process(model):
    users = pd.Series([*model.user_ids_, 99_999])
    found = absentia.dask.recommend(model, dd.from_pandas(users, npartitions=4), top=3).compute()
    expected = model.recommend(users, top=3)
    pd.testing.assert_frame_equal(found.reset_index(drop=True), expected, check_dtype=False)


def test_new_samples_are_filled_as_in_one_process(table):
    imputer, new = Imputer().fit(table[:18]), table[18:]
    found = absentia.dask.transform(imputer, dd.from_pandas(new, npartitions=3, sort=False))
    np.testing.assert_allclose(found.compute(), imputer.transform(new), atol=1e-4)


def test_a_worker_receives_the_model_once(client, model, log, tmp_path):
    class Counted(Recommender):
        def __setstate__(self, state):
            self.__dict__.update(state)
            with open(tmp_path / str(os.getpid()), "a") as arrivals:
                arrivals.write("x")

    counted = Counted()
    counted.__dict__.update(model.__dict__)
    absentia.dask.predict(counted, dd.from_pandas(log, npartitions=24)).compute()
    workers = [tmp_path / str(pid) for pid in client.run(os.getpid).values()]
    assert {path.read_text() for path in workers if path.exists()} == {"x"}
