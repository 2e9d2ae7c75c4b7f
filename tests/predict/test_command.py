import gzip
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import gemsdx
from gemsdx_app.cli import invoke
from gemsdx_registry import versions
from gemsdx_registry.runtime import output
from support import cohort, shared


def save(data, path):
    table = pd.DataFrame(data.X, index=data.samples, columns=data.genes)
    table.assign(diagnosis=data.y).to_csv(path, index_label="sample")
    return str(path)


@pytest.fixture(scope="module")
def new(split, tmp_path_factory):
    gemsdx.run(split[0], name="predict-toy", threads=1)
    return save(split[1], tmp_path_factory.mktemp("predict") / "new.csv")


def rows_of(capsys, *arguments):
    capsys.readouterr()
    assert invoke(["predict", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_every_output_holds_the_same_rows(new, tmp_path, capsys):
    readers = {
        "csv": pd.read_csv,
        "TSV": lambda path: pd.read_csv(path, sep="\t"),
        "json": pd.read_json,
    }
    wanted = gemsdx.load_model("predict-toy").predict(new)
    for kind, reader in readers.items():
        rows = rows_of(capsys, "predict-toy", new, "-o", tmp_path / f"rows.{kind}")
        for found in (reader(tmp_path / f"rows.{kind}"), pd.DataFrame(rows)):
            columns = ["sample", "prediction", "p_type1", "model", "version"]
            pd.testing.assert_frame_equal(found[columns], wanted[columns])
    assert not versions.validations(versions.resolve("predict-toy"))


def test_known_diagnoses_are_logged_against_the_version(new, tmp_path, capsys):
    rows = rows_of(capsys, "predict-toy/1", new, "--target", "diagnosis", "--report", tmp_path)
    (run,) = versions.validations(versions.resolve("predict-toy/1"))
    assert run.metrics["accuracy"] == np.mean([row["prediction"] == row["truth"] for row in rows])
    assert len(list(tmp_path.glob("*.html"))) == len(rows)


def test_diagnoses_taken_from_the_ids_are_validated(new, split, tmp_path, capsys):
    data = split[1].replace(samples=[f"{y}-{i}" for i, y in enumerate(split[1].y)])
    path = save(data, tmp_path / "named.csv")
    rows = rows_of(capsys, "predict-toy", path, "--class-pattern", "^[^-]+")
    assert [row["truth"] for row in rows] == data.y.tolist()


@pytest.mark.parametrize(
    ("target", "message"),
    [("rows.pdf", "End it in"), ("no/rows.csv", "no folder"), ("new.csv", "is an input")],
)
def test_an_output_that_cannot_be_written_is_refused(new, target, message, capsys):
    assert invoke(["predict", "predict-toy", new, "-o", new.replace("new.csv", target)]) == 2
    assert message in capsys.readouterr().err


def test_a_table_from_another_lab_gets_the_command_that_adapts(new, split, tmp_path, capsys):
    shifts = np.random.default_rng(0).normal(0, 4, 60)
    path = save(split[1].replace(X=split[1].X + shifts), tmp_path / "their lab.csv")
    capsys.readouterr()
    assert invoke(["predict", "predict-toy", path, "-o", str(tmp_path / "rows.csv")]) == 0
    said = capsys.readouterr().out
    assert f"gems adapt predict-toy/1 '{path}'" in said
    assert said.count("unlike those of training") == 1
    lines = (tmp_path / "rows.csv").read_text().splitlines()
    assert all(line.split(",")[1] == "Not called: unfamiliar" for line in lines[1:])


def test_the_formula_is_printed_and_written(new, tmp_path, capsys):
    assert invoke(["models", "formula", "predict-toy"]) == 0
    assert "and 10 more" in capsys.readouterr().out
    assert invoke(["models", "formula", "predict-toy", "-o", str(tmp_path / "f.json")]) == 0
    assert len(json.loads((tmp_path / "f.json").read_text())["weights"]["type0"]) == 60


def test_an_exported_folder_predicts_alike_unless_it_is_damaged(new, tmp_path, capsys):
    folder = tmp_path / "out"
    assert invoke(["models", "export", "predict-toy", str(folder)]) == 0
    assert rows_of(capsys, folder, new) == rows_of(capsys, "predict-toy", new)
    assert invoke(["predict", str(folder), new, "--target", "diagnosis"]) == 0
    assert "not checked" in capsys.readouterr().out
    (folder / "model.onnx").write_bytes((folder / "model.onnx").read_bytes() + b" ")
    assert invoke(["predict", str(folder), new]) == 2
    assert "damaged" in capsys.readouterr().err


def test_predicting_imports_no_plugin_numba_or_scikit_learn(new, tmp_path):
    assert invoke(["models", "export", "predict-toy", str(tmp_path / "out")]) == 0
    script = (
        "import sys; from gemsdx_app.cli import invoke\n"
        f"assert invoke(['predict', {str(tmp_path / 'out')!r}, {new!r}]) == 0\n"
        "assert 'mlflow' not in sys.modules\n"
        f"assert invoke(['predict', 'predict-toy', {new!r}]) == 0\n"
        "assert not {'gemsdx_plugins', 'numba', 'sklearn', 'ndonnx'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


def test_a_site_is_read_with_its_own_names(tmp_path, capsys):
    data = cohort(n=60, genes=30, classes=2, effect=3)
    away = data.take(range(40, 60))
    away = away.replace(X=away.X * 3 + 5, y=np.where(away.y == "type0", "healthy", "TYPE1"))
    home, site = save(data.take(range(40)), tmp_path / "a.csv"), save(away, tmp_path / "b.csv")
    arguments = ["--site", site, "--site-merge-classes", "type0=healthy", "--name", "predict-site"]
    assert invoke(["run", home, *arguments, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert len(found["predictions"]) == 20
    assert found["metrics"]["accuracy"] > 0.9


def test_khans_test_samples_are_diagnosed_in_any_gene_order(tmp_path, capsys):
    with gzip.open(shared("cohorts/khan.tsv.gz"), "rt") as file:
        header, *lines = np.array([line.rstrip("\n").split("\t") for line in file])
    order = [0, 1, 2, *np.random.default_rng(0).permutation(np.arange(3, len(header)))]
    for part, columns in (("train", slice(None)), ("test", order)):
        kept = [header, *(line for line in lines if line[2] == part)]
        (tmp_path / f"{part}.tsv").write_text("\n".join("\t".join(x[columns]) for x in kept))
    gemsdx.run(gemsdx.read(tmp_path / "train.tsv", "class"), name="predict-srbct", threads=1)
    truth = {line[0]: line[1] for line in lines}
    rows = rows_of(capsys, "predict-srbct", tmp_path / "test.tsv")
    assert sum(row["prediction"] == truth[row["sample"]] for row in rows) >= 19


def test_the_training_sample_among_golubs_test_samples_is_named(capsys):
    train, test = (shared(f"formats/all_aml_{part}") for part in ("train.gct", "test.res"))
    data = gemsdx.read(train, labels=train.with_suffix(".cls"))
    gemsdx.run(data, name="predict-golub", threads=1)
    rows = rows_of(capsys, "predict-golub", test, "--labels", test.with_suffix(".cls"))
    assert [row["trained_on"] for row in rows] == [True] + [False] * 34


def test_output_keeps_a_files_permissions_and_a_link_to_it(tmp_path):
    (private := tmp_path / "private.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(private)
    output.replace(link, b"new")
    assert link.is_symlink()
    assert (private.read_bytes(), private.stat().st_mode & 0o777) == (b"new", 0o600)
