"""Gene sets: reading them, and the test against SciPy's."""

import gzip

import numpy as np
import pytest
from scipy import stats

import gemsdx
from gemsdx.analyses.enrichment import enrich, top_of
from gemsdx.readers.gmt import GeneSet, read_gene_sets
from gemsdx.report import render
from support import shared

GMT = "APOPTOSIS\tcell death, programmed\tTP53\tBAX\tCASP3\nGROWTH\t\tEGFR\tMYC\n"
SETS = [
    GeneSet("APOPTOSIS", frozenset({"tp53", "bax", "casp3"})),
    GeneSet("GROWTH", frozenset({"egfr", "myc"})),
]


def test_the_background_is_the_measured_genes():
    rng, genes = np.random.default_rng(0), [f"G{i}" for i in range(300)]
    # Most of the genes in the sets were never measured.
    drawn = [rng.choice(1000, 60, False) for _ in range(20)] + [np.arange(10, 50), [0, 1, 999]]
    sets = [GeneSet(f"set{i}", frozenset(f"g{j}" for j in own)) for i, own in enumerate(drawn)]
    found = enrich(genes, np.arange(30), sets).sets
    assert (len(found), found[0].name, found[0].genes) == (21, "set20", genes[10:30])
    for row in found:
        own = np.array(drawn[int(row.name[3:])])
        top, rest = (own < 30).sum(), ((own >= 30) & (own < 300)).sum()
        table = [[top, rest], [30 - top, 270 - rest]]
        assert row.p == pytest.approx(stats.fisher_exact(table, "greater").pvalue)
    assert [r.q for r in found] == pytest.approx(
        stats.false_discovery_control([r.p for r in found])
    )


def test_a_gene_answers_to_its_symbol_and_its_number():
    genes = ["TP53|7157", "bax", "CASP3|836", "X", "Y"]
    by_number = GeneSet("n", frozenset({"7157", "tp53", "836", "x"}))
    found = enrich(genes, np.array([0, 1]), [SETS[0], by_number]).sets
    assert [(r.size, r.genes) for r in found] == [(3, ["TP53|7157", "bax"]), (3, ["TP53|7157"])]


@pytest.mark.parametrize(
    ("kept", "measured", "tested"), [(50, 900, 50), (900, 900, 90), (1000, 9000, 200), (5, 5, 1)]
)
def test_a_small_selection_is_tested_whole(kept, measured, tested):
    assert len(top_of(np.arange(kept), measured)) == tested


@pytest.mark.parametrize(
    "content",
    [
        GMT.encode(),
        GMT.encode("utf-16"),
        GMT.replace("EGFR\t", "EGFR, ").encode(),
        gzip.compress(GMT.encode(), mtime=0),
        GMT.replace("\n", "\t\t\r\n\r\n").encode("utf-8-sig"),
        f"My sets, 2024, draft\n# a\tcomment\there\n{GMT}EMPTY\tno genes\n{GMT}".encode(),
        GMT.replace("\t", ";").encode(),
        b'APOPTOSIS,"cell death, programmed",TP53,BAX,CASP3\nGROWTH,,EGFR,MYC,\n',
        GMT.replace("TP53", ' "tp53" ').encode(),
        GMT.replace("cell death", '"cell death').encode(),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_sets(content, tmp_path):
    (tmp_path / "sets.gmt").write_bytes(content)
    assert read_gene_sets(tmp_path / "sets.gmt") == SETS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no gene set"),
        (GMT.replace("GROWTH", "").encode(), "no name, on the line that holds EGFR"),
        (b"A\tTP53\tBAX\tMYC\nB\tMYC\tTP53\tEGFR\n", "second column"),
        (b"TP53\nBAX\n", "no gene set"),
        (b"SET about TP53 BAX\n", "no gene set"),
        (b"sample\tclass\tA\tB\ns1\tx\t1.5\t2.25\ns2\ty\t0.5\t3\n", "measurements"),
        (gzip.compress(GMT.encode(), mtime=0)[:30], "Cannot read"),
        (b'{"SET": {"a": 1, "b": 2, "geneSymbols": ["TP53", "BAX"]}}', "GMT file has"),
    ],
)
def test_another_file_is_refused(content, cause, tmp_path):
    (tmp_path / "sets.gmt").write_bytes(content)
    with pytest.raises(gemsdx.GemsError, match=cause):
        read_gene_sets(tmp_path / "sets.gmt")


def test_the_hallmarks_are_read():
    sets = dict(read_gene_sets(shared("annotation/h.all.v7.0.symbols.gmt")))
    assert (len(sets), len(sets["HALLMARK_HYPOXIA"])) == (50, 200)


def test_the_report_finds_the_markers_and_says_when_names_match_nothing(result, tmp_path):
    markers, others = ("\t".join(f"GENE{i + first}" for i in range(15)) for first in (1, 50))
    (tmp_path / "a.gmt").write_text(f"MARKERS\t\t{markers}\nOTHERS\t\t{others}\n")
    (tmp_path / "b.gmt").write_text(GMT)
    assert "1 of the 2 tested gene sets is enriched" in render(result, gene_sets=tmp_path / "a.gmt")
    unmatched = render(result, gene_sets=[tmp_path / "b.gmt"])
    assert "none of the 120 measured genes are in any set" in unmatched
    assert "“gene map”" in unmatched
