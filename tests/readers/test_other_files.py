"""SOFT, MaxQuant, archives, other packages' formats, and files that are no table."""

import bz2
import dataclasses
import gzip
import io
import types
import zipfile

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import gemsdx
from gemsdx import GemsError
from gemsdx.readers.formats import register_readers

TABLE = b"sample,class,TP53\nA,x,1.5\nB,y,2.5\n"
GDS = """^DATABASE = Geo
^DATASET = GDS1
^SUBSET = GDS1_1
!subset_description = tumor
!subset_sample_id = GSM2
!subset_type = disease state
^SUBSET = GDS1_2
!subset_description = normal
!subset_sample_id = GSM1
!subset_type = disease state
^DATASET = GDS1
#ID_REF = Platform reference identifier
!dataset_table_begin
ID_REF|IDENTIFIER|GSM1|GSM2|Gene title|Gene ID
1_at|TP53|1.5|null|5" kinase|7157
2_at|MYC|3.5|4.5||4609
!dataset_table_end
"""
FAMILY = """^SERIES = GSE1
^PLATFORM = GPL1
!platform_table_begin
ID|Gene Symbol|Note
1_at|TP53
2_at|MYC|x
!platform_table_end
^SAMPLE = GSM1
!Sample_characteristics_ch1 = diagnosis: normal
!Sample_platform_id = GPL1
!sample_table_begin
ID_REF|VALUE|ABS_CALL
1_at|1.5|P
2_at|3.5|A
!sample_table_end
^SAMPLE = GSM2
!Sample_characteristics_ch1 = diagnosis: tumor
!Sample_platform_id = GPL1
!sample_table_begin
ID_REF|DETECTION P-VALUE|VALUE
2_at|0.01|4.5
!sample_table_end
"""


@pytest.mark.parametrize("text", [GDS, FAMILY])
def test_soft(load, text):
    data = load(text)
    assert (data.samples, data.genes) == (["GSM1", "GSM2"], ["1_at", "2_at"])
    assert data.y.tolist() == ["normal", "tumor"]
    np.testing.assert_array_equal(data.X, [[1.5, 3.5], [np.nan, 4.5]])
    assert load(text, expected_genes=["MYC"]).genes == ["TP53", "MYC"]
    with pytest.raises(GemsError, match="stops before its end"):
        load(text[: text.rindex("!")])


def test_soft_as_labels_and_as_a_gene_map(load, write):
    platform = write(FAMILY[: FAMILY.index("^SAMPLE")], "GPL1.soft")
    data = load("id|GSM2\n2_at|7\n", "diagnosis", labels=write(FAMILY, "a.soft"), gene_map=platform)
    assert (data.genes, data.y.tolist()) == (["MYC"], ["tumor"])


def test_maxquant(load):
    text = (
        "Protein IDs|Gene names|Peptides|Intensity|Intensity a|Intensity b|LFQ intensity a|"
        "LFQ intensity b|Reverse|Potential contaminant|id\n"
        "P1;Q1|Abc|6|9|1|2|100|0|||0\nREV__P2||1|9|3|4|5|6|+||1\nP3|Krt1|4|9|5|6|7|8||+|2\n"
        "P4|Def|2|9|7|8|300|400|||3\n"
    )
    data = load(text)
    assert (data.samples, data.genes) == (["a", "b"], ["P1;Q1", "P4"])
    np.testing.assert_array_equal(data.X, [[100, 300], [np.nan, 400]])
    data = load(text, sheet="intensity", id_column="Gene names")
    assert (data.genes, data.X.tolist()) == (["Abc", "Def"], [[1, 7], [2, 8]])


def test_arff_with_spaces_and_comments(load):
    header = "@relation r\n@attribute g1 real % first\n@attribute g2 real\n"
    header += "@attribute class {a,'b%'} % last\n"
    data = load(header + "@data\n1 2 a%comment\n3,4,'b%' % it's, too\n5|6 a {2}\n")
    assert (data.X.tolist(), data.y.tolist()) == ([[1, 2], [3, 4], [5, 6]], ["a", "b%", "a"])


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def workbook(*cells):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        for i, row in enumerate([["sample", "class", "TP53"], ["A", "x", 1.5], ["B", "y", "2.5"]]):
            sheet.write_row(i, 0, row)
        for cell in cells:
            sheet.write(*cell, book.add_format({"bold": True}))
    return content.getvalue()


PACKED = {
    "zip": zipped(**{"data/t.csv": TABLE, "__MACOSX/._t.csv": b"\0", "README.txt": b"hi"}),
    "gzip in zip": zipped(t=gzip.compress(TABLE)),
    "bzip2": bz2.compress(TABLE),
    "workbook in zip": zipped(t=workbook()),
    "formatting far away": workbook((1_000_000, 16_000, None)),
    "a closing remark": workbook((5, 0, "Exported by the core facility")),
}


