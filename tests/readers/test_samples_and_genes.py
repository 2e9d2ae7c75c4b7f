import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gemsdx
from gemsdx import GemsError
from gemsdx.readers.genes import apparent_scale

COUNTS = "gene|s1|s2|s3|s4\nG1|1|2|3|4\nG2|5|6|7|8\n"


def table(**columns):
    """A table with samples in rows, the given columns, and one gene."""
    rows = zip(*(cells.split(",") for cells in columns.values()), strict=True)
    body = "".join(f"s{i + 1}|{'|'.join(row)}|{i}.5\n" for i, row in enumerate(rows))
    return f"sample|{'|'.join(columns)}|G1\n{body}"


def test_labels_that_differ_in_case_or_spaces_are_one_class(load):
    data = load(table(dx="Lum A, lum  a,LumA,Lum A,None,NA,,none"), "dx")
    assert data.y.tolist() == ["Lum A"] * 4 + ["None"] * 2
    assert data.samples == ["s1", "s2", "s3", "s4", "s5", "s8"]
    assert any("2 samples with no label" in note for note in data.notes)
    assert load(table(dx="NA,x,y"), "dx", keep_classes=["NA", "x"]).y.tolist() == ["NA", "x"]


def test_prediction_keeps_unlabelled_samples_and_training_does_not(load):
    text = table(diagnosis="a,,b")
    for data in (load(text), load(text, "diagnosis", expected_genes=["G1"])):
        assert data.y.tolist() == ["a", "", "b"]
        with pytest.raises(GemsError, match="no diagnosis for s2"):
            _ = data.classes
    assert load(text, unlabelled="drop").samples == ["s1", "s3"]


def test_an_ambiguous_target_is_not_guessed(load):
    data = load(table(subtype="a,b,a,b", diagnosis="1,1,2,2", site="x,y,y,x"))
    assert (data.y, data.genes) == (None, ["G1"])
    with pytest.raises(GemsError, match="`target=`: 'subtype', 'diagnosis', 'site'"):
        _ = data.classes


def test_drop_keep_and_merge_classes(load):
    text = table(dx="B,T,AML,NC")
    data = load(text, merge_classes="ALL=b,T", drop_classes="NC")
    assert data.y.tolist() == ["ALL", "ALL", "AML"]
    assert load(text, merge_classes={"ALL": ["B", "T"]}, keep_classes="ALL").samples == ["s1", "s2"]
    assert load(text, keep_classes="B,AML").samples == ["s1", "s3"]
    with pytest.raises(GemsError, match=r"no class 'AMK'.*Did you mean 'AML'"):
        load(text, drop_classes="AMK")


def test_a_sheet_is_joined_by_id(load, write):
    sheet = write("age,dx,id\n70,c,s3\n10,z,s9\n50,a,s1\n,b,s4\n50,a,s1\n", "sheet.csv")
    data = load(COUNTS, labels=sheet, covariates="age")
    assert (data.samples, data.y.tolist()) == (["s1", "s3", "s4"], ["a", "c", "b"])
    assert data.X[:, 0].tolist() == [1, 3, 4]
    np.testing.assert_array_equal(data.columns["age"], [50, 70, np.nan])
    assert data.covariates == ["age"]
    assert "sheet.csv has no row for 1 sample: s2." in data.notes


@pytest.mark.parametrize(
    "sheet",
    [
        "sample,kind\n2-b,y\n1-a,x\n",
        "2-b|y\n1-a|x\n",
        '"kind"\n"2-b" "y"\n"1-a" "x"\n',
        "Samples of the study\n\nKind;Sample\ny;2-B\nx;1-A\n",
    ],
)
@pytest.mark.parametrize("header", ["1-a|2-b", "X1.a|X2.b", "bam/1-a.bam|bam/2-b.sorted.bam"])
def test_sheets_and_ids_as_they_come(load, write, sheet, header):
    data = load(f"gene|{header}\nG1|1|2\n", labels=write(sheet, "sheet.txt"))
    assert data.y.tolist() == ["x", "y"]


def test_a_sheet_is_never_joined_by_position(load, write):
    with pytest.raises(GemsError, match=r"No column of sheet.csv holds"):
        load(COUNTS, labels=write("id,dx\na,x\nb,x\nc,y\nd,y\n", "sheet.csv"))
    with pytest.raises(GemsError, match="no sample ids"):
        load("G1|G2\n1.5|2\n", labels=write("id,dx\nsample1,x\n", "sheet.csv"))
    with pytest.raises(GemsError, match="two different rows for 's1'"):
        load(COUNTS, labels=write("id,dx\ns1,x\ns1,y\n", "sheet.csv"))


def test_columns_with_a_job_are_never_genes(load):
    text = table(k="0,1,0", who="7,7,", cv="10,2,2", run="1,1,2", psa="4,5,6", junk="1,2,3")
    options = {"groups": "who", "folds": "cv", "batch": "run", "covariates": ["psa"]}
    data = load(text, "k", exclude=["junk"], **options)
    assert data.genes == ["G1"]
    assert (data.patients.tolist(), data.folds.tolist()) == ([0, 0, 1], [10, 2, 2])
    assert (data.batches.tolist(), list(data.columns)) == (["1", "1", "2"], ["psa"])
    assert json.loads(json.dumps(data.provenance.options.given()))["exclude"] == ["junk"]
    with pytest.raises(GemsError, match="no column 'jnk' for `exclude="):
        load(text, "k", exclude=["jnk"])
    with pytest.raises(GemsError, match="no other job"):
        load(text, "k", covariates=["k"])


