"""Row numbers, serial numbers, summaries and remarks: what people keep beside their values."""

import numpy as np
import pandas as pd
import pytest

import gemsdx
from gemsdx import GemsError

N = 12


def frame(**columns):
    """Twelve samples sorted by class, with some columns before their two genes."""
    values = np.random.default_rng(0).normal(8, 1, (N, 2)).round(2)
    labels = {"sample": [f"s{i}" for i in range(N)], "class": ["a"] * 6 + ["b"] * 6}
    return pd.DataFrame(columns | labels | {"TP53": values[:, 0], "MYC": values[:, 1]})


def text(table, **options):
    return table.to_csv(**{"index": False} | options)


@pytest.mark.parametrize(
    "name",
    ["X", "X.1", "...1", "Unnamed: 0.1", "level_0", "#", "MRN", "Study ID", "Lab no", "Case"],
)
def test_row_and_serial_numbers_are_never_genes(load, name):
    table = frame(**{name: np.arange(N) * 2 + 1})
    for data in (load(text(table, index=True), "class"), gemsdx.Dataset(table, "class")):
        assert data.genes == ["TP53", "MYC"]
        assert data.samples == table["sample"].tolist()


def test_genes_that_are_named_like_those_stay(load):
    counts = frame(V1=np.arange(N) + 5, V2=np.arange(N) * 3)
    assert load(text(counts), "class").genes == ["V1", "V2", "TP53", "MYC"]
    measured = frame(X=np.arange(N) + 0.5, PID=np.arange(N) + 0.25)
    assert load(text(measured), "class").genes == ["X", "PID", "TP53", "MYC"]
    assert load(text(frame(X=np.arange(N))), "class", keep="X").genes == ["X", "TP53", "MYC"]


@pytest.mark.parametrize("prefix", ["P", ""])
@pytest.mark.parametrize(
    "name",
    [
        *("Patient Num", "Patient-ID (anon)", "source_patient", "patients", "case", "Case #"),
        *("case_submitter_id", "SUBJID", "USUBJID", "PID", "MRN"),
    ],
)
def test_repeating_patients_stop_training_under_any_usual_heading(load, name, prefix):
    table = frame(**{name: [f"{prefix}{101 + i // 2}" for i in range(N)]})
    with pytest.raises(GemsError, match="repeats"):
        gemsdx.Plan(load(text(table), "class"))
    declared = load(text(table), "class", groups=name)
    assert gemsdx.Plan(declared).data.patients.max() == 5


def test_a_fact_about_patients_is_not_their_id(load):
    table = frame(case=["yes", "no"] * 6, patient_site=list("aabbccddeeff"))
    assert load(text(table), "class").blockers == []


@pytest.mark.parametrize("heading", ["id", "sample"])
def test_a_sheet_is_not_joined_by_its_row_numbers(load, write, heading):
    values = frame().drop(columns="class").assign(sample=np.arange(N) + 1)
    sheet = pd.DataFrame({heading: np.roll(np.arange(N) + 1, 3), "class": frame()["class"]})
    sheet.index += 1
    data = load(text(values), labels=write(text(sheet, index=True), "sheet.csv"))
    assert data.y.tolist() == sheet.sort_values(heading)["class"].tolist()


def test_a_sheet_with_two_possible_columns_of_ids_is_refused(load, write):
    values = frame().drop(columns="class").assign(sample=np.arange(N) + 1)
    sheet = pd.DataFrame({"order": np.roll(np.arange(N) + 1, 3), "class": frame()["class"]})
    sheet.index += 1
    with pytest.raises(GemsError, match=r"could hold the sample ids.*column 1, 'order'"):
        load(text(values), labels=write(text(sheet, index=True), "sheet.csv"))


@pytest.mark.parametrize("header", [",patient", "id,paired_with"])
def test_a_sheet_is_not_joined_by_another_column_of_the_same_numbers(load, write, header):
    sheet = write(f"{header},class\n101,102,a\n102,101,b\n", "sheet.csv")
    assert load("sample,TP53\n101,1.5\n102,2.5\n", labels=sheet).y.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    "samples", ["V1|C1|C2|V2", "X|Y1|Z|W", "Total (rep1)|Total (rep2)|GC (rep1)|GC (rep2)"]
)
def test_samples_that_are_named_like_bookkeeping_stay(load, samples):
    data = load(f"gene|{samples}\nTP53|5|2|3|4\nMYC|90|6|7|8\nEGFR|41|1|1|1\n")
    assert data.samples == samples.split("|")


