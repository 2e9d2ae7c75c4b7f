"""The report and the card, for every kind of run."""

import html
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.decomposition import PCA

import gemsdx
from gemsdx import simulate
from gemsdx.analyses.genes import gene_table
from gemsdx.data.provenance import Provenance
from gemsdx.errors import action, setting
from gemsdx.report import markdown, model_card, paper_contents, render
from gemsdx.report.outcomes.classes import Classes
from gemsdx.report.page import stamped, worded
from support import cohort, offered

SECTIONS = (
    "performance probabilities panel compared genes enrichment samples files methods reproduce"
)
SMALL = {"outer": 4}


def sections(page):
    """Each section's text, once it is known that none failed and that every picture is sound."""
    assert "could not be made" not in page
    for svg in re.findall(r"<svg.*?</svg>", page, re.DOTALL):
        ElementTree.fromstring(svg)
    assert not re.search(r"\b(nan|inf|None)\b(?! of the)|`", re.sub("<[^>]+>", " ", page))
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
    assert not re.search(r"<script|<img|<iframe|\bsrc=|url\((?!#)|@import", page)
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
    return cohort(columns={"age": age}, covariates=["age"])


KINDS = {
    "estimate": (cohort, {"task": "estimate"}, "No final model was built"),
    "repeats": (
        cohort,
        {"design": SMALL | {"repeats": 3}},
        "4-fold cross-validation, repeated 3 times",
    ),
    "loo": (lambda: cohort(n=21), {"design": {"outer": "loo"}}, "leave-one-out cross-validation"),
    "loo by auc": (
        lambda: cohort(n=12, genes=12, classes=2),
        {"design": {"outer": "loo", "inner": 2}, "metric": "auc"},
        "chosen by auc on leave-pair-out folds",
    ),
    "log-loss": (cohort, {"metric": "log-loss"}, "smallest whose accuracy"),
    "auc": (cohort, {"metric": "auc"}, "smallest whose auc"),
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
        "to find 90% of new cases",
    ),
    "covariates": (with_age, {}, "also fitted alone, by logistic"),
    "missing": (with_gaps, {"normalizers": "impute-median+zscore"}, "Missing values ("),
    "mixing": (
        cohort,
        {"normalizers": "rank", "selectors": {"name": "bw", "genes": 7}},
        "it needs 80 genes, and its classifier uses 7",
    ),
    "one gene": (lambda: cohort(classes=2).take(genes=[0]), {}, "Expression of 1 gene in"),
    "constant": (lambda: cohort().replace(X=np.ones((45, 80))), {}, "Expression of 80 genes"),
    "22 classes": (lambda: cohort(n=110, genes=120, classes=22), {}, "22 classes: type0 (5)"),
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
    extra = {"batches": {"cohorts"}, "covariates": {"clinical"}}.get(kind, set())
    assert set(text) == {*SECTIONS.split(), *extra}
    assert phrase in text["methods"]
    assert found.assessment.sentences[0] in model_card(found)
    assert json.loads(json.dumps(paper_contents(found), allow_nan=False))["tables"]["Samples"]


def test_a_model_that_was_only_built_shows_no_estimate():
    found = searched(cohort(), task="build")
    page = render(found)
    text = sections(page)
    assert list(text) == ["genes", "enrichment", "files", "methods", "reproduce"]
    assert "Performance was not estimated" in text["methods"]
    for shown in (page, model_card(found), found._repr_html_()):
        assert "95% interval" not in shown
    assert list(found.plots) == ["heat_map"]


@pytest.mark.parametrize(
    ("outcome", "own", "phrases"),
    [
        (
            "survival",
            "probabilities",
            ["Kaplan-Meier", "At risk", "Hazard ratio", "early events"],
        ),
        ("continuous", "intervals", ["Observed against predicted", "R²", "high values"]),
    ],
)
def test_a_prognosis_has_its_own_sections_and_no_word_of_classes(outcome, own, phrases):
    data = simulate.cohort(90, 60, outcome=outcome, effect=2, clinical=True)
    found = searched(data.replace(clinical=["age", "stage"]))
    page, card = render(found), model_card(found)
    text = sections(page)
    assert list(text)[:4] == ["performance", own, "clinical", "panel"]
    assert all(phrase in page for phrase in phrases)
    for part in ("clinical", "genes", "both"):
        value = found.assessment.covariates.metrics[found.study.metric][part].value
        assert f"{value:.3f}" in text["clinical"]
    assert "the clinical columns age, stage" in card
    assert not re.search(r"diagnos|\bclass(es)?\b", " ".join([card, *text.values()]))
    assert "Every step was fitted on training samples" in paper_contents(found)["methods"]


def test_cohorts_stand_beside_the_estimate_within_them():
    found = searched(cohort(n=60, cohorts=np.array(list("abc") * 20)), design={}, preset="default")
    text, rows = sections(render(found))["cohorts"], found.plots["cohorts"].chart["rows"]
    drawn = {row["label"]: row["interval"]["value"] for row in rows if "interval" in row}
    right = found.predictions["truth"] == found.predictions["prediction"]
    for name, share in right.groupby(found.data.cohorts).mean().items():
        assert drawn[f"{name} (20)"] == pytest.approx(share)
        assert f"{name} 20 {share:.3f}" in text
    assert drawn["In a known cohort"] == found.cohorts.within["accuracy"].value
    assert found.cohorts.sentences[0] in model_card(found)


