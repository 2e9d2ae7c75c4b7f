import gzip
import shlex
import subprocess
import sys

import pytest

import gemsdx
from gemsdx.catalog.discovery import catalog
from gemsdx_registry import runs
from support import shared

pytestmark = pytest.mark.usefixtures("alone")


def test_run_prints_the_searchs_own_result_and_a_command_that_repeats_it(home, files, gems):
    study = files / "study.toml"
    found = gems(
        "run", files / "train.tsv", "--study", study, "--name", "lung", "--seed", 5, "--json"
    )
    result = gemsdx.search(
        gemsdx.read(files / "train.tsv"), gemsdx.Study.load(study).replace(seed=5)
    )
    assert found["model"] == {"name": "lung", "version": 3}
    assert (found["metrics"], found["best"]) == (result.metrics, result.best)
    assert found["predictions"] == result.predictions.to_dict("records")
    again = gems(*shlex.split(runs.get(found["run_id"]).summary["command"])[1:], "--json")
    assert (again["predictions"], again["model"]["version"]) == (found["predictions"], 4)


def test_run_speaks_plainly(built, home, files, gems):
    result = built[1][0]
    text = gems("run", files / "train.tsv", "--study", files / "study.toml")
    for part in ("40 samples by 60 genes", f"build: {result.plan.models} ", "train, version 1"):
        assert part in text
    assert result.assessment.sentences[0] in text
    (line,) = (line for line in text.splitlines() if line.startswith("  knn "))
    assert line.split()[1] == f"{result.by_classifier['knn'].metrics['accuracy']:.3f}"


def test_a_dry_run_counts_and_stores_nothing(files, gems, tmp_path, monkeypatch):
    monkeypatch.setenv("GEMS_HOME", str(tmp_path / "none"))
    run = ["run", files / "train.tsv", "--study", files / "study.toml", "--dry-run"]
    assert gems(*run, "--outer", 5, "--json")["models"] == 6 * (10 + 5) + 1
    assert "Models to build: 19 " in gems(*run, "--task", "build")
    assert not (tmp_path / "none").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--outer many", "--outer must be"),
        ("--task all", "'build', 'estimate' or 'both'"),
        ("--metric acuracy", "Did you mean 'accuracy'"),
        ("--study nothing.toml", "no study file or preset"),
        ("--name a/b", "cannot name a model"),
        ("--target Klass", "class"),
    ],
)
def test_bad_flags_exit_with_2(files, gems, flags, message):
    assert message in gems("run", files / "train.tsv", *flags.split(), "--json", status=2)


def test_a_path_that_cannot_be_written_exits_with_2(home, files, gems):
    assert "new.tsv" in gems("models", "export", "lung", files / "new.tsv" / "out", status=2)


def test_a_plugin_that_failed_to_load_is_named(files, capsys, monkeypatch):
    from gemsdx_app.cli import invoke

    monkeypatch.setattr(catalog(), "failures", ["acme: ImportError"])
    assert invoke(["run", str(files / "train.tsv"), "--dry-run"]) == 0
    assert "acme: ImportError" in capsys.readouterr().err


def test_the_demo_never_overwrites_other_files(home, gems, tmp_path):
    assert "demo, version 1" in gems("demo")
    rows = gems("predict", "demo", "demo_new.tsv", "--target", "class", "--json")
    assert sum(row["prediction"] == row["truth"] for row in rows) >= 24
    (tmp_path / "demo_new.tsv").write_text("mine")
    assert str(home / "demo" / "demo_new.tsv") in gems("demo")
    assert (tmp_path / "demo_new.tsv").read_text() == "mine"


def test_khans_test_samples_are_diagnosed_in_any_gene_order(home, gems):
    with gzip.open(shared("cohorts/khan.tsv.gz"), "rt") as file:
        header, *body = (line.rstrip("\n").split("\t") for line in file)
    for part, order in (("train", 1), ("test", -1)):
        lines = [header, *(row for row in body if row[2] == part)]
        with open(f"{part}.tsv", "w") as file:
            file.writelines("\t".join(row[:2] + row[3:][::order]) + "\n" for row in lines)
    gems("run", "train.tsv", "--target", "class", "--name", "srbct")
    truth = {row[0]: row[1] for row in body}
    rows = gems("predict", "srbct", "test.tsv", "--json")
    assert sum(row["prediction"] == truth[row["sample"]] for row in rows) >= 19


def test_help_imports_no_heavy_library():
    code = "import sys; from gemsdx_app.cli import invoke; invoke(['--help']); print(*sys.modules)"
    words = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert {"demo", "run", "models", "serve"} <= words
    assert not words & {"numpy", "mlflow", "pandas", "fastapi", "sklearn"}
