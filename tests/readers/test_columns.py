"""Columns that are neither samples nor genes, by their names and by their values."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gemsdx
from gemsdx.readers.describe import describe

RNG = np.random.default_rng(0)
GENES = pd.Index([f"ENSG{j:011}" for j in range(40)], name="gene")
SAMPLES = ["A", "B", "c_1", "F"]
COUNTS = pd.DataFrame(RNG.poisson(RNG.lognormal(5, 1, (40, 4))), GENES, SAMPLES)
LOGS = np.log2(COUNTS + 1.5).round(3)


@pytest.mark.parametrize(
    "names",
    [
        "baseMean log2FoldChange lfcSE stat pvalue padj",
        "logFC logCPM LR PValue FDR",
        "logFC AveExpr t P.Value adj.P.Val",
        "KO_vs_WT_log2FC KO_vs_WT.padj mean_ctrl",
        "A.Detection_Pval B_pval call call.1",
    ],
)
def test_statistics_are_no_samples(load, names):
    data = load(LOGS.assign(**dict.fromkeys(names.split(), LOGS["A"] + 0.1)).to_csv())
    assert (data.samples, data.blockers) == (SAMPLES, [])


@pytest.mark.parametrize("name", ["{}_norm", "TPM.{}", "{} (FPKM)", "{}_adjusted"])
def test_a_sample_on_another_scale_is_not_another_sample(load, name):
    scaled = (1e6 * COUNTS / COUNTS.sum()).round(2).rename(columns=name.format)
    data = load(pd.concat([scaled, COUNTS], axis=1).to_csv())
    assert (data.samples, data.blockers) == (SAMPLES, [])


@pytest.mark.parametrize(
    "text", ["P1 P1_norm P2 P2_norm", "LPS RAW_LPS IFN IFN_beta", "FDR_1 FDR_2 C_1 C_2"]
)
def test_samples_that_are_named_like_copies_or_statistics_stay(load, text):
    names = text.split()
    assert load(COUNTS.set_axis(names, axis=1).to_csv()).samples == names


@pytest.mark.parametrize("table", [COUNTS, LOGS])
def test_sums_and_means_under_any_name_are_no_samples(load, table):
    totals = pd.DataFrame({"Summe": table.sum(axis=1), "Mittel": table.mean(axis=1).round(2)})
    for parts in ([table, totals], [totals["Summe"], table], [table, totals["Mittel"]]):
        data = load(pd.concat(parts, axis=1).to_csv())
        assert (data.samples, data.blockers) == (SAMPLES, [])


def test_sparse_counts_have_no_total(load):
    X = RNG.poisson(0.02, (400, 60)) * (np.arange(400) < 30)[:, None]
    table = pd.DataFrame(X).add_prefix("S").add_prefix("G", axis=0)
    assert len(load(table.to_csv(index_label="gene")).samples) == 60


def test_one_patients_several_measures(write):
    table = pd.DataFrame({"TPM": LOGS["A"], "count": COUNTS["A"], "FPKM": LOGS["B"]})
    data = gemsdx.read(write(table.to_csv(), "ann.csv"))
    assert (data.samples, data.X[0].tolist()) == (["ann"], COUNTS["A"].tolist())


@pytest.mark.parametrize(
    ("table", "values", "why"),
    [
        (COUNTS, RNG.lognormal(5, 1, 40), "fractions"),
        (COUNTS, RNG.integers(10**7, 10**8, 40), "larger"),
        (LOGS, RNG.normal(0, 6, 40), "negative"),
        (LOGS, RNG.uniform(0, 1, 40), "smaller"),
        (LOGS, np.arange(40) % 9 + 1, "whole"),
    ],
)
def test_a_column_unlike_the_samples_stops_training_only(load, table, values, why):
    text = table.assign(wald=values).to_csv()
    data = load(text)
    assert data.samples == SAMPLES
    assert why in data.blockers[0]
    assert load(text, expected_genes=GENES).samples[-1] == "wald"
    for settled, n in ((load(text, keep="wald"), 5), (load(text, exclude="wald"), 4)):
        assert (len(settled.samples), settled.blockers) == (n, [])


@settings(max_examples=30)
@given(
    st.integers(0, 999),
    st.integers(5, 300),
    st.sampled_from(["counts", "estimated", "tpm", "log", "ratio"]),
)
def test_real_samples_of_any_depth_pass(tmp_path_factory, seed, genes, scale):
    rng = np.random.default_rng(seed)
    X = rng.poisson(np.outer(rng.lognormal(4, 2, genes), rng.lognormal(0, 0.6, 6))).astype(float)
    X = {
        "counts": X,
        "estimated": X + rng.random(X.shape) * (rng.random((genes, 1)) < 0.4),
        "tpm": 1e6 * X / (1 + X.sum(0)),
        "log": np.log2(X + 1),
        "ratio": rng.normal(size=X.shape),
    }[scale]
    path = tmp_path_factory.getbasetemp() / "real.csv"
    pd.DataFrame(X.round(2)).add_prefix("S").add_prefix("G", axis=0).to_csv(
        path, index_label="gene"
    )
    data = gemsdx.read(path)
    assert (len(data.samples), data.blockers) == (6, [])


@pytest.mark.parametrize("header", ["Gene Description,Gene Accession Number", "Title,Clone"])
def test_a_description_before_the_ids(load, header):
    rows = (f"a made-up protein {j % 5},X{j}_at,{j},P,{j + 3},A,{j * j},P\n" for j in range(8))
    data = load(f"{header},1,call,2,call,3,call\n" + "".join(rows))
    assert (data.samples, data.genes[1], data.X[:, 2].tolist()) == (
        list("123"),
        "X1_at",
        [2, 5, 4],
    )


def by_rows(values, **columns):
    names = [f"G{j}" for j in range(values.shape[1])]
    frame = pd.concat([pd.DataFrame(columns), pd.DataFrame(values, columns=names)], axis=1)
    return frame.add_prefix("s", axis=0).rename_axis("sample")


def test_a_gene_that_ends_in_id_stays(load):
    table = by_rows(
        RNG.poisson(50, (12, 5)), MyoID=RNG.poisson(50, 12), StudyID=RNG.permutation(12)
    )
    for data in (
        load(table.to_csv()),
        gemsdx.Dataset(table),
        load(table.T.to_csv(), samples_in="columns"),
    ):
        assert data.genes[:2] == ["MyoID", "G0"]


def test_whole_numbers_beside_the_genes_are_offered_for_a_job(load):
    own = {"sepsis": np.arange(12) % 2, "pair": np.arange(12) // 2}
    text = by_rows(RNG.normal(8, 1, (12, 20)), **own).to_csv()
    shown = describe(load(text))
    assert (shown["genes"], list(shown["columns"]), len(shown["blockers"])) == (20, list(own), 2)
    assert "sepsis" in shown["candidates"]
    data = load(text, "sepsis", groups="pair")
    assert (data.blockers, data.patients.max(), data.classes.tolist()) == ([], 5, ["0", "1"])
    counts = by_rows(RNG.poisson(500, (12, 20)), **own).to_csv()
    assert list(describe(load(counts))["gene_columns"]) == list(own)


@pytest.mark.parametrize("option", ["covariates", "clinical", "exclude", "keep"])
def test_every_list_may_be_typed_with_commas(load, option):
    text = "sample|age|stage|size, cm|G1\na|50|1|2|1.5\nb|60|2|3|2.5\n"
    data = load(text, **{option: ["age, stage", "size, cm"]})
    names = ["age", "stage", "size, cm"]
    assert (data.genes, data.blockers) == ([*names, "G1"] if option == "keep" else ["G1"], [])
    assert getattr(data, option, names) == names


def test_columns_named_like_a_batch_are_known(load):
    values = {name: list("aabb") for name in ("Plate", "seq_run", "tumor_site", "arm", "Batch2")}
    data = load(by_rows(RNG.normal(size=(4, 2)), run_id=list("wxyz"), **values).to_csv())
    assert data.batch_columns == ["Plate", "seq_run", "Batch2"]