def test_a_model_no_better_than_the_baseline_gets_a_warning_and_no_panel(result):
    noise = searched(cohort(effect=0))
    page = render(noise)
    assert '<div class="warning" id="answer">' in page
    assert "No panel is offered" in sections(page)["panel"]
    assert "panel" not in vars(noise)
    assert "Do not use it" in model_card(noise)
    assert '<div class="answer" id="answer">' in render(result)


def test_a_note_about_resuming_is_no_warning():
    found = searched(cohort(n=60, effect=3))
    found.notes.append("Took 3 training sets from an interrupted run.")
    page = render(found)
    assert "interrupted run" in sections(page)["reproduce"]
    assert 'class="warning"' not in page


def test_methods_are_compared_by_their_nested_estimates():
    selectors = ["none", {"name": "bw", "genes": [3, 30]}]
    found = searched(cohort(effect=1.1), selectors=selectors, classifiers=["svm-ovr", "knn"])
    text = sections(render(found))
    for name, own in found.by_classifier.items():
        assert f"{own.metrics['accuracy']:.1%}" in text["compared"]
        assert f"Classifier {name} {own.metrics['accuracy']:.3f}" in text["compared"]
    assert "This study's bw" in text["panel"]


def test_features_are_shown_by_their_own_names():
    with offered("normalizers", PCA(80)):
        found = searched(cohort(n=120, effect=3), normalizers="it", selectors="none", task="build")
        text = sections(render(found))["genes"]
    table = gene_table(found).table
    assert "pca0" in text
    assert not re.search(r"gene\d", text)
    assert set(table["gene"][table["rank"].isna()]) == set(found.data.genes)


def test_a_model_that_holds_its_samples_says_so(result):
    holding = searched(cohort(), classifiers="knn", task="build")
    for text in (render, model_card):
        assert "holds its training samples" in text(holding)
        assert "holds its training samples" not in text(result)


def test_a_formula_is_in_the_report_and_on_the_card(result):
    formula = {
        "weights": {"A": {"g0": 0.25, "g1": 1.25}, "B": {"g0": -1.5}},
        "intercept": {"A": 3, "B": -3},
        "description": ["Add them."],
    }
    shown = sections(render(result, formula=formula))["formula"]
    assert shown.endswith("Add them. The weights Term A B (intercept) 3 -3 g0 0.25 -1.5 g1 1.25 0")
    assert "| g0 | 0.25 | -1.5 |" in model_card(result, formula=formula)


def test_a_stored_report_names_its_run_and_its_note():
    page = stamped('<p class="quiet" id="stored"></p>', "abc123", "demo/2", "<b>first</b> try")
    assert re.sub("<[^>]+>", "", page) == "Model demo/2 · Run abc123\n&lt;b&gt;first&lt;/b&gt; try"


def test_remedies_are_worded_for_a_reader_of_any_interface():
    message = f"Use {setting('gene_map')}, {setting('outer', 'batch')} or {action('adapt')}."
    assert worded(message) == "Use “gene map”, “outer: batch” or “adapt”."


def test_a_card_lists_each_validation_once_and_an_adapted_one_drops_them(result):
    card = model_card(result, "demo")
    one = {"cohort": "*nki*", "date": "2027-01-04T10:00", "samples": 9, "sentences": ["Good."]}
    once = markdown.with_validations(card, [one])
    assert once == card + "\n## External validation\n\n- \\*nki\\* (9 samples, 2027-01-04): Good.\n"
    assert markdown.with_validations(once, [one]) == once
    adapted = markdown.adapted_card(once, "ours", "demo/1", ["On 20 samples."])
    assert adapted.startswith("# Model card: ours\n\n## Adaptation\n\n- Adapted from demo/1.")
    assert adapted.endswith(card.partition("\n")[2])


def test_names_stay_text():
    data, odd = cohort(), '<b>x</b>&"\x01 *a* $\\frac$ '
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
    assert "term=%3Cb%3Ex%3C%2Fb%3E%26%22%01%20%2Aa%2A%20%24%5Cfrac%24%20%2Fgene" in page
    assert r"\<b\>x\</b\>" in model_card(found)


def test_checks_come_before_the_sections_and_the_card_names_no_sample():
    data = cohort(n=60, effect=4, groups=[f"person{i}" for i in range(60)])
    y, X = data.y.copy(), data.X.copy()
    y[7] = next(name for name in data.classes if name != y[7])
    X[20], y[20] = X[21], y[21]
    found = searched(data.replace(X=X, y=y), design={"outer": 5, "repeats": 3})
    top = render(found).partition("<section")[0]
    assert {"sample8", "sample21"} <= set(re.findall(r"sample\d+", top))
    assert "misclassified" in model_card(found)
    assert not re.search(r"(sample|person)\d", model_card(found))


def test_the_card_names_no_file_of_a_pool():
    tables = tuple(Provenance(path=f"/lab/patient{i}.tsv") for i in range(3))
    found = searched(cohort(provenance=Provenance(tables[0].path, tables=tables)), task="build")
    card = model_card(found, "pooled")
    assert "3 pooled files" in card
    assert not re.search(r"patient\d|/lab", card)


def test_a_section_that_fails_leaves_the_others(result, monkeypatch):
    monkeypatch.setattr(Classes, "samples", lambda *_: 1 / 0)
    page = render(result, gene_sets="no-such.gmt")
    assert page.count("could not be made") == 2
    assert "ZeroDivisionError" in page
    assert "Panels of 5, 10" in page
    assert "were tested for enrichment" not in page
