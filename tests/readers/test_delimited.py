import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import gemsdx
from gemsdx import GemsError
from gemsdx.readers import limits, parsing

CLEAN = "sample|class|G1|G2|G3\ns1|ALL|1.5|2|3\ns2|AML|4|5.25|-6\ns3|ALL|7|8|9\n"
X = [[1.5, 2, 3], [4, 5.25, -6], [7, 8, 9]]
TURNED = "gene|s1|s2|s3\nclass|ALL|AML|ALL\nG1|1.5|4|7\nG2|2|5.25|8\nG3|3|-6|9\n"
SAME = {
    "clean": CLEAN,
    "commas": CLEAN.replace("|", ","),
    "spaces after commas": CLEAN.replace("|", ", "),
    "semicolons and decimal commas": CLEAN.replace("|", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(".", ","),
    "quoted decimal commas": CLEAN.replace("|", ",")
    .replace("1.5", '"1,5"')
    .replace("5.25", '"5,25"'),
    "runs of spaces": CLEAN.replace("|", "   "),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "all quoted": "".join('"' + line.replace("|", '","') + '"\n' for line in CLEAN.split()),
    "title": "My cohort\nExported|2024\n\n" + CLEAN,
    "padded title": "My cohort||||\n||||\n" + CLEAN,
    "comments": "# made by a pipeline, v2\n" + CLEAN + "# the end\n",
    "commented header": "#" + CLEAN,
    "empty rows": CLEAN.replace("\ns2", "\n\n||||\n  \ns2") + "\n\n",
    "trailing separators": CLEAN.replace("\n", "|\n"),
    "trailing separators in the body": CLEAN.replace("\n", "|\n").replace("G3|", "G3"),
    "totals": CLEAN + "Total||12.5|15.25|6\n",
    "units": CLEAN.replace("\ns1", "\n||TPM|TPM|TPM\ns1"),
    "groups above the header": "About|About|Genes|Genes|Genes\n" + CLEAN,
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "capitals": CLEAN.replace("sample|class", "Sample |CLASS "),
    "R": '"class" "G1" "G2" "G3"\n"s1" "ALL" 1.5 2 3\n"s2" "AML" 4 5.25 -6\n"s3" "ALL" 7 8 9\n',
    "pandas row numbers": "|" + CLEAN.replace("\ns", "\n0|s"),
    "ids last": "G1|G2|G3|class|sample\n1.5|2|3|ALL|s1\n4|5.25|-6|AML|s2\n7|8|9|ALL|s3\n",
    "text column": 'sample,class,G1,note,G2,G3\ns1,ALL,1.5,"a, ""b""\nc",2,3\n'
    's2,AML,4,fine,5.25,-6\ns3,ALL,7,5" tube,8,9\n',
    "turned": TURNED,
    "turned by pandas": TURNED.replace("gene", "sample"),
    "turned by R": TURNED.removeprefix("gene|"),
    "turned, class on top": "class|ALL|AML|ALL\n" + TURNED.replace("class|ALL|AML|ALL\n", ""),
    "turned, annotated": "Symbol|Entrez_Gene_Id|Description|Length|s1|s2|s3|Start\n"
    "class||||ALL|AML|ALL|\nG1|7|a kinase|900|1.5|4|7|1\nG2|8||80|2|5.25|8|5\nG3|9|7|70|3|-6|9|9\n",
    "turned, with unknown text": "gene|s1|remark|s2|s3\nclass|ALL||AML|ALL\n"
    "G1|1.5|good|4|7\nG2|2|bad|5.25|8\nG3|3||-6|9\n",
}


@pytest.fixture(params=["python", "polars"])
def either_parser(request, monkeypatch):
    if request.param == "polars":
        monkeypatch.setattr(parsing, "FEW_CELLS", 0)
        monkeypatch.setattr(parsing, "BLOCK_BYTES", 20)


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize("target", ["class", None])
@pytest.mark.parametrize("form", SAME)
def test_a_table_as_people_save_it(load, form, target):
    data = load(SAME[form], target)
    assert (data.samples, data.genes) == (["s1", "s2", "s3"], ["G1", "G2", "G3"])
    assert data.X.tolist() == X
    assert data.y.tolist() == ["ALL", "AML", "ALL"]


def test_gzip(load):
    assert load(gzip.compress(CLEAN.replace("|", ",").encode())).X.tolist() == X


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize("cell", ["", " ", "NA", "nan", "N/A", "null", "?", ".", "-", "None"])
def test_missing_values(load, cell):
    data = load(CLEAN.replace("5.25", cell))
    assert np.argwhere(np.isnan(data.X)).tolist() == [[1, 1]]


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize("cell", ["high", "12abc", "1,234", "<0.1", "1_0", "1e", "5 5", "#REF!"])
@pytest.mark.parametrize("table", [CLEAN, TURNED])
def test_text_among_values_is_placed(load, table, cell):
    with pytest.raises(GemsError, match=f"'G2' for sample 's2' is the text '{cell}'"):
        load(table.replace("5.25", cell))


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("5.25", "-Inf"), "'G2' for sample 's2' is infinite"),
        (CLEAN.replace("s3", "s1"), "sample ids repeat: s1"),
        (TURNED.replace("s3", "s1"), "sample ids repeat: s1"),
        (CLEAN.replace("s2", ""), "sample number 2 has no id"),
        (CLEAN.replace("|-6", ""), "line 3: the row 's2' has 4 cells, but the table has 5"),
        (CLEAN.replace("|-6", "").replace("|9", "|9|9"), "line 3"),
        (CLEAN[:-5], "line 4"),
        (CLEAN.replace(".", ",").replace("|8", "|8.000"), "'8.000'.*thousands"),
        ("sample|G1|G2\ns1|1,234|1\ns2|2,345|2\n", "'1,234'.*thousands"),
        (CLEAN.split("\n")[0], "no row of values"),
        ("s1|1.5|2\ns2|3|4\n", "Add a header"),
        ("sample|G1\n" + "0|1.5|2|3|4\n" * 4, "does not have 5 names"),
        ("gene;a;b\nG1;679;1.138\nG2;448;873\n", "'1.138'.*thousands"),
        ("\n \n", "empty"),
        ("sample|class\ns1|ALL\ns2|AML\n", "`labels="),
        (gzip.compress(CLEAN.encode() * 9, mtime=0)[:-12], "cannot be read"),
        (b"PK\x03\x04 not a workbook", "cannot be read"),
        ("|a|b\nc|1.5|2\nd|3|4\n", "`samples_in="),
    ],
)
def test_refusals_name_the_cause(load, content, message):
    with pytest.raises(GemsError, match=message):
        load(content)


