import json
import shlex
from contextlib import nullcontext

import numba
import pytest

import gemsdx
from gemsdx import simulate
from gemsdx.errors import GemsError
from gemsdx_app import stages
from gemsdx_app.cli import invoke
from gemsdx_app.study_options import SETTINGS, command_line


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GEMS_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("gemsdx_registry.tracking.uploader.waiting", nullcontext)
    labs = simulate.labs(simulate.cohort(48, 30, 2, effect=3), ["log", "log"], lacking=0)
    for name, lab in zip(["a.tsv", "b c.tsv"], labs, strict=True):
        (tmp_path / name).write_bytes(simulate.to_tsv(lab))


@pytest.fixture
def until_storing(capsys, monkeypatch):
    """What a run has printed by the time that it starts to store."""

    def stop(result, request):
        raise GemsError(f"Not storing: {request.note}")

    def run(*words):
        assert invoke(["run", *words, "--note", "a trial"]) == 2
        out, err = capsys.readouterr()
        assert err.endswith("Not storing: a trial\n")
        return out

    monkeypatch.setattr("gemsdx_registry.backend.store", stop)
    return run


def planned(capsys, line):
    assert invoke([*shlex.split(line), "--dry-run", "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_every_setting_of_a_study_is_a_flag(capsys, tmp_path):
    fields = {*gemsdx.Study.model_fields, *type(gemsdx.Study().design).model_fields}
    assert fields - set(SETTINGS) == {"design", "preset"}
    (tmp_path / "genes.txt").write_text("G01\nG02\nG03\nG04\nG05\nG06\n")
    flags = "--outer 3 --seed 0 --coverage 0.8 --panel 4 --genes genes.txt --include G01,G02"
    study = planned(capsys, f"run a.tsv {flags} --classifiers ridge --classifiers centroid")[
        "study"
    ]
    assert (study["design"]["outer"], study["design"]["inner"], study["coverage"]) == (3, 2, 0.8)
    assert (study["panel"], study["include"], len(study["genes"])) == (4, ["G01", "G02"], 6)
    assert [each["name"] for each in study["classifiers"]] == ["ridge", "centroid"]


@pytest.mark.parametrize("flag", ["--seed=-1", "--outer=many", "--panel=0", "--site-labels=a.tsv"])
def test_a_bad_setting_is_named_by_its_flag(capsys, flag):
    assert invoke(["run", "a.tsv", flag]) == 2
    assert flag.partition("=")[0].removesuffix("-labels") in capsys.readouterr().err


def test_the_recorded_command_plans_the_same_run(capsys):
    given = {"pool": True, "exclude": ["G01", "G02"], "seed": "4"}
    data = gemsdx.read(["a.tsv", "b c.tsv"], pool=True, exclude=given["exclude"])
    again = planned(capsys, command_line(data, given).removeprefix("gems "))
    assert (again["data"]["samples"], again["data"]["genes"], again["study"]["seed"]) == (48, 28, 4)


def test_the_estimate_and_each_cohorts_are_printed_before_anything_is_stored(until_storing):
    out = until_storing("a.tsv", "b c.tsv")
    assert "leave-one-cohort-out" in out
    assert out.index("Expect") < out.index("Each cohort") < out.index("Chosen configuration")
    assert "  b c          24" in out
    assert "holds its training samples" not in out


def test_a_model_that_holds_its_training_samples_says_so(until_storing):
    assert "holds its training samples" in until_storing("a.tsv", "--classifiers", "knn")


def test_compiling_is_told_only_when_it_happens():
    told, loop = [], numba.njit(lambda x: x + 1)
    with stages.telling_of_compiling("Searching", told.append):
        loop(1), loop(2)
    assert told == [stages.COMPILING, "Searching"]