def test_excluding_a_sample(load):
    assert load(COUNTS, exclude="s2").samples == ["s1", "s3", "s4"]


@pytest.mark.parametrize(
    "name",
    [
        "age",
        "Batch",
        "tumor_stage",
        "OS_MONTHS",
        "survivalTime",
        "SEX",
        "class_num",
        "batch2",
        "stage_1",
    ],
)
def test_a_clinical_number_blocks_training_until_settled(load, name):
    text = table(dx="a,b", **{name: "1,2"})
    data = load(text)
    assert data.genes == ["G1"]
    assert f'`keep="{name}"`' in data.blockers[0]
    for options, genes in [
        ({"keep": name}, [name, "G1"]),
        ({"expected_genes": [name, "G1"]}, [name, "G1"]),
        ({"exclude": name}, ["G1"]),
        ({"covariates": name}, ["G1"]),
    ]:
        data = load(text, **options)
        assert (data.genes, data.blockers) == (genes, [])


def test_genes_that_resemble_clinical_words(load):
    genes = [
        "AGER",
        "OS9",
        "STAG1",
        "EFS",
        "BMI1",
        "SET",
        "ID1",
        "MAX",
        "GC",
        "TIMELESS",
        "age-1",
        "folD",
        "NA",
        "DNM3OS",
    ]
    data = load(table(dx="a,b", **dict.fromkeys(genes, "1,2")))
    assert (data.genes, data.blockers) == ([*genes, "G1"], [])


def test_a_repeating_patient_blocks_training_until_declared(load):
    text = table(dx="a,b,a", Patient_ID="1,1,2", ward="x,y,y")
    assert '`groups="Patient_ID"`' in load(text).blockers[0]
    assert load(text, groups="ward").blockers
    assert not load(text, groups="patient_id").blockers
    assert not load(text, exclude="Patient_ID").blockers
    assert not load(table(dx="a,b,a", patient="1,2,3")).blockers


def test_groups_from_part_of_an_id(load):
    text = "gene|P1_t|P2_t|P1_n\nG1|1|2|3\n"
    assert load(text, group_pattern="^(.*)_").groups.tolist() == ["P1", "P2", "P1"]
    with pytest.raises(GemsError, match="does not match P1_n"):
        load(text, group_pattern="(.*)_t")


def test_copies_of_a_sample_stay_in_one_fold(load):
    text = "sample|split|A|B|C|D|E\na|test|1|2|3|4|5\nb|test|1|2|3|4|6\nc|train|1|2|3|4|5\n"
    data = load(text, folds="split")
    assert data.patients.tolist() == [0, 1, 0]
    assert data.folds.tolist() == ["train", "test", "train"]
    assert "Put a, c into" in data.notes[0]


def test_repeats_are_summed_for_counts_and_averaged_otherwise(load):
    counts = "gene|a|b\nG1|1|2\nG2|0|0\nG1|3|5\n"
    assert load(counts).X[:, 0].tolist() == [4, 7]
    assert load(counts, merge="mean").X[:, 0].tolist() == [2, 3.5]
    data = load(counts.replace("5", "NA").replace("|0\n", "|0.5\n"))
    assert data.X[:, 0].tolist() == [2, 2]
    assert (data.provenance.merge, data.provenance.repeated) == ("mean", ("G1",))


@given(st.permutations([0.1, 0.2, 0.3, 1e16, -1e16]))
def test_merging_does_not_depend_on_order(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "repeats.csv"
    means = []
    for order in (values, sorted(values)):
        path.write_text("gene,a\n" + "".join(f"G1,{value}\n" for value in order))
        means.append(gemsdx.read(path).X.item())
    assert means[0] == means[1]


def test_names_that_hide_different_genes_are_not_merged(load):
    data = load("gene|a\n1-Mar|1\n1-Mar|2\n2-Sep|3\nNA|4\nNA|5\n|6\nG1|7\n")
    assert data.genes == ["2-Sep", "G1"]


def test_gene_map(load, write):
    text = "probe|a|b\np1|1.5|2\np2|2.5|4\np3|9|9\np4|7|7\n"
    pairs = "p1|A\np2|A\np2|B\np3|---\n"
    platform = "#about\nID|Title|Gene Symbol\np1|x|A\np2|y|A /// B\np3|z|\n"
    for content in (pairs, platform, "symbol,probe\nA,p1\nA,p2\nB,p2\n"):
        data = load(text, gene_map=write(content, "map.txt"))
        assert (data.genes, data.X.tolist()) == (["A", "B"], [[2, 2.5], [3, 4]])
    assert load(text, gene_map={"p4": "C"}).genes == ["C"]
    with pytest.raises(GemsError, match="none of the data's probes"):
        load(text, gene_map={"q": "C"})


def test_apparent_scale():
    linear = np.random.default_rng(0).lognormal(5, 1.5, (50, 200))
    assert apparent_scale(linear) == apparent_scale(np.round(linear - 50)) == "linear"
    assert apparent_scale(np.round(linear)) == "counts"
    assert apparent_scale(np.log2(linear + 1)) == apparent_scale(np.log2(linear) - 7) == "log"
