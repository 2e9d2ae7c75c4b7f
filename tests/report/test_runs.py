"""The report, the card and the panel as `gems run` stores them."""

import html
import json
import re
import shlex
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pytest

import gemsdx
from gemsdx_app import cli
from gemsdx_registry import runs, versions
from gemsdx_registry.tracking import record
from support import cohort


@pytest.fixture
def gems(tmp_path, monkeypatch, capsys):
    """Run a command beside cohort.tsv. Gives its JSON, or its error message."""
    data = cohort()
    table = pd.DataFrame(data.X, index=data.samples, columns=data.genes).assign(kind=data.y)
    table.to_csv(tmp_path / "cohort.tsv", sep="\t", index_label="sample")
    monkeypatch.chdir(tmp_path)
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


def test_a_bad_gene_set_file_is_refused_before_the_search(gems, monkeypatch):
    monkeypatch.setattr("gemsdx.engine.nested.carry_out", lambda *_: pytest.fail("It searched."))
    error = gems("gems run cohort.tsv --target kind --gene-sets cohort.tsv", status=2)
    assert "cohort.tsv holds measurements" in error


def test_a_report_that_fails_does_not_lose_the_run(gems, monkeypatch):
    monkeypatch.setattr("gemsdx.report.document.fill", lambda *_, **__: 1 / 0)
    found = gems("gems run cohort.tsv --target kind --outer 3 --name unreported")
    assert (found["model"]["version"], found["report"]) == (1, None)
    assert "no report.html. ZeroDivisionError" in found["warnings"][0]
