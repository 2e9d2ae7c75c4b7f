"""Tables whose ids, labels or bytes could be taken for something else."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

import gemsdx
from gemsdx.readers import parsing

SMALL = "sample|class|TP53|MYC\nA|AML|1.5|2\nB|ALL|3|4.25\n"


def table(header, rows):
    return "".join("|".join(map(str, row)) + "\n" for row in [header, *rows])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("few", [0, 1000])
@pytest.mark.parametrize("label", ["mélanome", "5 µg", "nævus"])
def test_text_as_excel_saves_it(load, monkeypatch, encoding, label, few):
    monkeypatch.setattr(parsing, "FEW_CELLS", few)
    text = SMALL + "".join(f"C{i}|AML|1|2\n" for i in range(300)) + f"D|{label}|5|6\n"
    data = load(text.replace("|", "\t").replace("\n", "\r\n").encode(encoding))
    assert (data.y[-1], data.X.sum(), data.provenance.format) == (label, 921.75, "TSV")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_sheet_as_excel_saves_it(load, write, encoding):
    sheet = write("id,name\nA,Müller\nB,Möller\n".encode(encoding), "sheet.csv")
    assert load(SMALL, labels=sheet).y.tolist() == ["Müller", "Möller"]


def test_utf16_without_a_mark_is_refused(load):
    with pytest.raises(gemsdx.GemsError, match="UTF-8"):
        load(SMALL.encode("utf-16-le"))


def test_geo_protocols_need_not_be_utf8(load):
    text = (
        '!Series_summary\t"5 µg"\n!Sample_geo_accession\t"GSM1"\n!Sample_hyb_protocol\t"45°C"\n'
        '!series_matrix_table_begin\n"ID_REF"\t"GSM1"\n"1_at"\t2.5\n!series_matrix_table_end\n'
    )
    assert load(text.encode("cp1252")).X.tolist() == [[2.5]]


def test_plus_and_minus_are_two_classes(load):
    data = load("sample|ER status|G1\nA|+|1\nB|-|2\nC||3\n", "ER status")
    assert data.y.tolist() == ["+", "-"]


@pytest.mark.parametrize("values", [[0.5, 1.5, 2.5, 3.5], [5, 5, 7, 8]])
def test_integer_gene_ids_may_come_before_the_id_and_the_class(load, values):
    header = [7157, "", 1956, 4609, "class", "sample"]
    data = load(table(header, [[*values, "AML", "A"], [*values[::-1], "ALL", "B"]]))
    assert (data.genes, data.samples) == (["7157", "1956", "4609"], ["A", "B"])
    assert data.y.tolist() == ["AML", "ALL"]


def test_a_class_in_a_first_row_of_values_does_not_make_it_a_header(load):
    data = load("tumor|9|2|3\nother|4|5|6\ntumor|7|8|9\n")
    assert data.y.tolist() == ["tumor", "other", "tumor"]


@pytest.mark.parametrize("turn", [False, True])
def test_a_models_integer_genes_are_found_with_no_other_name(load, turn):
    cells = np.array([[672, 7157, 1956, 4609, 675], [9, 30, 30, 12, 0]])
    header, *rows = cells.T if turn else cells
    data = load(table(header, rows), expected_genes=["7157", "1956", "4609"])
    assert (data.genes, data.X.tolist()) == ([*map(str, cells[0])], cells[1:].tolist())


def test_counts_that_happen_to_be_gene_ids_are_no_header(load):
    rows = [[gene, gene + 3, gene + 7, gene + 9] for gene in range(1, 30)]
    text = table(rows[0], [*rows[1:], ["__no_feature", 1, 2, 3]])
    assert load(text, expected_genes=map(str, range(1, 30))).X.shape == (3, 29)


@pytest.mark.parametrize("corner", ["", "sample"])
@pytest.mark.parametrize("turn", [False, True])
def test_numbered_names_give_the_orientation(load, corner, turn):
    samples, genes = ["S1", "S2", "S3"], ["G1", "G2", "G3", "G4"]
    across, down = (samples, genes) if turn else (genes, samples)
    data = load(table([corner, *across], [[name, *[1.5] * len(across)] for name in down]))
    assert (data.samples, data.genes) == (samples, genes)


def test_a_transposed_table_that_kept_its_corner_is_not_misread(load):
    text = table(["sample", "Ann", "Bo"], [[f"clone{j}", j + 0.5, 1] for j in range(600)])
    with pytest.raises(gemsdx.GemsError, match="`samples_in="):
        load(text)
    assert load(text, samples_in="columns").samples == ["Ann", "Bo"]


@pytest.mark.parametrize("cell", ["failed", "#DIV/0!", "<0.1", "-inf"])
def test_a_bad_value_matters_only_in_a_gene_that_the_model_may_use(load, cell):
    text = SMALL.replace("4.25", cell)
    data = load(text, expected_genes=["TP53"])
    assert data.X[:, data.genes.index("TP53")].tolist() == [1.5, 3]
    for genes in (["MYC"], ["TP53", "Myc"]):
        with pytest.raises(gemsdx.GemsError, match="'MYC' for sample 'B'"):
            load(text, expected_genes=genes)


def test_genes_without_names_never_shift(load):
    genes = ["gene1", "gene2", "gene3", "gene4"]
    for line in ("3|250|71|9", "1|3|250|71|9"):
        assert load(line, expected_genes=genes).X.tolist() == [[3, 250, 71, 9]]
    with pytest.raises(gemsdx.GemsError, match=r"by position.*needs gene4"):
        load("250|71|9", expected_genes=genes)
    with pytest.raises(gemsdx.GemsError, match="'gene1' for sample number 1 is the text"):
        load("AML|250|71|9", expected_genes=genes)


def ods(path, text=SMALL):
    def cell(text):
        if text == "^":
            return "<table:covered-table-cell/>"
        if text.endswith("v"):
            return cell(text[:-1]).replace(" office", ' table:number-rows-spanned="2" office', 1)
        if text[0].isdigit():
            return f'<table:table-cell office:value-type="float" office:value="{text}"/>'
        return f'<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>'  # noqa: E501

    rows = "".join(
        f"<table:table-row>{''.join(map(cell, line.split('|')))}</table:table-row>"
        for line in text.split()
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="data">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


@pytest.mark.parametrize("kind", ["ods", "xls"])
def test_other_spreadsheets(tmp_path, kind):
    """small.xls holds the table SMALL, as xlwt writes it."""
    path = ods(tmp_path / "small.ods") if kind == "ods" else Path(__file__).with_name("small.xls")
    data = gemsdx.read(path)
    assert (data.provenance.format, data.samples, data.genes) == (kind, ["A", "B"], ["TP53", "MYC"])
    assert (data.X.tolist(), data.y.tolist()) == ([[1.5, 2], [3, 4.25]], ["AML", "ALL"])


def test_a_merged_cell_counts_in_ods(tmp_path):
    text = "sample|patient|G1 A|Pv|1.5 B|^|2.5 C|Q|3.5"
    assert gemsdx.read(ods(tmp_path / "a.ods", text), groups="patient").groups.tolist() == list(
        "PPQ"
    )