def test_unknown_target_and_file(load):
    with pytest.raises(GemsError, match=r"no column 'clas' for `target=`. Did you mean 'class'"):
        load(CLEAN, "clas")
    with pytest.raises(GemsError, match="no file"):
        gemsdx.read("nowhere.tsv")


def test_what_settles_an_ambiguous_orientation(load, write):
    table = "|a|b\nc|1.5|2\nd|3|4\n"
    assert load(table, samples_in="columns").samples == ["a", "b"]
    assert load(table, expected_genes=["A", "B"]).samples == ["c", "d"]
    assert load(table, expected_genes=["c"]).samples == ["a", "b"]
    assert load(table, labels=write("id,dx\nb,x\na,y\n", "sheet.csv")).y.tolist() == ["y", "x"]
    assert load(table.replace("c|", "TP53|")).samples == ["a", "b"]
    tall = load("|a|b\n" + "".join(f"r{i}|{i}|0.5\n" for i in range(600)))
    assert tall.samples == ["a", "b"]
    assert "`samples_in=" in tall.notes[0]


@pytest.mark.usefixtures("either_parser")
def test_integer_ids_and_labels_keep_their_spelling(load):
    data = load("sample|class|patient|7157|672\n007|1|01|1|2\n7|0|1|3|4\n1e3|1.0|2|5|6\n")
    assert (data.samples, data.genes) == (["007", "7", "1e3"], ["7157", "672"])
    assert data.y.tolist() == ["1", "0", "1"]
    assert data.columns["patient"].tolist() == ["01", "1", "2"]
    data = load("entrez|1|2|3\n7157|10|20|30\n2310009E13|4|5|6\nlabel|0|1|1\n")
    assert (data.samples, data.genes) == (["1", "2", "3"], ["7157", "2310009E13"])
    assert data.y.tolist() == ["0", "1", "1"]


@pytest.mark.parametrize(
    "content",
    [
        "sample|class|split|G1|G2\nnew|1|0|1.5|2\n",
        "sample|class|G1|G2\nnew||1.5|2\n",
        "gene|new\nG1|1.5\nG2|2\n",
        "|new\nG1|1.5\nG2|2\n",
        "new\nG1|1.5\nG2|2\n",
        "gene|Description|new\nG1|a kinase|1.5\nG2|another|2\n",
        "G1|G2\nnew|1.5|2\n",
    ],
)
def test_one_patient(load, content):
    data = load(content, expected_genes=["G1", "G2"])
    assert (data.samples, data.genes, data.X.tolist()) == (["new"], ["G1", "G2"], [[1.5, 2]])


def test_text_in_a_models_gene_is_refused_for_one_patient(load):
    with pytest.raises(GemsError, match="'failed'"):
        load("sample|G1|G2\nnew|failed|2\n", expected_genes=["G1", "G2"])


def test_tables_without_sample_ids(load):
    data = load("G1,G2,tumour\n1,2,a\n3,4,b\n", "tumour")
    assert (data.samples, data.genes) == (["sample1", "sample2"], ["G1", "G2"])
    assert load("kind,G1\nb,1\na,2\n", "kind").y.tolist() == ["b", "a"]
    assert load("7157,672,4609\n1.5,2.5,3.5\n").genes == ["7157", "672", "4609"]
    rows = "".join(f"{i},{'ab'[i % 2]},{i}.5\n" for i in (1040, 1007, 1033, 1100))
    assert load("mrn,class,G1\n" + rows).genes == ["G1"]


