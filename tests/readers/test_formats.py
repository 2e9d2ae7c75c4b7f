import datetime

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from scipy import io, sparse

import gemsdx
from gemsdx import GemsError
from gemsdx.readers import limits

X = np.array([[1.5, 2, 3], [4, 5.25, -6], [7, 8, 1 / 3], [0.5, 0, 9]])
LABELS = ["ALL", "AML", "ALL", "AML"]
FRAME = pd.DataFrame(X, ["s1", "s2", "s3", "s4"], ["G1", "G2", "G3"])
GCT = "#1.2\n2|4\nName|Description|a|b|c|d\nG1|7157|1|2|3|4\nNA|na|5||7|8\n"


def test_gct(load):
    data = load(GCT)
    assert (data.samples, data.genes) == (list("abcd"), ["G1", "NA"])
    np.testing.assert_array_equal(data.X.T, [[1, 2, 3, 4], [5, np.nan, 7, 8]])
    assert load(GCT, id_column="description").genes == ["7157", "na"]


@pytest.mark.parametrize("stated", ["3|4", "1|4", "2|5", "2|3"])
def test_gct_size_must_agree_with_its_body(load, stated):
    with pytest.raises(GemsError, match=r"line 2: .* but holds 2 and 4"):
        load(GCT.replace("2|4\n", f"{stated}\n", 1))


def test_gct_columns_must_be_in_order(load):
    with pytest.raises(GemsError, match="must come before the samples"):
        load("#1.2\n1|2\na|b|Name|Description\n1|2|G1|x\n")


def test_gct_with_metadata(load):
    data = load(
        "#1.3\n2|3|1|2\nid|entrez|a|b|c\nclass|-666|1|2|-666\nage|-666|50|60|70\n"
        "G1|1|1|2|3\nG2|2|4|5|-666\n",
        unlabelled="keep",
    )
    assert (data.y.tolist(), data.X[2].tolist()) == (["1", "2", ""], [3, -666])
    assert data.columns["age"].tolist() == [50, 60, 70]
    assert load("#1.3\n1|2|0|0\nid|a|b\nG1|1|2\n").X.tolist() == [[1], [2]]


@pytest.mark.parametrize(
    "cls",
    [
        "4 2 1\n# ALL AML\nAML AML ALL AML\n",
        "4 2 1\n# ALL AML\naml aml all aml\n",
        "4 2 1\n# ALL AML\n1 1 0 1\n",
        "4|2|1|\r\n#ALL|AML|\r\n2|2|1|2|\r\n",
        "4 2 1\n# AML ALL\nx x\ny x\n",
        "4 2 1\nAML AML ALL AML\n",
    ],
)
def test_cls_whose_first_label_is_not_its_first_name(load, write, cls):
    assert load(GCT, labels=write(cls, "a.cls")).y.tolist() == ["AML", "AML", "ALL", "AML"]


@pytest.mark.parametrize(
    ("cls", "message"),
    [
        ("3 2 1\n# A B\n0 1 1\n", "3 labels, but the data has 4"),
        ("4 2 1\n# A B\n0 1 1\n", "states 4 samples"),
        ("4 2 1\n# A B\n0 1 2 1\n", "not the classes"),
        ("4 2 1\n# A B\nA A C C\n", "not the classes"),
        ("#numeric\n#age\n1 2 3 4\n#dose\n1 2 3 4\n", "one trait"),
    ],
)
def test_bad_cls(load, write, cls, message):
    with pytest.raises(GemsError, match=message):
        load(GCT, labels=write(cls, "a.cls"))


def test_res_drops_absent_probes_on_request(load):
    res = "Description|Accession|a||b\n|one||two\n3\nx|P1|1|A|2|A\ny|P2|3|A|4|P\n|P3|5|M|6|A\n"
    assert load(res).X.tolist() == [[1, 3, 5], [2, 4, 6]]
    assert load(res, drop_absent=True).genes == ["P2", "P3"]
    with pytest.raises(GemsError, match="states 4 genes"):
        load(res.replace("\n3\n", "\n4\n"))
    with pytest.raises(GemsError, match="RES"):
        load(GCT, drop_absent=True)


