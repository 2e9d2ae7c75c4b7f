import json
import shutil

import pytest

import gemsdx
from gemsdx import simulate
from gemsdx_app import cli

STUDY = """
normalizers = "zscore"
selectors = [{name = "bw", genes = [5, 20]}]
classifiers = [{name = "svm-ovr", kernel = "linear", C = [0.01, 1]}, {name = "knn", k = 3}]
design = {outer = 3}
"""


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """train.tsv, new.tsv and study.toml."""
    import pandas as pd

    folder = tmp_path_factory.mktemp("files")
    data = simulate.cohort(70, 60, markers=6, seed=1)
    table = pd.DataFrame(data.X.round(3), index=data.samples, columns=data.genes)
    table.insert(0, "class", data.y)
    table[:40].to_csv(folder / "train.tsv", sep="\t", index_label="sample")
    table[40:].to_csv(folder / "new.tsv", sep="\t", index_label="sample")
    (folder / "study.toml").write_text(STUDY)
    return folder


@pytest.fixture(scope="session")
def built(files, tmp_path_factory):
    """A workspace with versions 1 and 2 of `lung`, and their results."""
    folder = tmp_path_factory.mktemp("built") / "home"
    data, study = gemsdx.read(files / "train.tsv", "class"), gemsdx.Study.from_toml(STUDY)
    weak = study.replace(selectors=[{"name": "bw", "genes": 1}])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GEMS_HOME", str(folder))
        return folder, [gemsdx.run(data, each, name="lung") for each in (study, weak)]


@pytest.fixture
def home(built, tmp_path, monkeypatch):
    """The test's own copy of that workspace, under a name that URLs must escape."""
    folder = shutil.copytree(built[0], tmp_path / "my wörk 100%25 #1?")
    monkeypatch.setenv("GEMS_HOME", str(folder))
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def gems(capsys):
    """Run a command in this process. Gives its JSON, its text, or its error message."""

    def call(*arguments, status=0):
        capsys.readouterr()
        found = cli.invoke([str(each) for each in arguments])
        out, err = capsys.readouterr()
        assert found == status, err
        if status:
            assert "Traceback" not in err
            return err
        return json.loads(out, parse_constant=pytest.fail) if "--json" in arguments else out

    return call


@pytest.fixture
def alone(monkeypatch):
    """Let `gems run` upload by itself, sparing a second import of MLflow."""
    from contextlib import nullcontext

    monkeypatch.setattr("gemsdx_registry.tracking.uploader.waiting", nullcontext)
