"""Plugins in other packages, really installed by pip: offline, and into a folder of their own."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import gemsdx
from gemsdx.catalog.discovery import KINDS, catalog
from gemsdx_app.cli import invoke
from support import ROOT, cohort

PYPROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "stranger"
version = "1.2"
[project.entry-points.gemsdx]
a-broken-one = "stranger.broken"
bayes = "stranger.bayes"
"""

BAYES = """
import gemsdx
from sklearn.naive_bayes import GaussianNB

def late():
    import a_missing_library

@gemsdx.hookimpl
def register_classifiers():
    bayes = gemsdx.Plugin("bayes", GaussianNB(), {"var_smoothing": [1e-9, 0.1]})
    return [bayes, gemsdx.Plugin("late", late)]
"""


def shell(script, folder, site):
    """Run commands with pip set to install into `site`, from which Python also imports."""
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(site),
        "GEMS_HOME": str(folder / "home"),
        "PIP_TARGET": str(site),
        "PIP_NO_INDEX": "1",
        "PIP_NO_DEPS": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one inverted: 0 turns isolation off
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A stranger's package, and a new package of each kind."""
    folder = tmp_path_factory.mktemp("packages")
    source = folder / "stranger" / "stranger"
    source.mkdir(parents=True)
    (source.parent / "pyproject.toml").write_text(PYPROJECT)
    (source / "__init__.py").touch()
    (source / "bayes.py").write_text(BAYES)
    (source / "broken.py").write_text("import no_such_module")
    for kind in KINDS:
        assert (
            invoke(["plugins", "new", f"My-{kind}", "--kind", kind[:-1], "--into", str(folder)])
            == 0
        )
    shell("python -m pip install ./stranger ./my-*", folder, folder / "site")
    return folder / "site"


@pytest.fixture
def installed(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    catalog.cache_clear()
    yield
    catalog.cache_clear()


@pytest.mark.usefixtures("installed")
def test_a_stock_classifier_from_another_package_joins_a_study():
    result = gemsdx.search(cohort(effect=2.5), gemsdx.Study(classifiers=["bayes"]))
    assert result.plan.size == 2
    assert result.plan.origins["classifiers/bayes"].package == "stranger"
    assert result.metrics["accuracy"] > 0.9


@pytest.mark.usefixtures("installed")
def test_the_list_names_broken_plugins_and_keeps_the_rest(capsys):
    assert invoke(["plugins", "--json"]) == 0
    out, err = capsys.readouterr()
    kinds = json.loads(out)
    assert list(kinds) == ["normalizers", "selectors", "classifiers", "metrics"]
    found = {plugin["name"]: plugin for plugin in kinds["classifiers"]}
    assert (found["bayes"]["package"], found["bayes"]["version"]) == ("stranger", "1.2")
    assert found["bayes"]["grid"] == {"var_smoothing": [1e-9, 0.1]}
    assert found["svm-ovr"]["parameters"]["C"]["schema"]["exclusiveMinimum"] == 0
    assert re.search("stranger.*a-broken-one.*no_such_module", err)
    assert re.search("stranger.*late.*a_missing_library", err)
    assert invoke(["plugins"]) == 0
    assert re.search(r"bayes +stranger 1.2\n.*var_smoothing = 1e-09, 0.1", capsys.readouterr().out)


@pytest.mark.usefixtures("installed")
@pytest.mark.parametrize("arguments", [["stranger"], ["--kind", "metric"]])
def test_checking_a_package_or_everything_fails_if_part_of_it_cannot_load(arguments, capsys):
    assert invoke(["plugins", "check", *arguments]) == 1
    assert "no_such_module" in capsys.readouterr().err


@pytest.mark.usefixtures("installed")
def test_new_packages_of_every_kind_work_together():
    sections = {kind: [f"my-{kind}"] for kind in KINDS[:3]}
    result = gemsdx.search(cohort(effect=2.5), gemsdx.Study(metric="my-metrics", **sections))
    assert result.metrics["accuracy"] > 0.9
    assert result.plan.origins["metrics/my-metrics"].package == "gemsdx-my-metrics"


def test_new_packages_pass_their_own_tests(site):
    assert "4 passed" in shell("python -m pytest my-*/tests", site.parent, site)


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("../up", "selector", "cannot name a plugin"),
        ("a+b", "selector", "cannot name a plugin"),
        ("bw", "selector", "taken by gemsdx"),
        ("registry", "selector", "taken by gemsdx"),
        ("mine", "selector", "already exists"),
        ("fresh", "selecter", "Did you mean 'selector'"),
    ],
)
def test_new_refuses_and_writes_nothing(name, kind, message, tmp_path, capsys):
    (tmp_path / "mine").mkdir()
    assert invoke(["plugins", "new", name, "--kind", kind, "--into", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err
    assert list(tmp_path.rglob("*")) == [tmp_path / "mine"]


def test_the_tutorial_ends_with_a_registered_model_that_uses_the_new_selector(tmp_path):
    page = (ROOT / "docs" / "plugin-tutorial.md").read_text("utf-8")
    for language, code in re.findall(r"```(sh|python|toml)\n(.*?)```", page, re.DOTALL):
        if language == "sh":
            output = shell(code, tmp_path, tmp_path / "site")
        else:
            path = tmp_path / code.partition("\n")[0].removeprefix("# ")
            path.write_text(code, "utf-8")
    assert "median-gap (genes=" in output
    assert len((tmp_path / "calls.csv").read_text().splitlines()) == 31
