"""The report, for every kind of run."""

import html
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics import confusion_matrix, roc_auc_score

import gemsdx
from gemsdx.analyses.site import SitePlan
from gemsdx.engine.executors import Threads
from gemsdx.engine.nested import carry_out
from gemsdx.report import charts, document, model_card, render
from gemsdx.report.genes import top_genes
from gemsdx.report.plots import roc_points
from support import cohort

SECTIONS = (
    "performance probabilities panel compared genes enrichment samples files methods reproduce"
)
SMALL = {"outer": 4}


def sections(page):
    """Each section's text, once it is known that none failed and that every picture is sound."""
    assert "could not be made" not in page
    for svg in re.findall(r"<svg.*?</svg>", page):
        ElementTree.fromstring(svg)
    assert not re.search(r"\b(nan|inf|None)\b(?! of the)", page)
    found = re.findall(r'<section id="(\w+)">(.*?)</section>', page, re.DOTALL)
    return {k: " ".join(html.unescape(re.sub("<[^>]+>", " ", v)).split()) for k, v in found}


def searched(data, **study):
    return gemsdx.search(data, gemsdx.Study(**{"design": SMALL, **study}))


def test_it_opens_with_the_answer_and_has_every_section(result):
    page = render(result, command="gems run a.tsv --study old.toml --seed 3 --name a", name="a")
    text = sections(page)
    assert list(text) == SECTIONS.split()
    assert page.index(result.assessment.sentences[0]) < page.index("<section")
    assert "gems run a.tsv --study old.toml --seed 3 --name a" in text["reproduce"]
    assert "gems run a.tsv --seed 3 --study panel.toml --name a-panel" in text["panel"]
    assert all(f" {sample} " in text["samples"] for sample in result.data.samples)
    assert "stratified 10-fold cross-validation" in text["methods"]
    assert "over the other 9 folds" in text["methods"]


def test_it_fetches_nothing_and_runs_nothing(result):
    page = render(result)
    assert not re.search(r"<script|<img|<iframe|\bsrc=|url\(|@import", page)
    for link in re.findall(r'href="([^"]*)"', page):
        assert link.startswith(("#", "data:", "https://www.ncbi.nlm.nih.gov/gene/?term="))


def with_gaps():
    data = cohort()
    return data.replace(
        X=np.where(np.random.default_rng(0).random(data.X.shape) < 0.05, np.nan, data.X)
    )


def with_new_class():
    data = cohort(n=60, classes=4)
    return data.replace(folds=np.where((data.y == "type3") | (np.arange(60) < 15), "test", "train"))


def with_one_tested_class():
    data = cohort(classes=2)
    return data.replace(folds=np.where((data.y == "type1") & (np.arange(45) < 15), "test", "train"))


def with_age():
    age = np.random.default_rng(0).normal(60, 9, 45)
    return cohort(columns={"age": age}, source={"covariates": ["age"]})


