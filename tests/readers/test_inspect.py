import json

import pytest
import typer
from typer.testing import CliRunner

import gemsdx
from gemsdx.readers.describe import summary
from gemsdx_app.commands.inspect import command

TABLE = "sample|kind|arm|age|G1|G1|G2\n" + "".join(
    f"s{i}|{'abc'[i % 3]}|{'xy'[i % 2]}|{40 + i}|{i}.5|2|{i or ''}\n" for i in range(6)
)


@pytest.fixture
def inspect():
    app = typer.Typer()
    app.command()(command)
    return lambda *args: CliRunner().invoke(app, [*map(str, args)], catch_exceptions=False).stdout


def test_inspect_names_the_flags_that_settle_doubts(inspect, write):
    shown = inspect(write(TABLE.replace("s0", "\x1b[31ms0")))
    for part in ("TSV, samples in rows", "--target: 'kind', 'arm'", "--keep age", "Merged"):
        assert part in shown
    assert "\x1b" not in shown


def test_inspect_as_json(inspect, write):
    flags = ["--target", "kind", "--exclude", "age", "--merge-classes", "ab=a,b", "--batch", "arm"]
    shown = json.loads(inspect(write(TABLE), *flags, "--json"))
    assert (shown["classes"], shown["batches"]) == ({"ab": 4, "c": 2}, {"x": 3, "y": 3})
    assert (shown["genes"], shown["missing"], shown["blockers"]) == (2, 1, [])
    again = gemsdx.read(shown["path"], **shown["options"])
    assert summary(again)[1] == "Classes in 'kind': ab (4), c (2)"
