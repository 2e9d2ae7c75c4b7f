"""Sample sheets as TCGA, GDC, DepMap and spreadsheets give them."""

import pytest
import xlsxwriter

import gemsdx
from gemsdx import GemsError
from gemsdx.errors import Remedy
from gemsdx.readers.lists import read_gene_list

TABLE = "gene|S1|S2|S3|S4\nG1|1|2|3|4\n"
ALIQUOTS = ["TCGA-AA-0001-01A-11R-A000-07", "TCGA-AA-0002-01A-11R-A000-07"]


def barcoded(*samples):
    return f"gene|{'|'.join(samples)}\nG1{'|5' * len(samples)}\n"


@pytest.mark.parametrize("theirs", [12, 15, 16, 28])
@pytest.mark.parametrize(("ours", "mark"), [(12, "-"), (15, "."), (28, "-")])
def test_barcodes_of_different_lengths_join(load, write, ours, mark, theirs):
    sheet = write(f"id,subtype\n{ALIQUOTS[1][:theirs]},b\n{ALIQUOTS[0][:theirs]},a\n", "s.csv")
    table = barcoded(*(each[:ours].replace("-", mark) for each in ALIQUOTS))
    assert load(table, labels=sheet).y.tolist() == ["a", "b"]


def test_one_row_never_labels_a_tumour_and_its_normal(load, write):
    table = barcoded(*ALIQUOTS, "TCGA-AA-0001-11A-11R-A000-07")
    sheet = write("patient,subtype,age\nTCGA-AA-0001,a,50\nTCGA-AA-0002,b,60\n", "s.csv")
    with pytest.raises(GemsError, match="both the tumour") as refusal:
        load(table, labels=sheet)
    (remedy,) = refusal.value.remedies
    assert load(table, labels=sheet, exclude=remedy.value).samples == ALIQUOTS
    data = load(table, labels=sheet, class_pattern=r"-(\d\d)A", covariates="age")
    assert (data.columns["age"].tolist(), data.patients.tolist()) == ([50, 60, 50], [0, 1, 0])
    both = "patient,sample,subtype\n" + "".join(f"{a[:12]},{a[:15]},x\n" for a in ALIQUOTS)
    assert load(table, labels=write(both, "s.csv")).samples == ALIQUOTS


def test_barcodes_name_patients(load):
    data = load(barcoded(*ALIQUOTS, "TCGA.AA.0001.01B"))
    assert data.groups.tolist() == ["TCGA-AA-0001", "TCGA-AA-0002", "TCGA-AA-0001"]
    assert "barcodes" in data.notes[0]
    assert gemsdx.Dataset(data.X, samples=data.samples).patients.tolist() == [0, 1, 0]


def test_repeated_rows_must_agree_only_on_the_columns_in_use(load, write):
    rows = "".join(
        f"S{i},{'ab'[i % 2]},L{lane},{age}\n"
        for i in range(1, 5)
        for lane, age in enumerate(["'--", 50])
    )
    sheet = write("sample,diagnosis,lane,age\n" + rows, "s.csv")
    data = load(TABLE, labels=sheet)
    assert (data.y.tolist(), {k: v.tolist() for k, v in data.columns.items()}) == (
        list("baba"),
        {"age": [50] * 4},
    )
    with pytest.raises(GemsError, match="two different rows for 'S1': its 'lane'"):
        load(TABLE, labels=sheet, batch="lane")


@pytest.mark.parametrize(
    "word", ["'--", "[Discrepancy]", "[Not Evaluated]", "not reported", "Not Reported"]
)
def test_placeholders_are_no_label(load, write, word):
    sheet = write(f"sample,dx\nS1,a\nS2,{word}\nS3,b\nS4,Unknown\n", "s.csv")
    assert load(TABLE, labels=sheet).samples == ["S1", "S3"]
    sheet.write_text(sheet.read_text().replace(word, "NA"))
    assert load(TABLE, labels=sheet).y.tolist() == ["a", "b", "Unknown"]


@pytest.mark.parametrize(
    "band", ["Identifiers,Clinical,", ",Clinical,", "Ids,Clinical,Clinical", "merged"]
)
def test_a_band_above_the_header_is_skipped(load, write, tmp_path, band):
    rows = ["sample,diagnosis,sex", "S1,a,F", "S2,b,M", "S3,a,M", "S4,b,F"]
    sheet = write("\n".join([band, *rows]), "s.csv")
    if band == "merged":
        with xlsxwriter.Workbook(sheet := tmp_path / "s.xlsx") as book:
            page = book.add_worksheet()
            page.write(0, 0, "Ids")
            page.merge_range(0, 1, 0, 2, "Clinical")
            for i, row in enumerate(rows):
                page.write_row(i + 1, 0, row.split(","))
    assert load(TABLE, "diagnosis", labels=sheet).y.tolist() == list("abab")


def test_a_sheet_may_be_about_cell_lines_or_patients(load, write):
    table = ",SequencingID,ModelID,TSPAN6 (7105)\n"
    table += "0,CDS-a,ACH-1,4.5\n1,CDS-b,ACH-2,3.5\n2,CDS-c,ACH-1,2.5\n"
    data = load(table, labels=write("ModelID,Lineage\nACH-2,Skin\nACH-1,Lung\n", "Model.csv"))
    assert (data.samples, data.y.tolist()) == (
        ["CDS-a", "CDS-b", "CDS-c"],
        ["Lung", "Skin", "Lung"],
    )


def test_several_sheets_complete_each_other(load, write):
    sheets = [write("id,dx\nS1,a\nS2,b\n", "1.csv"), write("id,DX,age\nS2,b,5\nS3,a,6\n", "2.csv")]
    assert load(TABLE, labels=sheets).y.tolist() == list("aba")
    with pytest.raises(GemsError, match="'S1': its 'dx' is a, b"):
        load(TABLE, labels=[*sheets, write("id,dx\nS1,b\n", "3.csv")])


def test_a_refusal_carries_its_setting(load):
    with pytest.raises(GemsError) as refusal:
        load("sample|G1\na|1.5\nb|high\n")
    assert refusal.value.remedies == [Remedy("setting", "exclude", "G1")]


@pytest.mark.parametrize(
    "text",
    [
        "TP53\r\nMYC\r\n\r\nTP53\r\n",
        "# panel\nTP53, MYC",
        "TP53 MYC\n",
        "Gene\nTP53\nMYC\n",
        "TP53|1.5\nMYC|2\n",
        "rank,symbol\n1,TP53\n2,MYC\n",
        '"","x"\n"1","TP53"\n"2","MYC"\n',
    ],
)
def test_a_list_of_genes(write, text):
    assert read_gene_list(write(text)) == ["TP53", "MYC"]


def test_an_empty_list_is_refused(write):
    with pytest.raises(GemsError, match="lists no gene"):
        read_gene_list(write("gene\n"))