def test_a_header_of_diagnoses_or_of_sample_numbers(load):
    data = load("class|a|b|a|b\nG1|1|2|3|4\nG2|5|6|7|8\n")
    assert (data.y.tolist(), data.genes) == (list("abab"), ["G1", "G2"])
    assert load("x|1|2|3\nTP53|5|6|7\nMYC|5|6|9\n").samples == ["1", "2", "3"]


def test_gems_layout(load):
    data = load("0|5|6\n1|7|8.5\n0|9|10\n")
    assert (data.y.tolist(), data.genes) == (["0", "1", "0"], ["gene1", "gene2"])
    saved_by_matlab = "  1.0000000e+00  5.0e+00  6.5e+00\n  2.0000000e+00  7.0e+00 -8.0e+00\n"
    assert load(saved_by_matlab).y.tolist() == ["1", "2"]
    assert load("tumor,5,6\nnormal,7,8\n" * 2).y.tolist() == ["tumor", "normal"] * 2
    assert load("0.5|5|6\n1.5|7|8\n").X.shape == (2, 3)


def test_htseq_counters_are_not_genes(write, tmp_path):
    for name, n in (("a.counts", 1), ("b.counts", 2)):
        path = write(f"G1|{n}\nG2|5\n__no_feature|99\n__ambiguous|9\n", name)
    data = gemsdx.read(path)
    assert (data.samples, data.genes, data.provenance.format) == (["b"], ["G1", "G2"], "HTSeq")
    both = gemsdx.read(tmp_path)
    assert (both.samples, both.X.tolist()) == (["a", "b"], [[1, 5], [2, 5]])
    merged = gemsdx.read(write("|a|b\nG1|1|2\nG2|5|5\n__no_feature|9|9\n"))
    assert merged.X.tolist() == both.X.tolist()
    with pytest.raises(GemsError, match="different genes"):
        write("G1|1\nG9|5\n__no_feature|99\n", "c.counts"), gemsdx.read(tmp_path)


@given(
    arrays(
        float,
        st.tuples(st.integers(1, 6), st.integers(1, 6)),
        elements=st.floats(allow_infinity=False),
    ),
    st.sampled_from(",\t;"),
    st.booleans(),
    st.sampled_from([0, 10**6]),
)
def test_what_pandas_writes_is_read_back_exactly(tmp_path_factory, values, separator, turned, few):
    frame = pd.DataFrame(values).add_prefix("g").add_prefix("s", axis=0)
    path = tmp_path_factory.getbasetemp() / "written.csv"
    (frame.T if turned else frame).to_csv(path, sep=separator, na_rep="NA")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parsing, "FEW_CELLS", few)
        data = gemsdx.read(path, expected_genes=frame.columns)
    assert (data.samples, data.genes) == (list(frame.index), list(frame.columns))
    np.testing.assert_array_equal(data.X, values)


@pytest.mark.parametrize("shape", [(30, 700), (700, 30)])
@pytest.mark.parametrize("turned", [False, True])
def test_many_blocks_with_gaps_to_close(tmp_path, monkeypatch, shape, turned):
    monkeypatch.setattr(parsing, "BLOCK_BYTES", 2000)
    values = np.random.default_rng(0).normal(size=shape)
    frame = pd.DataFrame(values).add_prefix("gene").add_prefix("sample", axis=0)
    (frame.T if turned else frame).to_csv(tmp_path / "a.csv")
    data = gemsdx.read(tmp_path / "a.csv", exclude=["gene3", "sample5"])
    assert np.array_equal(data.X, frame.drop(index="sample5", columns="gene3"))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("limit", ["MAX_VALUES", "MAX_SIDE", "MAX_BYTES", "MAX_LINE_BYTES"])
def test_limits(load, monkeypatch, pack, limit):
    content = pack(b"gene" + b"\t1.5" * 99 + b"\n" + (b"g" + b"\t1.5" * 99 + b"\n") * 500)
    monkeypatch.setattr(limits, limit, 300)
    with pytest.raises(GemsError, match="past the limit of 300 "):
        load(content)


def test_a_small_table_needs_no_heavy_library(write):
    program = "import sys, gemsdx; gemsdx.read(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program, write(CLEAN)], text=True)
    assert not {"pandas", "polars", "scipy", "sklearn", "numba", "mlflow"} & set(modules.split())


def test_a_header_seen_before_is_read_anew_under_other_options(load):
    content = "sample|age|G1|G2\na|50|1.5|2\nb|60|3.5|4\n"
    for _ in range(2):
        load(content).genes.clear()
        assert load(content).genes == ["G1", "G2"]
        assert load(content, exclude="G1").genes == ["G2"]
        assert load(content, expected_genes=["age", "G2"]).genes == ["age", "G1", "G2"]
        assert load(content.replace("3.5", "9")).X.tolist() == [[1.5, 2], [9, 4]]
