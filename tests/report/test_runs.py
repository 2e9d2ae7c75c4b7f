"""The report, the card, the panel and the paper, from runs that `gems run` stores."""

import html
import json
import re
import shlex
import shutil
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pytest

import gemsdx
from gemsdx_app import cli
from gemsdx_registry import runs, versions
from gemsdx_registry.tracking import record
from support import ROOT, cohort

pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")


def write(data, path):
    table = pd.DataFrame(data.X, index=data.samples, columns=data.genes).assign(kind=data.y)
    table.to_csv(path, sep="\t", index_label="sample")


@pytest.fixture
def gems(tmp_path, monkeypatch, capsys):
    """Run a command beside cohort.tsv. Gives its JSON, or its error message."""
    monkeypatch.chdir(tmp_path)
    write(cohort(), "cohort.tsv")
    monkeypatch.setattr("gemsdx_registry.tracking.uploader.waiting", nullcontext)

    def call(line, status=0):
        assert cli.invoke([*shlex.split(line)[1:], "--json"]) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out)

    return call


def test_the_reports_commands_repeat_the_run_and_build_the_panel(gems):
    Path("sets.gmt").write_text("MARKERS\tna\tgene1\tgene2\tgene6\tgene7\tgene11\tgene12\n")
    first = gems("gems run cohort.tsv --target kind --outer 4 --seed 5 --gene-sets sets.gmt")
    page, run = Path(first["report"]).read_text("utf-8"), runs.get(first["run_id"])
    assert "could not be made" not in page
    assert "MARKERS" in page
    assert "model/model.onnx" in page
    card = run.text(record.CARD)
    assert first["sentences"][0] in card
    assert versions.resolve(f"cohort/{first['model']['version']}").description == card

    panel, again = map(html.unescape, re.findall("<pre>(gems run .*?)</pre>", page))
    assert gems(again)["predictions"] == first["predictions"]
    Path("panel.toml").write_text(run.text(record.PANEL))
    gems(panel)
    listed = re.search("genes of the panel</summary>(.*?)</details>", page, re.DOTALL)[1]
    assert gemsdx.load_model("cohort-panel").genes == re.findall(r">(gene\d+)<", listed)


def test_a_panel_goes_from_its_run_and_its_validation_to_a_paper(gems):
    line = "gems run cohort.tsv --target kind --outer 3 --panel 10 --name small --note 'For <Ann>'"
    found = gems(line)
    page = Path(found["report"]).read_text("utf-8")
    for shown in (found["run_id"], "small/1", "For &lt;Ann&gt;", 'id="formula"', "(intercept)"):
        assert shown in page
    assert "confusion.pdf" in " ".join(gems("gems paper small -o ours")["files"])
    book = pd.read_excel("ours/tables.xlsx", ["Formula", "Panel"], engine="calamine")
    genes = set(gemsdx.load_model("small").genes)
    assert set(book["Panel"]["gene"]) == genes < set(book["Formula"]["Term"])
    assert found["run_id"] in Path("ours/methods.md").read_text("utf-8")
    assert "already holds" in gems("gems paper small -o ours", status=2)

    write(cohort(n=30, seed=1), "elsewhere.tsv")
    gems("gems predict small elsewhere.tsv --target kind")
    [validation] = runs.list_runs("validation", 1)
    page = validation.text(record.REPORT)
    assert "could not be made" not in page
    for shown in (
        "ROC curves",
        "Calibration",
        "Confusion matrix",
        "Unfamiliar",
        "Mean in training",
    ):
        assert shown in page
    assert "novelty.png" in " ".join(gems(f"gems paper {validation.id} -o theirs")["files"])


def test_runs_of_the_first_release_compare_by_counts_and_have_no_paper(gems, tmp_path):
    folder = shutil.copytree(ROOT / "tests/registry/format1", tmp_path / "old")
    for name in ("old-a", "old-b"):
        gems(f"gems models import {folder} --name {name}")
    stored = json.loads((folder / "result.json").read_text())["metrics"]["mcc"]
    methods = gems("gems compare old-a old-b --metric mcc")["methods"]
    assert [(each["mean"], each["p_value"]) for each in methods] == [(stored, None), (stored, 1)]
    assert "kept no scores" in gems("gems compare old-a old-b --metric auc", status=2)
    assert "keeps no figures" in gems("gems paper old-a", status=2)


def test_a_bad_gene_set_file_is_refused_before_the_search(gems, monkeypatch):
    monkeypatch.setattr("gemsdx.engine.nested.carry_out", lambda *_: pytest.fail("It searched."))
    error = gems("gems run cohort.tsv --target kind --gene-sets cohort.tsv", status=2)
    assert "cohort.tsv holds measurements" in error


def test_a_report_that_fails_does_not_lose_the_run(gems, monkeypatch):
    monkeypatch.setattr("gemsdx.report.document.fill", lambda *_, **__: 1 / 0)
    found = gems("gems run cohort.tsv --target kind --outer 3 --name unreported")
    assert (found["model"]["version"], found["report"]) == (1, None)
    assert "no report.html. ZeroDivisionError" in found["warnings"][0]
