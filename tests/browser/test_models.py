"""Runs, versions and new patients."""

import os
import re

import pytest
from playwright.sync_api import expect

from pages import agree, click, downloaded, field, figure, give, go, sign_in, step, table, upload
from served import proxy, table_of

STEPS = ["Task", "Dataset", "Cross-validation", "Normalization", "Classification"]
STEPS += ["Gene selection", "Performance metric", "Logging", "Report", "Run"]


def promote(server, version, alias="champion"):
    moved = server.client.put(f"/api/models/tumour/aliases/{alias}", data={"version": version})
    moved.raise_for_status()


def answered_by(page, version):
    expect(page.get_by_role("heading", name=f"by tumour version {version}")).to_be_visible()


def test_diagnosing_follows_the_alias_and_the_address_keeps_the_choice(page, server, built, new):
    promote(server, 1)
    page.goto("#/diagnose/tumour")
    table(page, table_of(new, None))
    answered_by(page, 1)
    promote(server, 2)
    answered_by(page, 2)
    expect(field(page, "Model")).to_have_value("tumour@champion")
    field(page, "Model").select_option("tumour/1")
    answered_by(page, 1)
    page.go_back()
    answered_by(page, 2)

    page.get_by_text("More ways to read the file").click()
    field(page, "Leave out").fill("gene30")
    table(page, table_of(new, None), "next.tsv")
    expect(field(page, "Leave out")).to_have_value("")
    page.get_by_text("Compare with another version").click()
    field(page, "The other version").select_option("tumour/1")
    expect(page.get_by_text(re.compile("agree|the same"))).to_be_visible()


def test_a_link_to_a_missing_model_opens_no_other(page, built):
    page.goto("#/diagnose/gone/1")
    expect(page.get_by_text("There is no model gone/1")).to_be_visible()
    expect(page.locator("#field-file")).to_have_count(0)


def test_a_file_that_was_edited_since_is_named(page, built, new, tmp_path):
    (path := tmp_path / "new.tsv").write_bytes(table_of(new, None))
    page.goto("#/diagnose/tumour/1")
    page.locator("#field-file").set_input_files(path)
    answered_by(page, 1)
    path.write_bytes(table_of(new.take([0]), None))
    os.utime(path, (0, 10**9))
    click(page, "Download CSV")
    expect(page.get_by_role("alert")).to_contain_text("new.tsv has changed since you chose it")


def test_a_folder_of_samples_is_one_table(page, built, new, tmp_path):
    for name, values in zip(new.samples[:3], new.X, strict=False):
        lines = (f"{gene}\t{value}\n" for gene, value in zip(new.genes, values, strict=True))
        (tmp_path / f"{name}.txt").write_text("".join(lines))
    page.goto("#/diagnose/tumour/1")
    field(page, "Choose a folder of samples").set_input_files(tmp_path)
    expect(page.get_by_role("heading", name="3 samples, by tumour version 1")).to_be_visible()


def test_validating_shows_on_the_version_with_its_formula_and_use(page, built, new):
    page.goto("#/diagnose/tumour/1?validate")
    table(page, table_of(new), "clinic.tsv")
    field(page, "Diagnosis column").fill("class")
    page.get_by_role("link", name="See the validation's report").click()
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("clinic")
    page.goto("#/model/tumour/1")
    expect(page.get_by_role("region", name="Validations")).to_contain_text("clinic")
    expect(page.get_by_role("region", name="Answers by week")).to_contain_text("Week of")
    assert downloaded(page, "Download as a calculator").suggested_filename.endswith(".xlsx")


def test_a_table_of_no_calls_is_adapted_to_in_one_click(page, built, new):
    page.goto("#/diagnose/tumour/1")
    table(page, table_of(new.replace(X=new.X * 3 - 40), None), "other.tsv")
    expect(figure(page, "Called")).to_have_text("0")
    expect(page.get_by_role("list", name="Remarks").get_by_role("listitem").first).to_be_visible()
    click(page, "Adapt the model to this lab")
    expect(figure(page, "Called")).to_have_text(re.compile(r"^(1[2-9]|2\d)$"))
    expect(field(page, "Model")).not_to_have_value("tumour/1")