def test_ids_match_a_sheet_that_lost_their_zeros(load, write):
    data = load("sample|G1\n001|1.5\n010|2.5\n", labels=write("id|class\n10|b\n1|a\n", "s.txt"))
    assert (data.samples, data.y.tolist()) == (["001", "010"], ["a", "b"])


@pytest.mark.parametrize(
    "footer",
    [
        "TOTAL COUNTS,,1,2\n",
        "Average (n=12),,1,2\nSD,,1,2\nMax,,1,2\n",
        "n = 12,,,\n",
        "\nExported 2024-01-01 by the core facility\n",
        ",,,\nExported 2024-01-01,,,\nDo not edit,,,\n",
    ],
)
def test_a_footer_is_no_sample(load, footer):
    data = load(text(frame()) + footer, expected_genes=["TP53", "MYC"])
    assert data.samples == frame()["sample"].tolist()


def test_a_patient_or_a_broken_row_is_no_footer(load):
    assert load(text(frame()) + "SD,b,1,2\n").samples[-1] == "SD"
    with pytest.raises(GemsError, match="line 15: the row 'patient 13'"):
        load(text(frame()) + "\npatient 13\ns14,b,1,2\n")


def test_annotation_with_a_remark_is_no_sample(load):
    header = "gene|Length (kb)|Gene ID (NCBI)|adj.P.Val|Sample (left)|Sample (right)\n"
    data = load(header + "TP53|1.5|7157|0.1|1.5|2\nMYC|2.5|4609|0.2|3|4\n")
    assert data.samples == ["Sample (left)", "Sample (right)"]
    with pytest.raises(GemsError, match=r"no samples.*Mean.*`keep="):
        load("gene|Mean\nTP53|1.5\nMYC|2.5\n")


def test_a_gene_that_is_mostly_one_word_is_refused(load):
    with pytest.raises(GemsError, match="'KRAS' for sample 's0' is the text 'ND'"):
        load(text(frame().assign(KRAS=["ND"] * 8 + [1.5, 2.5, 3.5, 4.5])), "class")


def test_a_gene_map_matches_other_versions_and_cases_if_unique(load):
    table = "gene|s1|s2\nENSG00000141510.7|1.5|2\nab_at|3|4\nX1007_s_at|5|6\ncd|7|8\nCD|9|9\n"
    probes = {"ENSG00000141510": "TP53", "AB_AT": "MYC", "1007_s_at": "DDR1", "Cd": "KRAS"}
    assert load(table, gene_map=probes).genes == ["TP53", "MYC", "DDR1"]


def test_predicting_says_when_a_flag_matches_nothing(load):
    options = {"drop_classes": "aa", "exclude": "s99", "expected_genes": ["TP53"]}
    notes = " ".join(load(text(frame()), "class", **options).notes)
    assert "no class 'aa' for `drop_classes=" in notes
    assert "no 's99' for `exclude=" in notes


@pytest.mark.parametrize(
    ("name", "train", "test"),
    [
        ("split", "Training set", "Test set"),
        ("split", "discovery", "validation"),
        ("split", "TRAIN", "val"),
        ("is_train", "TRUE", "FALSE"),
        ("test set", "0", "1"),
    ],
)
def test_a_split_in_other_words_never_trains_on_its_test_rows(load, name, train, test):
    table = frame(**{name: [train, train, test] * 4})
    layout = gemsdx.Plan(load(text(table), "class", folds=name)).layout
    assert layout.final.tolist() == [0, 1, 3, 4, 6, 7, 9, 10]
    assert [fold.test.tolist() for fold in layout.folds] == [[2, 5, 8, 11]]


@pytest.mark.parametrize("names", ["TRUE FALSE TRUE", "train validation test", "A A test"])
def test_a_split_that_leaves_a_doubt_is_refused(load, names):
    with pytest.raises(GemsError, match="only 'train' and 'test'"):
        gemsdx.Plan(load(text(frame(split=names.split() * 4)), "class", folds="split"))
