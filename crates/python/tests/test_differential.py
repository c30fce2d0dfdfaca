"""`absentia.test` gives the command's table, from any form of table and design."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import absentia


@pytest.fixture(scope="module")
def study(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    command("matrix", "simulate", "-o", folder, "--rows", 300, "--groups", 3, "--batches", 2)
    table = pd.read_csv(folder / "input.tsv", sep="\t", index_col=0).T
    return folder, table, pd.read_csv(folder / "design.tsv", sep="\t")


def test_it_matches_the_command(command, study):
    folder, table, design = study
    files = [folder / "input.tsv", "--design", folder / "design.tsv", "-o", folder / "out.csv"]
    command("matrix", "test", *files, "--contrast", "C", "B")
    theirs = pd.read_csv(folder / "out.csv").fillna({"note": ""})
    ours = absentia.test(table, design, contrast=("C", "B"), report=folder / "page.html")
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, rtol=1e-4)
    assert "between C and B" in " ".join(ours.attrs["summary"])
    assert "absentia.test(X, design, contrast=" in (folder / "page.html").read_text()


def test_every_form_of_table_and_design_gives_one_result(study):
    folder, table, design = study
    expected = absentia.test(table, design)["p"]
    for X, sheet in [
        (folder / "input.tsv", folder / "design.tsv"),
        (absentia.read_matrix(folder / "input.tsv", design=design), None),
        (table, design.set_index("sample")),
        (table.to_numpy(), design.drop(columns="sample").to_dict("list")),
        (pl.from_numpy(table.to_numpy(), orient="row"), design),
    ]:
        assert_allclose(absentia.test(X, sheet)["p"], expected, rtol=1e-9)
    by_list = absentia.test(table.to_numpy(), design["group"].tolist())
    by_name = absentia.test(table, design.set_index("sample")["group"])
    assert_allclose(by_list["p"], by_name["p"], rtol=1e-9)


def test_a_design_picks_samples_by_name_in_any_order(study):
    _, table, design = study
    part = design[design["group"] != "B"]
    result = absentia.test(table, part.iloc[::-1])
    assert set(result["contrast"]) == {"C vs A"}
    assert_allclose(result["effect"], absentia.test(table.loc[part["sample"]], part)["effect"])


def test_what_cannot_be_tested_is_refused(study):
    _, table, design = study
    with pytest.raises(ValueError, match="`group` and `batch` cannot be told apart"):
        absentia.test(table, design.assign(batch=design["group"]))
    with pytest.raises(ValueError, match="has 300 samples in its rows, but the design has 15"):
        absentia.test(np.asarray(table).T, design)
    with pytest.raises(ValueError, match="pair of groups"):
        absentia.test(table, design, contrast="BA")