GEO = """!Series_title|"A title
over two lines"
!Series_summary|"5" end"

!Sample_title|"one"|"two
!and more"|"three"
!Sample_geo_accession|"GSM1"|"GSM2"|"GSM3"
!Sample_characteristics_ch1|"age: 50"|"diagnosis: AML"|"age: 70"
!Sample_characteristics_ch1|"diagnosis: ALL"|"ratio: 1:2"|"Diagnosis: AML"
!Sample_characteristics_ch1|"ratio: 1:1"|""|""
!series_matrix_table_begin
"ID_REF"|"GSM1"|"GSM2"|"GSM3"
"1007_s_at"|1.5|null|3
7896736|4|5|
!series_matrix_table_end
"""


def test_geo_matches_characteristics_by_key(load):
    data = load(GEO)
    assert data.y.tolist() == ["ALL", "AML", "AML"]
    np.testing.assert_array_equal(data.columns["age"], [50, np.nan, 70])
    assert data.columns["ratio"].tolist() == ["1:1", "1:2", ""]
    assert data.columns["title"].tolist() == ["one", "two !and more", "three"]
    assert data.genes == ["1007_s_at", "7896736"]
    np.testing.assert_array_equal(data.X.T, [[1.5, np.nan, 3], [4, 5, np.nan]])
    with pytest.raises(GemsError, match="stops before its end"):
        load(GEO.replace("!series_matrix_table_end\n", ""))


def test_geo_without_values_labels_another_table(load, write):
    empty = write(GEO.replace('"1007_s_at"|1.5|null|3\n7896736|4|5|\n', ""), "series.txt")
    with pytest.raises(GemsError, match="`labels="):
        gemsdx.read(empty)
    assert load("gene|three|one\nG1|1|2\n", labels=empty).y.tolist() == ["AML", "ALL"]


def test_arff(load):
    data = load(
        "% a comment\n@relation x\n@attribute id string\n@attribute 'gene one' real\n"
        "@attribute call {0,1}\n@ATTRIBUTE|G2|NUMERIC\n@attribute kind{'type, A',None,NA}\n@data\n"
        "007,1.5,1,?,'type, A'\n% another\n\ns2, 2, 0, 3, None\n{0 s3, 3 4, 4 NA}\n{0 s4}, {2}\n"
    )
    assert (data.samples, data.genes) == (["007", "s2", "s3", "s4"], ["gene one", "G2"])
    np.testing.assert_array_equal(data.X, [[1.5, np.nan], [2, 3], [0, 4], [0, 0]])
    assert data.y.tolist() == ["type, A", "None", "NA", "type, A"]


def test_xlsx_keeps_precision_and_hands_dates_over(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "d-mmm"}) as book:
        book.add_worksheet("samples").write_row(0, 0, ["see the next sheet"])
        book.add_worksheet("empty")
        sheet = book.add_worksheet("values")
        sheet.write(0, 1, "Supplementary table 1")
        sheet.write_row(2, 1, ["gene", *FRAME.index])
        for j, gene in enumerate(["NA", datetime.date(2024, 9, 2), 7157]):
            sheet.write_row(3 + j, 1, [gene, *X[:, j]])
    data = gemsdx.read(path)
    assert (data.samples, data.genes) == (list(FRAME.index), ["NA", "2024-09-02", "7157"])
    np.testing.assert_allclose(data.X, X, rtol=1e-15)
    assert any("dates" in note for note in data.notes)
    with pytest.raises(GemsError, match="Did you mean 'values'"):
        gemsdx.read(path, sheet="value")


def test_a_sparse_worksheet_is_refused_before_it_is_filled_in(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, 1)
        sheet.write(1_000_000, 16_000, 1)
    with pytest.raises(GemsError, match="past the limit"):
        gemsdx.read(tmp_path / "book.xlsx")


