"""What other programs really write, where it differs from the plain form of their format."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from scipy.io import savemat

import gemsdx
from gemsdx import GemsError

X = np.random.default_rng(0).normal(8, 1, (4, 3)).round(2)
GENES, SAMPLES = ["TP53", "MYC", "EGFR"], ["s1", "s2", "s3", "s4"]
FRAME = pd.DataFrame(X, SAMPLES, GENES).rename_axis("sample")


@pytest.mark.parametrize(("top", "left"), [(0, 0), (3, 2)])
@pytest.mark.parametrize("turned", [False, True])
def test_a_merged_cell_counts_for_all_of_its_cells(tmp_path, top, left, turned):
    def at(i, j):
        return (top + 1 + j, left + i) if turned else (top + 1 + i, left + j)

    with xlsxwriter.Workbook(tmp_path / "merged.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range(top, left, top, left + 4, "Our cohort")
        rows = [["sample", "class", *GENES], *([s, "", *FRAME.loc[s]] for s in SAMPLES)]
        for (i, j), value in np.ndenumerate(np.array(rows, object)):
            sheet.write(*at(i, j), value)
        sheet.merge_range(*at(1, 1), *at(2, 1), "a")
        sheet.merge_range(*at(3, 1), *at(4, 1), "b")
    data = gemsdx.read(tmp_path / "merged.xlsx", "class")
    assert (data.samples, data.y.tolist()) == (SAMPLES, ["a", "a", "b", "b"])
    np.testing.assert_array_equal(data.X, X)


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("vectors", [["samples"], ["genes"], ["samples", "genes"]])
def test_a_matlab_matrix_holds_its_class_beside_vectors_of_names(tmp_path, vectors, turned):
    values = np.tile(X, (2, 1)) + np.arange(8)[:, None]
    names = {"samples": [f"s{i}" for i in range(8)], "genes": GENES}
    matrix = np.c_[[1, 2] * 4, values]
    given = {name: np.array(names[name], object) for name in vectors}
    savemat(tmp_path / "m.mat", {"data": matrix.T if turned else matrix} | given)
    data = gemsdx.read(tmp_path / "m.mat")
    assert data.y.tolist() == ["1", "2"] * 4
    np.testing.assert_array_equal(data.X, values)
    assert all(getattr(data, name) == names[name] for name in vectors)


def test_a_quote_inside_a_geo_value_moves_no_label(load):
    data = load(
        '!Series_title|"t"\n!Sample_geo_accession|"GSM1"|"GSM2"|"GSM3"\n'
        '!Sample_characteristics_ch1|"height: 5\'3""|"height: 6\'"|"height: 5\'1""\n'
        '!Sample_characteristics_ch1|"disease state: a"|"disease state: b"|"disease state: a"\n'
        '!series_matrix_table_begin\n"ID_REF"|"GSM1"|"GSM2"|"GSM3"\n"1_at"|1.5|2|3\n'
        "!series_matrix_table_end\n"
    )
    assert data.y.tolist() == ["a", "b", "a"]
    assert data.columns["height"].tolist() == ["5'3\"", "6'", "5'1\""]


def test_few_counts_with_thousands_points_are_refused(load):
    with pytest.raises(GemsError, match="thousands separator"):
        load("gene|S1|S2\nTP53|1.200|5\nEGFR|0|15.000\n")
    assert load("gene|S1|S2\nTP53|1.200|5.000\nEGFR|0|15.125\n").X[0, 0] == 1.2


def test_short_htseq_output_with_gene_names_has_no_header(load):
    data = load("ENSG01|A|7|3\nENSG02|B|1|2\nENSG03|C|4|5\n__no_feature||9|1\n")
    assert data.X.tolist() == [[7, 1, 4], [3, 2, 5]]


def test_consecutive_ids_survive_parquet(tmp_path):
    FRAME.set_axis(pd.RangeIndex(101, 105, name="sample")).to_parquet(tmp_path / "t.parquet")
    assert gemsdx.read(tmp_path / "t.parquet").samples == ["101", "102", "103", "104"]


def test_discretised_genes_in_arff(load):
    header = "".join(f"@attribute g{j} {{-2,0,2}}\n" for j in range(3))
    data = load(f"@relation r\n{header}@attribute kind {{0,1}}\n@data\n-2,0,2,0\n2,2,0,1\n")
    assert (data.X.tolist(), data.y.tolist()) == ([[-2, 0, 2], [2, 2, 0]], ["0", "1"])


def test_a_clinical_column_in_a_frame_stops_training():
    table = FRAME.assign(OS_MONTHS=[1, 2, 30, 40])
    with pytest.raises(GemsError, match="not named like genes: OS_MONTHS"):
        gemsdx.Plan(gemsdx.Dataset(table, list("aabb")))
    kept = gemsdx.Dataset(table, list("aabb"), genes=table.columns)
    assert gemsdx.Plan(kept).data.genes == [*GENES, "OS_MONTHS"]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pl.LazyFrame])
def test_a_series_is_aligned_with_a_column_of_ids(convert):
    labels = pd.Series(list("aabb"), SAMPLES)[::-1]
    table = convert(FRAME.reset_index().to_dict("list"))
    assert gemsdx.Dataset(table, labels).y.tolist() == list("aabb")


def test_no_gene_of_a_frame_is_lost_to_its_type():
    exact = pl.DataFrame({"TP53": [Decimal("1.5"), Decimal("2.5")], "MYC": [3.0, 4.0]})
    assert gemsdx.Dataset(exact).X.tolist() == [[1.5, 3], [2.5, 4]]
    with pytest.raises(GemsError, match="'TP53' holds its numbers as text"):
        gemsdx.Dataset(pl.read_csv(b"TP53,MYC\n1.5,3\nNA,4\n"))