def test_moving_an_alias_names_what_it_replaces_and_happens_once(page, server, built):
    promote(server, 2)
    promote(server, 1)
    go(page, "Models")
    model = page.get_by_role("region", name="tumour", exact=True)
    for button, verb, old, new in [
        ("Promote: tumour/2", "Promote", 1, 2),
        ("Roll back", "Roll back", 2, 1),
    ]:
        model.get_by_role("button", name=button).dblclick()
        expect(page.get_by_role("dialog")).to_contain_text(f"{new} replaces version {old}")
        page.get_by_role("dialog").get_by_role("button", name=verb).dblclick()
        expect(model.get_by_role("row", name="champion")).to_contain_text(f"Version {new}")
    assert "champion" in server.get("models/tumour/1")["aliases"]
    model.get_by_text("Other aliases").click()
    click(model, "Set alias")
    expect(model.get_by_role("alert")).to_contain_text("Type the alias")


def test_a_model_is_exported_imported_and_erased(page, server, built):
    page.goto("#/model/tumour/2")
    click(page, "Export")
    expect(page.get_by_role("dialog")).to_contain_text("holds its training samples")
    exported = downloaded(page, "Export it with them")
    go(page, "Models")
    page.get_by_text("Import a model").click()
    give(field(page, "Exported model"), exported.suggested_filename, exported.path().read_bytes())
    field(page, "Model name").fill("borrowed")
    click(page, "Import")
    expect(page.get_by_text("Its report stayed where it was built")).to_be_visible()
    click(page, "Erase")
    agree(page, "Erase")
    expect(page.get_by_role("heading", level=1)).to_have_text("Models")
    assert "borrowed" not in [version["name"] for version in server.get("models")]


def test_runs_are_searched_sorted_and_compared(page, built):
    go(page, "Runs")
    rows = page.get_by_role("region", name="Runs").locator("tbody tr")
    field(page, "Search").fill("first try")
    expect(rows).to_have_text([re.compile(r"tumour/1First <try>.*cohort.tsv.*ridge.*% to ")])
    field(page, "Search").fill("tumour/ cohort.tsv")
    click(page, re.compile("^Run"))
    expect(rows).to_contain_text(["tumour/2", "tumour/1"])
    for name in ("tumour/1", "tumour/2"):
        field(page, f"Compare {name}").check()
    page.get_by_role("link", name="Compare 2 runs").click()
    expect(page.get_by_text("has the best mean accuracy")).to_be_visible()


def test_the_keyboard_alone_chooses_a_task(page):
    while not page.evaluate("document.activeElement.type === 'radio'"):
        page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    expect(figure(page, "Task")).to_have_text("Build a model")
    expect(page.get_by_role("radio", checked=True)).to_be_focused()
    step(page, "Cross-validation")
    expect(page.locator(".field > label")).to_have_text(["Folds", "Repeats", "Seed"])


@pytest.mark.parametrize("width", [390, 1024])
def test_every_page_fits_the_window_and_labels_its_controls(page, built, training, width):
    page.set_viewport_size({"width": width, "height": 700})
    upload(page, table_of(training), f"{'long_name_' * 12}.tsv")
    expect(page.get_by_role("button", name="Run now")).to_be_enabled()
    unlabelled = """[...document.querySelectorAll("input, select, textarea")]
        .filter((each) => !each.labels.length && !each.ariaLabel).map((each) => each.outerHTML)"""
    overflowing = """[document.documentElement, ...document.querySelectorAll(".scroll")]
        .filter((each) => each.scrollWidth > each.clientWidth).length"""

    def check():
        assert (page.evaluate(overflowing), page.evaluate(unlabelled)) == (0, []), page.url

    for name in STEPS:
        step(page, name)
        check()
    shown = {
        "runs": "table",
        "models": ".model",
        "diagnose": "#field-model",
        "model/tumour/1": "pre",
    }
    for address, part in (shown | {f"run/{built[0]['id']}": "iframe"}).items():
        page.goto(f"#/{address}")
        expect(page.locator(part).first).to_be_attached()
        check()


def test_behind_a_proxy_signing_in_returns_to_the_page_and_signing_out_locks_it(
    browser, server, built, new, tmp_path
):
    with proxy(server, tmp_path) as client:
        context = browser.new_context(base_url=str(client.base_url), ignore_https_errors=True)
        page = context.new_page()
        sign_in(page, "./#/diagnose/tumour/2")
        table(page, table_of(new, None))
        answered_by(page, 2)
        click(page, "Sign out")
        expect(page.get_by_label("Access token")).to_be_visible()
        assert context.request.get("api/models").status == 401
        context.close()
