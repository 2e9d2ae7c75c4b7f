"""Several tables in one reading."""

import pytest

import gemsdx
from gemsdx import GemsError

A = "sample|class|TP53|MYC|EGFR\na1|Tumor|1.5|2.5|3.5\na2|normal|4.5|5.5|6.5\n"
B = "probe|b1|b2\np1|100|200\np2|300|400\np3|500|600\n"


def test_cohorts_bring_their_own_labels_and_maps(write):
    tables = [write(A, "a.tsv"), write(B, "b.tsv")]
    sheet = write("id,diagnosis\nb2,tumor\nb1,Normal\n", "b.csv")
    maps = [{"q1": "TP53"}, {"p1": "myc", "p2": "TP53|7157", "p3": "KRAS"}]
    data = gemsdx.read(tables, labels=[sheet], gene_map=maps)
    assert (data.genes, data.cohorts.tolist()) == (["TP53", "MYC"], list("aabb"))
    assert data.X.tolist() == [[1.5, 2.5], [4.5, 5.5], [300, 100], [400, 200]]
    assert data.codes.tolist() == [1, 0, 0, 1]
    assert (data.provenance.scale, data.provenance.paths) == ("mixed", [*map(str, tables)])
    with pytest.raises(GemsError, match="share only 0 genes"):
        gemsdx.read(tables, labels=sheet)
    with pytest.raises(GemsError, match="No sample of b is left"):
        gemsdx.read(tables, "class", gene_map=maps)
    with pytest.raises(GemsError, match="cannot be one cohort"):
        gemsdx.read(tables, gene_map=maps, pool=True)


@pytest.mark.parametrize("sheet", ["id,dx\nb1,{}\nb2,{}\n", "2 2 1\n# x y\n{} {}\n"])
def test_where_ids_cannot_tell_sheets_and_maps_come_in_order(write, sheet):
    tables = [write(B, name) for name in ("one.tsv", "two.tsv")]
    sheets = [write(sheet.format(*labels), labels) for labels in ("xy", "yx")]
    data = gemsdx.read(tables, labels=sheets, gene_map=[{"p1": "G"}, {"p2": "G"}])
    assert data.samples == ["one:b1", "one:b2", "two:b1", "two:b2"]
    assert (data.y.tolist(), data.X.ravel().tolist()) == (list("xyyx"), [100, 200, 300, 400])


def test_pooled_files_are_one_cohort_whose_repeated_ids_are_one_patient(write):
    tables = [write(A, "may.tsv"), write(A.replace("a2", "a3"), "june.tsv")]
    data = gemsdx.read(tables, pool=True)
    assert (data.cohorts, data.batch_columns) == (None, ["batch (file)"])
    assert data.patients[0] == data.patients[2] != data.patients[1] != data.patients[3]
    assert gemsdx.read(tables, class_pattern="^a.").y.tolist() == ["a1", "a2", "a1", "a3"]
    with pytest.raises(GemsError, match="given twice"):
        gemsdx.read(tables[:1] * 2)


@pytest.mark.parametrize(("first", "patients"), [(1, 8), (4, 7)])
def test_a_patient_spans_cohorts_unless_each_lab_numbers_its_own(write, first, patients):
    def table(name, start):
        rows = "".join(f"{name}{i}|P{start + i // 2}|{i}.5\n" for i in range(8))
        return write("sample|patient|G1\n" + rows, name)

    assert (
        gemsdx.read([table("a", 1), table("b", first)], groups="patient").patients.max() + 1
        == patients
    )


def test_an_option_may_name_what_only_some_tables_have(write):
    aged = write(A.replace("EGFR", "age"), "aged.tsv")
    data = gemsdx.read([write(A.replace("\na", "\nb")), aged], exclude="age")
    assert (data.genes, data.blockers) == (["TP53", "MYC"], [])
