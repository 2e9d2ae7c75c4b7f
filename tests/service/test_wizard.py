"""The wizard in a real Chromium. Every test also fails on a script error or an outside request."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import gemsdx
from served import CHROMIUM_FLAGS, SLOW, TOKEN, table_of
from support import unavailable

STEPS = ["Task", "Dataset", "Cross-validation", "Normalization", "Classification"]
STEPS += ["Gene selection", "Performance metric", "Logging", "Report", "Run"]
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        unavailable("needs chromium on PATH")
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser, server):
    context = browser.new_context(base_url=server.address)
    context.set_default_timeout(120_000)
    requested, faults = [], []
    context.on("request", lambda request: requested.append(request.url))
    context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    context.on("weberror", lambda error: faults.append(error.error))
    # A request that the policy blocks is never sent, and shows only here.
    context.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
    page = context.new_page()
    page.goto("/")
    page.get_by_label("Access token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="What would you like to do?")).to_be_focused()
    yield page
    context.close()
    assert not faults
    assert f"{server.address}/api/catalog" in requested
    assert [url for url in requested if not url.startswith(f"{server.address}/")] == []


def step(page, name):
    link = page.get_by_role("navigation", name="Steps").get_by_role("link", name=name)
    link.click()
    expect(link).to_have_attribute("aria-current", "step")


def give(chooser, name, content):
    chooser.set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def upload(page, content, name="cohort.tsv"):
    step(page, "Dataset")
    give(page.locator("#file"), name, content)


def figure(page, name):
    return page.locator("dl > div", has=page.get_by_text(name, exact=True)).locator("dd")


def click(page, name):
    page.get_by_role("button", name=name).click()


def downloaded(page, button):
    with page.expect_download() as download:
        click(page, button)
    return download.value.path()


def test_from_upload_to_report_to_promotion_to_diagnosis(page, server, training, new):
    genes = ["<script>", "<script>alert(1)</script>", *training.genes[2:]]
    labels = [label.replace("type0", MARKUP) for label in training.y]
    table = table_of(training.replace(genes=genes, y=labels), "tissue")
    lines = [b"ward", *[b"east", b"west"] * 30]
    table = b"".join(b"%s\t%s\n" % pair for pair in zip(table.splitlines(), lines, strict=True))
    upload(page, table, "<i>lab.tsv")
    expect(figure(page, "Samples")).to_have_text("60")
    expect(figure(page, "First genes")).to_contain_text("<script>, <script>alert(1)</script>")
    page.get_by_label("Diagnosis column").select_option("tissue")
    expect(page.locator(".bars")).to_contain_text(MARKUP)
    click(page, "Run now")

    expect(page.get_by_role("heading", level=1)).to_have_text("i-lab/1 finished")
    report = page.frame_locator("iframe").locator("body")
    expect(report).to_contain_text(re.compile(r"Expect (9\d|100)\.\d%"))
    expect(report).to_contain_text("<script>alert(1)</script>")
    assert page.frames[1].evaluate("origin") == "null"
    expect(page.get_by_role("link", name="Open in MLflow")).to_have_attribute(
        "href", re.compile(f"/#/experiments/\\d+/runs/{page.url[-32:]}")
    )
    click(page, "Promote to champion")
    expect(page.get_by_text("i-lab/1 is now the champion")).to_be_visible()

    page.get_by_role("link", name="Diagnose new patients").click()
    expect(page.get_by_label("Model", exact=True)).to_have_value("i-lab/1")
    patients = new.replace(genes=genes, samples=[MARKUP, *new.samples[1:]])
    give(page.locator("#file"), "new.tsv", table_of(patients, None))
    rows = page.get_by_role("region", name="Diagnoses").locator("tbody tr")
    expect(rows).to_contain_text([label.replace("type0", MARKUP) for label in new.y])
    expect(rows.first.locator("td").first).to_have_text(MARKUP)
    expected = server.post("predict", table_of(patients), model="i-lab@champion", format="csv")
    assert downloaded(page, "Download CSV").read_bytes() == expected.content
    assert page.locator("main img, main script, main i").count() == 0


def test_a_bad_file_is_explained_and_can_be_replaced(page, training):
    upload(page, table_of(training) + b"last\ttype1\t1.0\n", "cut.tsv")
    expect(page.get_by_role("alert")).to_contain_text("cut.tsv, line 62")
    expect(page.get_by_role("button", name="Run now")).to_have_count(0)
    give(page.locator("#file"), "huge.tsv", b"0" * (2 * 2**20 + 1))
    expect(page.get_by_role("alert")).to_contain_text("limit of 2 MB")
    give(page.locator("#file"), "cohort.tsv", table_of(training))
    expect(page.get_by_role("button", name="Run now")).to_be_enabled()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_forms_count_models_and_save_the_command_lines_study(page, training):
    upload(page, table_of(training))
    expect(figure(page, "Models to build")).to_have_text(str(gemsdx.Plan(training).models))
    step(page, "Cross-validation")
    page.get_by_label("Outer folds").fill("5")
    step(page, "Normalization")
    page.get_by_role("checkbox", checked=True).click()
    page.get_by_text("Apply several normalizers in turn").click()
    page.get_by_label("First").select_option("log")
    page.get_by_label("Second").select_option("zscore")
    click(page, "Add this chain")
    step(page, "Classification")
    stranger = page.locator(".choice", has_text="Takes its <b>time</b>")
    stranger.get_by_role("checkbox").check()
    stranger.get_by_text("Values to try").click()
    stranger.get_by_label("seconds").fill("0, 1.0 2")
    page.keyboard.press("Tab")
    # Five outer and ten inner training sets, ridge's two configurations and three more, one final.
    expect(figure(page, "Models to build")).to_have_text(str(15 * 5 + 1))
    page.reload()
    study = gemsdx.Study.load(downloaded(page, "Save study"))
    classifiers = ["ridge", {"name": "sleeper", "seconds": [0, 1.0, 2]}]
    expected = gemsdx.Study(design={"outer": 5}, normalizers="log+zscore", classifiers=classifiers)
    assert study.to_toml() == expected.to_toml()

    preset = gemsdx.Study.load("gems2005").replace(seed=7)
    give(page.get_by_label("Study file"), "s.toml", preset.to_toml().encode())
    expect(figure(page, "Models to build")).to_have_text(
        f"{gemsdx.Plan(training, preset).models:,}"
    )
    assert downloaded(page, "Save study").read_text() == preset.to_toml()
    give(page.get_by_label("Study file"), "s.toml", b"sead = 1")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'seed'?")


def test_a_loaded_threshold_outlasts_an_upload_and_a_preset(page, training):
    study = gemsdx.Study(positive="type1", sensitivity=0.9, prevalence=0.05, seed=7)
    give(page.get_by_label("Study file"), "s.toml", study.to_toml().encode())
    expect(figure(page, "Positive class")).to_have_text("type1")
    page.get_by_label("Start from a preset").select_option("default")
    upload(page, table_of(training.take(training.y != "type2")))
    expect(page.get_by_role("button", name="Run now")).to_be_visible()
    assert downloaded(page, "Save study").read_text() == study.to_toml()


def test_a_link_to_a_missing_model_opens_no_other(page, built):
    page.goto("/#/diagnose/gone/1")
    expect(page.get_by_text("There is no model gone/1")).to_be_visible()
    expect(page.locator("#file")).to_have_count(0)


def test_each_task_shows_only_its_own_steps(page, built, new):
    steps = page.get_by_role("navigation", name="Steps").get_by_role("link")
    expect(steps).to_have_text(STEPS)
    page.get_by_role("radio", checked=True).focus()
    page.keyboard.press("ArrowDown")
    expect(figure(page, "Task")).to_have_text("Build a model")
    expect(page.get_by_role("radio", checked=True)).to_be_focused()
    step(page, "Cross-validation")
    expect(page.locator(".field > label")).to_have_text(["Folds", "Repeats", "Seed"])

    step(page, "Task")
    page.get_by_label("Apply a model").check()
    expect(steps).to_have_text(["Task", "Model", "Dataset", "Run"])
    step(page, "Model")
    page.get_by_label("Model", exact=True).select_option("tumour/2")
    upload(page, table_of(new, None))
    step(page, "Run")
    expect(page.get_by_role("heading", name="6 samples, by tumour version 2")).to_be_visible()


def test_a_reload_loses_no_job(page, training):
    upload(page, table_of(training))
    give(page.get_by_label("Study file"), "slow.toml", SLOW.encode())
    expect(figure(page, "Classifiers")).to_have_text("sleeper")
    step(page, "Logging")
    page.get_by_label("Run name").fill("reloaded")
    step(page, "Run")
    click(page, "Run the study")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.reload()
    expect(page.get_by_text(re.compile(r"Searching: \d+ of 1,100"))).to_be_visible()
    page.get_by_role("link", name="Runs").click()
    page.get_by_role("row", name="reloaded running").get_by_role("link", name="reloaded").click()
    click(page, "Cancel")
    expect(page.get_by_role("heading", level=1)).to_have_text("reloaded cancelled")
    expect(page.get_by_role("button", name="Run again")).to_be_visible()


def test_promoting_and_rolling_back(page, server, built):
    page.get_by_role("link", name="Models").click()
    model = page.get_by_role("region", name="tumour", exact=True)
    for button, version in [
        ("Promote tumour/1", 1),
        ("Promote tumour/2", 2),
        ("Roll back champion", 1),
    ]:
        click(model, button)
        expect(model.get_by_role("row", name="champion")).to_contain_text(f"Version {version}")
    assert "champion" in server.get("models/tumour/1")["aliases"]


def test_every_page_fits_a_narrow_window_and_labels_its_controls(page, built, training):
    page.set_viewport_size({"width": 320, "height": 700})
    upload(page, table_of(training))
    expect(page.get_by_role("button", name="Run now")).to_be_visible()
    unlabelled = """[...document.querySelectorAll("input, select, textarea")]
        .filter((each) => !each.labels.length && !each.ariaLabel).map((each) => each.outerHTML)"""

    def check():
        assert page.evaluate("document.documentElement.scrollWidth") == 320, page.url
        assert page.evaluate(unlabelled) == []

    for name in STEPS:
        step(page, name)
        check()
    shown = {
        "runs": "table",
        "models": "table",
        "diagnose": "select",
        f"run/{built[0]['id']}": "iframe",
    }
    for address, part in shown.items():
        page.goto(f"/#/{address}")
        page.reload()
        expect(page.locator(part).first).to_be_visible()
        check()
