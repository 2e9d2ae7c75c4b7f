"""Writing a study and running it."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import gemsdx
from gemsdx import simulate
from pages import (
    MARKUP,
    agree,
    click,
    downloaded,
    field,
    figure,
    finishes,
    give,
    go,
    step,
    table,
    upload,
)
from served import SLOW, table_of

SETS = b"MARKERS\t-\tgene1\tgene2\tgene3\tgene6\tgene11\n"


def with_columns(content, **columns):
    rows = zip(*([name, *values] for name, values in columns.items()), strict=True)
    lines = zip(content.decode().splitlines(), rows, strict=True)
    return "".join("\t".join([line, *map(str, row)]) + "\n" for line, row in lines).encode()


def ready(page):
    expect(page.get_by_role("button", name="Run now")).to_be_enabled()


def saved(page):
    return gemsdx.Study.load(downloaded(page, "Save study").path())


def test_from_upload_to_report_to_promotion_to_diagnosis(page, server, training, new):
    genes = ["<script>", "<script>alert(1)</script>", *training.genes[2:]]
    labels = [label.replace("type0", MARKUP) for label in training.y]
    content = table_of(training.replace(genes=genes, y=labels), "tissue")
    upload(page, with_columns(content, ward=["east", "west"] * 30), "<i>lab.tsv")
    expect(figure(page, "Samples")).to_have_text("60")
    expect(figure(page, "First genes")).to_contain_text("<script>, <script>alert(1)</script>")
    field(page, "Diagnosis column").select_option("tissue")
    expect(page.locator(".bars")).to_contain_text(MARKUP)
    click(page, "Run now")

    report = finishes(page, "i-lab/1")
    expect(report).to_contain_text(re.compile(r"Expect (9\d|100)\.\d%"))
    expect(report).to_contain_text("<script>alert(1)</script>")
    assert page.frames[1].evaluate("origin") == "null"
    expect(page.get_by_role("link", name="Open in MLflow")).to_have_attribute(
        "href", re.compile(f"/#/experiments/\\d+/runs/{page.url[-32:]}")
    )
    assert re.fullmatch(r"i-lab.*\.zip", downloaded(page, "Files for a paper").suggested_filename)
    click(page, "Promote to champion")
    agree(page, "Promote")
    expect(page.get_by_text("i-lab@champion is now version 1")).to_be_visible()

    page.get_by_role("link", name="Diagnose new patients").click()
    expect(field(page, "Model")).to_have_value("i-lab/1")
    patients = new.replace(genes=genes, samples=[MARKUP, *new.samples[1:]])
    table(page, table_of(patients, None), "new.tsv")
    rows = page.get_by_role("region", name="Diagnoses").locator("tbody tr")
    expect(rows).to_contain_text([label.replace("type0", MARKUP) for label in new.y])
    expect(rows.first.locator("td").first).to_have_text(MARKUP)
    expected = server.post("predict", table_of(patients, None), model="i-lab/1", format="csv")
    download = downloaded(page, "Download CSV")
    assert download.path().read_bytes() == expected.content
    assert download.suggested_filename.startswith("i-lab")
    assert page.locator("main img, main script, main i").count() == 0

    go(page, "New study")
    expect(figure(page, "Dataset")).to_have_text("None yet")
    click(page, "Bring back the last one")
    expect(figure(page, "Predicts")).to_have_text("tissue")


def test_a_bad_file_is_explained_and_can_be_replaced(page, training):
    upload(page, table_of(training) + b"last\ttype1\t1.0\n", "cut.tsv")
    expect(page.get_by_role("alert")).to_contain_text("cut.tsv, line 62")
    expect(page.get_by_role("button", name="Run now")).to_be_disabled()
    table(page, b"0" * (2 * 2**20 + 1), "huge.tsv")
    expect(page.get_by_role("alert").first).to_contain_text("limit of 2 MB")
    table(page, table_of(training))
    ready(page)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_forms_count_models_and_save_the_command_lines_study(page, training):
    upload(page, table_of(training))
    expect(figure(page, "Models to build")).to_have_text(str(gemsdx.Plan(training).models))
    step(page, "Cross-validation")
    field(page, "Outer folds").fill("5")
    step(page, "Normalization")
    page.get_by_role("checkbox", checked=True).click()
    page.get_by_text("Apply several normalizers in turn").click()
    field(page, "First").select_option("log")
    field(page, "Second").select_option("zscore")
    click(page, "Add this chain")
    step(page, "Classification")
    expect(page.locator(".choice strong", has_text=re.compile("^cox"))).to_have_count(0)
    stranger = page.locator(".choice", has_text="Takes its <b>time</b>")
    stranger.get_by_role("checkbox").check()
    stranger.get_by_text("Values to try").click()
    stranger.get_by_label("seconds").fill("1,500")
    expect(stranger.get_by_role("alert")).to_contain_text("two ways")
    stranger.get_by_label("seconds").fill("500, 1,500 1.0")
    # Neither a reload in mid-typing nor unticking loses the values.
    page.reload()
    stranger.get_by_role("checkbox").first.uncheck()
    stranger.get_by_role("checkbox").first.check()
    classifiers = ["ridge", {"name": "sleeper", "seconds": [500, 1500, 1.0]}]
    expected = gemsdx.Study(design={"outer": 5}, normalizers="log+zscore", classifiers=classifiers)
    assert saved(page).to_toml() == expected.to_toml()

    preset = gemsdx.Study.load("gems2005").replace(seed=7)
    give(field(page, "Load study"), "s.toml", preset.to_toml().encode())
    models = gemsdx.Plan(training, preset).models
    expect(figure(page, "Models to build")).to_have_text(f"{models:,}")
    assert saved(page) == preset
    click(page, "Undo")
    assert saved(page) == expected
    give(field(page, "Load study"), "s.toml", b"sead = 1")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'seed'?")


def test_a_saved_study_brings_back_its_columns_name_and_gene_sets(page, training):
    two = training.take(training.y != "type2")
    content = with_columns(table_of(two, None), sepsis=two.codes, pair=np.arange(40) // 10)
    upload(page, content)
    field(page, "Diagnosis column").select_option("sepsis")
    field(page, "Patient column").select_option("pair")
    expect(figure(page, "Design")).to_contain_text("4-fold")
    step(page, "Performance metric")
    field(page, "Positive class").select_option("1")
    step(page, "Logging")
    field(page, "Model name").fill("sepsis")
    field(page, "Note").fill("Two\nlines")
    step(page, "Report")
    give(field(page, "Gene sets"), "sets.gmt", SETS)
    expect(figure(page, "Gene sets")).to_have_text("sets.gmt")
    text = downloaded(page, "Save study").path().read_bytes()

    click(page, "Start over")
    expect(figure(page, "Name")).to_have_count(0)
    give(field(page, "Load study"), "s.toml", text)
    step(page, "Task")
    field(page, "Start from a preset").select_option("default")
    upload(page, content)
    ready(page)
    shown = {"Patients": "4", "Genes": "30", "Name": "sepsis", "Note": "Two lines"}
    for name, value in (shown | {"Gene sets": "sets.gmt", "Positive class": "1"}).items():
        expect(figure(page, name)).to_have_text(value)


def test_an_option_of_one_table_is_not_kept_for_the_next(page, training):
    upload(page, table_of(training))
    page.get_by_text("More ways to read the file").click()
    field(page, "Leave out").fill("gene1")
    expect(figure(page, "Genes")).to_have_text("29")
    table(page, table_of(training), "next.tsv")
    expect(page.get_by_text("are cleared: Leave out")).to_be_visible()
    expect(figure(page, "Genes")).to_have_text("30")
    click(page, "Undo")
    expect(figure(page, "Genes")).to_have_text("29")


def test_an_upload_ends_well_on_another_step_and_run_waits_for_it(page, training):
    held = []
    page.route("**/api/uploads", lambda route: held.append(route))
    run = page.get_by_role("button", name="Run the study")
    for where, label, content in [
        ("Dataset", "file", table_of(training)),
        ("Report", "gene_sets", SETS),
    ]:
        step(page, where)
        give(page.locator(f"#field-{label}"), f"{label}.txt", content)
        step(page, "Run")
        expect(run).to_be_disabled()
        held.pop().continue_()
        expect(run).to_be_enabled()
    expect(figure(page, "Size")).to_have_text("60 samples, 30 genes")
    expect(figure(page, "Gene sets")).to_have_text("gene_sets.txt")


def test_a_problem_stands_at_its_field_and_elsewhere_leads_to_it(page, training):
    labels = ["rare", *training.y[1:]]
    upload(page, table_of(training.replace(y=labels)))
    expect(page.locator("#field-drop_classes-hint")).to_contain_text("needs at least two patients")
    click(page, "Leave out rare")
    ready(page)
    step(page, "Cross-validation")
    field(page, "Repeats").fill("0")
    expect(page.locator("#field-repeats-hint")).to_contain_text("must be at least 1")
    step(page, "Run")
    assert "--" not in page.get_by_role("alert").inner_text()
    page.get_by_role("alert").get_by_role("link", name="Repeats").click()
    expect(field(page, "Repeats")).to_be_focused()


def test_a_name_with_other_classes_asks(page, server, built, training):
    upload(
        page, table_of(training.replace(y=np.where(training.codes, "ill", "well"))), "tumour.tsv"
    )
    click(page, "Run now")
    expect(page.get_by_role("dialog")).to_contain_text("predicts type0, type1, type2")
    page.keyboard.press("Escape")
    ready(page)
    assert "tumour.tsv" not in [job["data"] for job in server.get("jobs")]


def test_a_reload_loses_no_job_and_a_silent_server_is_not_vouched_for(page, training):
    upload(page, table_of(training))
    give(field(page, "Load study"), "slow.toml", SLOW.encode())
    expect(figure(page, "Classifiers")).to_have_text("sleeper")
    step(page, "Logging")
    field(page, "Run name").fill("reloaded")
    step(page, "Run")
    click(page, "Run the study")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.reload()
    expect(page.get_by_text(re.compile(r"\d+ of 1,100"))).to_be_visible()
    page.route("**/api/jobs/*", lambda route: route.abort())
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(page.get_by_text("the job goes on")).to_have_count(0)
    page.unroute("**/api/jobs/*")
    go(page, "Runs")
    page.get_by_role("row", name="running").get_by_role("link", name="reloaded").click()
    click(page, "Cancel")
    expect(page.get_by_role("heading", level=1)).to_have_text("reloaded cancelled")
    expect(page.get_by_role("button", name="Run again")).to_be_visible()


@pytest.mark.parametrize("outcome", ["survival", "continuous"])
def test_a_prognosis_from_upload_to_new_patients(page, outcome):
    data = simulate.cohort(70, 40, outcome=outcome)
    upload(page, simulate.to_tsv(data.take(range(60))), f"{outcome}.tsv")
    if outcome == "survival":
        field(page, "What to predict").select_option("survival")
        field(page, "Time column").select_option("time")
        field(page, "Event column").select_option("event")
    else:
        field(page, "Diagnosis column").select_option("value")
    expect(figure(page, "Metric")).to_have_text("c-index" if outcome == "survival" else "r2")
    click(page, "Run now")
    finishes(page, f"{outcome}/1")
    page.get_by_role("link", name="Diagnose new patients").click()
    table(page, simulate.to_tsv(data.take(range(60, 70))))
    rows = page.get_by_role("region", name="Diagnoses")
    expect(rows.locator("tbody tr")).to_have_count(10)
    expect(rows.locator("thead")).to_contain_text("Risk group" if outcome == "survival" else "Pred")


def test_several_cohorts_and_a_panel_from_their_run(page):
    first, *others = simulate.labs(simulate.cohort(90, 120, 2))
    upload(page, simulate.to_tsv(first), "labs.tsv")
    for number, lab in enumerate(others):
        give(field(page, "Add another cohort"), f"lab{number}.tsv", simulate.to_tsv(lab))
        expect(figure(page, "Cohorts")).to_contain_text(f"lab{number}")
    expect(figure(page, "Design")).to_contain_text("cohort")
    step(page, "Logging")
    field(page, "Model name").fill("labs")
    step(page, "Run")
    click(page, "Run the study")
    expect(finishes(page, "labs/1")).to_contain_text("lab1")
    page.get_by_text("Build a small panel").click()
    field(page, "Panel size").fill("8")
    click(page, "Build the panel")
    finishes(page, "labs-panel/1")


def test_the_sensitivity_analyses_run_from_the_last_step(page, training):
    upload(page, table_of(training), "depends.tsv")
    step(page, "Cross-validation")
    field(page, "Outer folds").fill("3")
    step(page, "Run")
    page.get_by_text("What does the result depend on?").click()
    for box in page.get_by_role("group", name="Analyses").get_by_role("checkbox").all()[1:]:
        box.uncheck()
    click(page, "Run the sensitivity analyses")
    expect(page.frame_locator("iframe").locator("h1")).to_contain_text("Sensitivity")
