"""Reading exports and designs, and frames whose gaps are spelled oddly."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import absentia

REPORT = """Run,Protein.Group,Genes,PG.MaxLFQ,Precursor.Id
a,P1,A,100,x
b,P1,A,200,x
c,P1,A,400,x
a,P2,B,300,y
c,P2,B,600,y
"""
DESIGN = {"sample": ["c.raw", "b.raw"], "group": ["x", "y"]}


@pytest.fixture
def report(tmp_path):
    path = tmp_path / "report.csv"
    path.write_text(REPORT)
    return path


def test_a_long_report_is_pivoted_and_written_as_parquet(report, tmp_path):
    file = absentia.read_matrix(report)
    assert (file.samples, file.features, file.genes) == (["a", "b", "c"], ["P1", "P2"], ["A", "B"])
    file.write(np.nan_to_num(file.values, nan=7), tmp_path / "filled.parquet")
    assert pl.read_parquet(tmp_path / "filled.parquet").row(1) == ("P2", "B", 300, 7, 600)
    with pytest.raises(ValueError, match="is the input"):
        file.write(file.values, report)


def test_a_design_is_a_path_a_frame_or_a_dictionary(report, tmp_path):
    frame = pd.DataFrame(DESIGN)
    frame.to_csv(tmp_path / "design.csv")
    for design in DESIGN, frame, frame.set_index("sample"), pl.DataFrame(DESIGN):
        assert absentia.read_matrix(report, design=design).samples == ["b", "c"]
    assert absentia.read_matrix(report, design=tmp_path / "design.csv").samples == ["b", "c"]
    with pytest.raises(ValueError, match='batch="day"'):
        absentia.read_matrix(report, design=DESIGN, batch="day")


def test_hints_are_keywords_and_doubts_are_warnings(tmp_path):
    path = tmp_path / "peaks.csv"
    path.write_text("id,a area,b area,a height,b height\np,1,2,3,4\np,5,6,7,8\n")
    with pytest.raises(ValueError, match=r'columns="\* area"'):
        absentia.read_matrix(path)
    with pytest.warns(UserWarning, match="1 repeat.*id_column"):
        assert absentia.read_matrix(path, columns="* area").samples == ["a area", "b area"]


def test_parquet_from_polars_keeps_its_types(tmp_path):
    log = {"tags": [[1], [], [2]], "user": ["007", None, "7"], "item": [1, 2, 2]}
    frame = pl.DataFrame(log | {"rating": [4.5, 1, 3]}, strict=False)
    frame.write_parquet(tmp_path / "log.parquet")
    ratings = absentia.read_ratings(tmp_path / "log.parquet")
    assert (list(ratings.user_ids), len(ratings)) == (["007", "7"], 2)


def test_gaps_spelled_as_text_or_as_pandas_na_are_gaps():
    imputer = absentia.Imputer("row-mean", log="never")
    cells = np.array([[1.0, 2.0], [pd.NA, 4.0], [3.0, 6.0]], dtype=object)
    assert imputer.fit_transform(cells)[1, 0] == 2
    filled = imputer.fit_transform(pl.read_csv(b"a,b\n1.5,2\nNA,4\n2.5,\n"))
    assert filled.rows() == [(1.5, 2), (2, 4), (2.5, 3)]
    labelled = imputer.fit_transform(pl.DataFrame({"id": ["007", "7"], "a": [1.0, None]}))
    assert labelled.rows() == [("007", 1), ("7", 1)]
