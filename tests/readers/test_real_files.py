"""Files as their producers wrote them, against values that were worked out independently."""

import json
from collections import Counter

import numpy as np
import pytest

import gemsdx
from gemsdx.readers.dispatch import read_file
from support import shared

OPTIONS = {
    "all_aml_train.gct": {"labels": "all_aml_train.cls"},
    "all_aml_test.res": {"labels": "all_aml_test.cls"},
    "test_p100.gct": {"target": "pert_iname"},
    "GSE14520-GPL571_series_matrix.txt.gz": {"target": "tissue"},
    "Colon.arff": {},
    "SRBCT.xlsx": {},
    "featurecounts_yeast.txt": {"class_pattern": r"bam/(\w+)-"},
    "airway_rawcounts.csv": {"labels": "airway_metadata.csv", "target": "dex"},
    "data_expression_median.txt": {"labels": "data_clinical_samples.txt"},
    "10x_pbmc68k_reduced.h5ad": {"target": "bulk_labels"},
    "DLBCL_gems_layout.txt": {},
}


@pytest.fixture(scope="module")
def expected():
    return json.loads(shared("formats/expected.json").read_text("utf-8"))


def test_every_file_is_covered(expected):
    assert set(expected) - {"_about"} == set(OPTIONS)


@pytest.mark.parametrize("name", OPTIONS)
def test_values_and_classes(name, expected):
    want, path, options = expected[name], shared(f"formats/{name}"), dict(OPTIONS[name])
    if "labels" in options:
        options["labels"] = shared(f"formats/{options['labels']}")
    data = gemsdx.read(path, unlabelled="keep", **options)
    repeats = want.get("n_duplicate_gene_ids", 0)
    assert data.X.shape == (want["n_samples"], want["n_genes"] - repeats)
    unmerged = read_file(gemsdx.DataFile(path)) if repeats else data
    assert np.isnan(unmerged.X).sum() == want["n_missing"]
    assert np.nansum(unmerged.X) == pytest.approx(want["nansum"], abs=1e-3)
    for spot in want.get("spots", ()):
        i, j = spot["sample_index"], spot["gene_index"]
        assert (unmerged.genes[j], unmerged.X[i, j]) == (spot["gene"], spot["value"])
        assert spot["sample"] in (None, data.samples[i])
    labelled = {k: n for k, n in want["class_counts"].items() if k not in ("", "NA")}
    assert Counter(label for label in data.y.tolist() if label) == labelled
    assert not data.blockers


def test_gems_layout_holds_the_benchmark_set():
    bare = gemsdx.read(shared("formats/DLBCL_gems_layout.txt"))
    named = gemsdx.read(shared("benchmark/DLBCL.tsv.gz"), "class")
    assert np.array_equal(bare.X, named.X)
    assert bare.y.tolist() == named.y.tolist()


def test_khan_merges_repeats_and_drops_the_unnamed():
    data = gemsdx.read(shared("cohorts/khan.tsv.gz"), "class", folds="split")
    assert data.X.shape == (88, 2308 - 5 - 27)
    assert Counter(data.folds.tolist()) == {"train": 63, "test": 25}
    assert "Dropped 5 genes with no name." in data.notes


def test_two_platforms_share_genes_once_mapped():
    golub, armstrong = (
        gemsdx.read(shared(f"cohorts/{name}.tsv.gz"), gene_map=shared(f"annotation/{chip}.tsv"))
        for name, chip in (("golub", "hu6800"), ("armstrong", "hgu95av2"))
    )
    assert len(set(golub.genes) & set(armstrong.genes)) > 5000


def test_no_symbol_of_a_real_annotation_is_taken_for_a_clinical_field(load):
    sets = shared("annotation/c5.bp.v6.2.symbols.gmt").read_text().splitlines()
    symbols = sorted({gene for line in sets for gene in line.split("\t")[2:]})
    for genes in (symbols, [gene.lower() for gene in symbols]):
        data = load(f"sample|{'|'.join(genes)}\ns1|{'|'.join('1' * len(genes))}\n")
        assert data.genes == genes


def test_bioconductors_own_expression_set():
    data = gemsdx.read(shared("faults/crcTCGAsubset.rda"), "CMS.Syn", unlabelled="keep")
    assert (data.X.shape, data.X.sum()) == ((92, 16_863), 3_838_393_082)
    assert [Counter(data.y.tolist())[f"CMS{k}"] for k in range(1, 5)] == [8, 26, 10, 19]