@pytest.mark.parametrize("form", ["index", "column", "turned"])
def test_parquet(tmp_path, form):
    frames = {
        "index": FRAME.assign(label=pd.Categorical(LABELS)),
        "column": FRAME.assign(label=[0, 1, 0, 1]).reset_index(names="sample"),
        "turned": FRAME.T.rename_axis("gene").assign(Length=9),
    }
    frames[form].to_parquet(tmp_path / "a.parquet")
    data = gemsdx.read(tmp_path / "a.parquet")
    assert (data.samples, data.genes) == (list(FRAME.index), list(FRAME.columns))
    assert np.array_equal(data.X, X)
    expected = {"index": LABELS, "column": list("0101"), "turned": None}[form]
    assert expected == (None if data.y is None else data.y.tolist())


def test_h5ad(tmp_path, monkeypatch):
    obs = pd.DataFrame({"diagnosis": pd.Categorical([*LABELS[:3], None])}, FRAME.index)
    var = pd.DataFrame(index=FRAME.columns)
    path = tmp_path / "a.h5ad"
    anndata.AnnData(sparse.csr_matrix(X), obs, var, layers={"twice": 2 * X}).write_h5ad(path)
    data = gemsdx.read(path, "diagnosis")
    assert (data.y.tolist(), data.X.tolist()) == (LABELS[:3], X[:3].tolist())
    assert np.array_equal(gemsdx.read(path, sheet="twice").X, 2 * X)
    monkeypatch.setattr(limits, "MAX_VALUES", 11)
    with pytest.raises(GemsError, match="past the limit"):
        gemsdx.read(path)


@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_hdf5_may_not_point_to_other_files(tmp_path, way):
    other = str(tmp_path / "other.h5")
    with h5py.File(tmp_path / "a.h5ad", "w") as file:
        if way == "link":
            file["X"] = h5py.ExternalLink(other, "X")
        elif way == "storage":
            file.create_dataset("X", (2, 2), "f8", external=[(other, 0, 32)])
        else:
            layout = h5py.VirtualLayout((2, 2), "f8")
            layout[:] = h5py.VirtualSource(other, "X", (2, 2))
            file.create_virtual_dataset("X", layout)
    with pytest.raises(GemsError, match="points to other files"):
        gemsdx.read(tmp_path / "a.h5ad")


CODES = np.array([[1], [2], [1], [2]], np.uint8)


@pytest.mark.parametrize(
    "variables",
    [
        {"X": X, "Y": CODES},
        {"X": X.T, "y": CODES.T},
        {"fea": sparse.csc_matrix(X), "gnd": CODES},
        {"X": X, "Y": np.eye(2)[[0, 1, 0, 1]]},
        {"X": X, "Y": np.array(["1", "2", "1", "2"], object)},
        {"study": {"data": X, "labels": CODES}},
        {"data": np.hstack([CODES, X])},
        {"data": np.hstack([X, CODES])},
        {"data": np.hstack([CODES, X]).T},
    ],
)
def test_matlab(tmp_path, variables):
    io.savemat(tmp_path / "a.mat", variables)
    data = gemsdx.read(tmp_path / "a.mat")
    assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), list("1212"))


def test_matlab_names_and_a_wrong_number_of_labels(tmp_path):
    names = {"genes": np.array(FRAME.columns, object), "samples": np.array(FRAME.index, object)}
    io.savemat(tmp_path / "a.mat", {"X": X.T, "Y": CODES, **names})
    data = gemsdx.read(tmp_path / "a.mat")
    assert (data.samples, data.genes) == (list(FRAME.index), list(FRAME.columns))
    io.savemat(tmp_path / "a.mat", {"X": X, "Y": CODES[:2]})
    with pytest.raises(GemsError, match="'Y' has 2 entries"):
        gemsdx.read(tmp_path / "a.mat")


def test_matlab_hdf5(tmp_path):
    path = tmp_path / "a.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        file["X"], file["Y"] = X.T, CODES.T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    data = gemsdx.read(path)
    assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), list("1212"))