KINDS = {
    "estimate": (cohort, {"task": "estimate"}, "No final model was built"),
    "repeats": (
        cohort,
        {"design": SMALL | {"repeats": 3}},
        "4-fold cross-validation, repeated 3 times",
    ),
    "loo": (lambda: cohort(n=21), {"design": {"outer": "loo"}}, "(on 5 of the inner folds)"),
    "loo by auc": (
        lambda: cohort(n=12, genes=12, classes=2),
        {"design": {"outer": "loo", "inner": 2}, "metric": "auc"},
        "chosen by auc on leave-pair-out folds",
    ),
    "log-loss": (cohort, {"metric": "log-loss"}, "smallest panel whose inner accuracy"),
    "auc": (cohort, {"metric": "auc"}, "smallest panel whose inner auc"),
    "groups": (lambda: cohort(n=48, groups=np.arange(48) // 2), {}, "48 samples from 24 patients"),
    "batches": (
        lambda: cohort(batches=np.arange(45) % 3),
        {"design": {"outer": "batch", "inner": 3}},
        "leave-one-batch-out cross-validation (3 batches)",
    ),
    "given folds": (lambda: cohort(folds=np.arange(45) % 5), {}, "on 5 given folds"),
    "new class": (with_new_class, {}, "No training sample was type3"),
    "one tested class": (with_one_tested_class, {}, "a given split into"),
    "operating point": (
        lambda: cohort(classes=2),
        {"positive": "TYPE1", "sensitivity": 0.9, "prevalence": 0.05},
        "for a sensitivity of 90%",
    ),
    "covariates": (with_age, {}, "a logistic regression on age"),
    "missing": (with_gaps, {"normalizers": "impute-median+zscore"}, "Missing values ("),
    "mixing": (
        cohort,
        {"normalizers": "rank", "selectors": {"name": "bw", "genes": 7}},
        "it needs 80 genes, and its classifier uses 7",
    ),
    "one gene": (lambda: cohort(classes=2).take(genes=[0]), {}, "Expression of 1 gene in"),
    "constant": (lambda: cohort().replace(X=np.ones((45, 80))), {}, "Expression of 80 genes"),
    "22 classes": (lambda: cohort(n=110, genes=120, classes=22), {}, "22 classes of 5 to 5"),
    "2,000 samples": (
        lambda: cohort(n=2000, genes=20),
        {"classifiers": {"name": "ridge", "kernel": "linear"}},
        "2,000 samples",
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_run_gets_a_whole_report(kind):
    make, study, phrase = KINDS[kind]
    found = searched(make(), **study)
    text = sections(render(found))
    assert list(text) == SECTIONS.split()
    assert phrase in text["methods"]
    assert found.assessment.sentences[0] in model_card(found)
    assert "<svg" in found._repr_html_()


def test_a_model_that_was_only_built_shows_no_estimate():
    found = searched(cohort(), task="build")
    page = render(found)
    text = sections(page)
    assert list(text) == ["genes", "enrichment", "files", "methods", "reproduce"]
    assert "Performance was not estimated" in text["methods"]
    for shown in (page, model_card(found), found._repr_html_()):
        assert "95% interval" not in shown
    assert list(found.plots) == ["heat_map"]


def test_a_site_is_judged_on_its_own_samples():
    site = cohort(n=15, seed=1, samples=[f"ours{i}" for i in range(15)])
    found = carry_out(SitePlan(cohort(), site, gemsdx.Study(design=SMALL)), Threads(1))
    text = sections(render(found))
    assert "15 came from the laboratory" in text["methods"]
    assert "ours3" in text["samples"]
    assert "sample3" not in text["samples"]
    assert (15 * found.panel.estimate.value) == pytest.approx(
        round(15 * found.panel.estimate.value)
    )


def test_methods_are_compared_by_their_nested_estimates():
    selectors = ["none", {"name": "bw", "genes": [3, 30]}]
    found = searched(cohort(effect=0.8), selectors=selectors, classifiers=["svm-ovr", "knn"])
    text = sections(render(found))
    for name, own in found.by_classifier.items():
        assert f"{own.metrics['accuracy']:.1%}" in text["compared"]
        assert f"Classifier {name} {own.metrics['accuracy']:.3f}" in text["compared"]
    assert "This study's bw" in text["panel"]


def test_genes_are_ranked_even_when_the_study_does_not_rank_them():
    class Components:
        @gemsdx.hookimpl
        def register_normalizers(self):
            return [gemsdx.Plugin("pca", PCA(5))]

    with gemsdx.registered(Components()):
        for normalizer in ("zscore", "pca"):
            data = cohort(effect=3).take(genes=np.arange(80)[::-1])
            found = searched(data, normalizers=normalizer, selectors="none", task="estimate")
            assert {g.name for g in top_genes(found).genes[:15]} == {
                f"gene{i + 1}" for i in range(15)
            }
            assert "ranked here" in sections(render(found))["genes"]


def test_stability_is_the_share_of_folds_that_kept_a_gene():
    found = searched(cohort(effect=0.8), selectors={"name": "bw", "genes": 10})
    genes = top_genes(found).genes
    kept = [{found.data.genes[j] for j in own.columns} for own in found.assessment.fold_genes]
    assert [gene.name for gene in genes] == found.genes
    assert [gene.selected for gene in genes] == [
        np.mean([g.name in k for k in kept]) for g in genes
    ]
    assert min(gene.selected for gene in genes) < 1


def test_names_stay_text():
    data, odd = cohort(), '<b>x</b>&"\x01 *a* '
    data = gemsdx.Dataset(
        data.X,
        [odd + y for y in data.y],
        genes=[f"{odd}/{g}" for g in data.genes],
        samples=[odd + s for s in data.samples],
    )
    found = searched(data)
    page = render(found, name=odd, command=f"gems run '{odd}'")
    sections(page)
    for shown in (page, found._repr_html_(), model_card(found, odd)):
        assert "<b>x" not in shown
    assert "term=%3Cb%3Ex%3C%2Fb%3E%26%22%01%20%2Aa%2A%20%2Fgene" in page
    assert r"\<b\>x\</b\>" in model_card(found)


def test_checks_come_before_the_sections_and_the_card_names_no_sample():
    data = cohort(n=60, effect=4)
    y = data.y.copy()
    y[7] = next(name for name in data.classes if name != y[7])
    found = searched(data.replace(y=y), design={"outer": 5, "repeats": 3})
    page = render(found)
    assert page.index("misclassified in nearly every repeat: sample8") < page.index("<section")
    assert "misclassified in validation: 1 sample" in model_card(found)
    assert not re.search(r"sample\d", model_card(found))


def test_a_section_that_fails_leaves_the_others(result, monkeypatch):
    monkeypatch.setattr(document, "samples", lambda _: 1 / 0)
    page = render(result, gene_sets="no-such.gmt")
    assert page.count("could not be made") == 2
    assert "ZeroDivisionError" in page
    assert "Panels of 5, 10" in page
    assert "were tested for enrichment" not in page


def test_the_confusion_matrix_holds_the_outer_predictions(result):
    calls = result.predictions
    cells = re.findall(r"type(\d) predicted as type(\d): (\d+)", result.plots["confusion"].svg)
    drawn = np.zeros((3, 3), int)
    for true, said, count in cells:
        drawn[int(true), int(said)] = count
    assert (drawn == confusion_matrix(calls.truth, calls.prediction)).all()


@pytest.mark.parametrize("seed", range(5))
def test_an_roc_curve_has_scikit_learns_area(seed):
    rng = np.random.default_rng(seed)
    cases = rng.random(80) < 0.3
    chance = (rng.normal(size=80) + cases).round(seed)
    x, y = roc_points(chance, cases).T
    assert np.trapezoid(y, x) == pytest.approx(roc_auc_score(cases, chance))


def test_plots_show_in_a_notebook_and_save(result, tmp_path):
    names = "confusion by_class roc calibration gene_count methods heat_map"
    assert list(result.plots) == names.split()
    for name, plot in result.plots.items():
        saved = plot.save(tmp_path / f"{name}.svg")
        assert ElementTree.parse(saved).getroot().tag == "{http://www.w3.org/2000/svg}svg"
        assert plot._repr_svg_() == saved.read_text("utf-8")
    with pytest.raises(KeyError, match="Did you mean 'roc'"):
        result.plots["ROC"]
    with pytest.raises(gemsdx.GemsError, match=r"roc\.svg"):
        result.plots["roc"].save(tmp_path / "roc.png")
    assert "<style" not in result._repr_html_()


@pytest.mark.parametrize("heights", [[1.0], [0.0], [0.5, 0.5], [-3, 2e4], [0.31, 0.97]])
@pytest.mark.parametrize("levels", [[10], [10, 5000], ["a", "b"]])
@pytest.mark.parametrize("log", [False, True])
def test_every_dot_lies_inside_its_chart(heights, levels, log):
    root = ElementTree.fromstring(
        charts.series({"s": dict.fromkeys(levels, heights)}, "x", "y", log=log).svg
    )
    dots = root.findall("{*}circle")
    assert len(dots) >= len(levels)
    for dot in dots:
        assert 0 < float(dot.get("cx")) < float(root.get("width"))
        assert 0 < float(dot.get("cy")) < float(root.get("height"))