@pytest.mark.parametrize("form", PACKED)
def test_one_table_however_it_is_packed(load, form):
    assert load(PACKED[form]).X.tolist() == [[1.5], [2.5]]


FOREIGN = {
    "picture": b"\x89PNG\r\n\x1a\n\0\0",
    "PDF": b"%PDF-1.7\n%\xe2\xe3",
    "Word": zipped(**{"[Content_Types].xml": b"<a/>", "word/document.xml": b"<a/>"}),
    "web page": b"\n<!DOCTYPE html>\n<html><body>1,2</body>",
    "single-cell": gzip.compress(b"%%MatrixMarket matrix coordinate integer general\n"),
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
    "sequences": b"@read1\nACGT\n+\nIIII\n",
    "archive of 2 files": zipped(a=TABLE, b=TABLE),
    "no known format": bytes(range(256)),
    "row 1,000,001 and column 45": workbook((1_000_000, 44, "x")),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_what_is_not_ours_is_named(load, write, kind):
    with pytest.raises(GemsError, match=kind):
        load(FOREIGN[kind])
    with pytest.raises(GemsError, match=kind):
        load(TABLE, labels=write(FOREIGN[kind], "sheet.csv"))


@pytest.mark.parametrize(
    ("group", "kind"), [("0/DATA", "GCTX"), ("matrix/barcodes", "single-cell"), ("a", "HDF5")]
)
def test_other_hdf5_files_are_named(tmp_path, group, kind):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_group(group)
    with pytest.raises(GemsError, match=kind):
        gemsdx.read(tmp_path / "a.h5")


@pytest.mark.parametrize("option", [{"sheet": "a"}, {"strand": "reverse"}, {"samples_in": "rows"}])
def test_an_option_with_no_effect_says_so(load, option):
    with pytest.raises(GemsError, match=f"`{next(iter(option))}=` has no effect"):
        load("#1.2\n1|2\nName|Description|a|b\nG1|x|1|2\n", **option)


def test_a_gcts_row_numbers_are_no_gene_ids(load):
    data = load("#1.3\n2|1|2|0\nid|Name|Description|a\n0|ENSG1|TP53|1\n1|ENSG2|MYC|2\n")
    assert data.genes == ["ENSG1", "ENSG2"]


def test_symbols_in_var(tmp_path):
    var = pd.DataFrame({"feature_name": pd.Categorical(["TP53", "MYC"])}, ["ENSG1", "ENSG2"])
    anndata.AnnData(np.eye(2), var=var).write_h5ad(path := tmp_path / "a.h5ad")
    assert gemsdx.read(path).genes == ["ENSG1", "ENSG2"]
    for options in ({"expected_genes": ["myc"]}, {"id_column": "feature_name"}):
        assert gemsdx.read(path, **options).genes == ["TP53", "MYC"]


@pytest.mark.parametrize(
    "name", ["TP53|7157", "TP53 (7157)", "TP53..7157.", "ENSG00000141510.5|TP53"]
)
def test_joined_gene_ids_match_either_part(name):
    assert gemsdx.match_genes(["TP53"], [name, "?|100"]) == {"TP53": name}
    assert gemsdx.match_genes([name], ["TP53", "MYC"]) == {name: "TP53"}
    assert not gemsdx.match_genes(["TP53"], ["TP53|1", "TP53|2"])


def offering(*readers):
    module = types.ModuleType("formats")
    module.register_readers = gemsdx.hookimpl(lambda: readers)
    return gemsdx.registered(module)


def test_another_packages_format_gets_every_option_and_folders(write, tmp_path):
    def read(file):
        genes, values = zip(
            *(pair.split("=") for pair in file.path.read_text().split()), strict=True
        )
        return gemsdx.RawTable([[*map(float, values)]], list(genes), [file.path.stem])

    write("G1=1 G1=2 G2=5 class=0", "a.pairs")
    write("G1=3 G1=4 G2=6 class=1", "b.pairs")
    with offering(
        gemsdx.Reader("pairs", lambda file: file.begins(rb"\w+="), read, per_sample=True)
    ):
        data = gemsdx.read(tmp_path, exclude="G2")
    assert (data.samples, data.X.tolist(), data.y.tolist()) == (["a", "b"], [[3], [7]], ["0", "1"])


def test_our_formats_work_under_other_names(load):
    with offering(
        *(dataclasses.replace(each, name=f"my {each.name}") for each in register_readers())
    ):
        data = load(
            "Description|Accession|a||b\n|||\n2\nx|P1|1|A|2|A\ny|P2|3|A|4|P\n", drop_absent=True
        )
    assert (data.provenance.format, data.genes) == ("my RES", ["P2"])
