"""Every public name and hook is documented, with an example that runs."""

import doctest
import inspect

import pytest

import gemsdx
from gemsdx.contracts.hooks import Hooks
from support import ROOT

OBJECTS = {name: getattr(gemsdx, name) for name in gemsdx.__all__} | vars(Hooks).copy()
# Type aliases and constants have no docstring of their own.
DOCUMENTED = [
    name
    for name, value in OBJECTS.items()
    if (inspect.isfunction(value) or inspect.isclass(value)) and value.__module__.startswith("gems")
]


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(OBJECTS[name]), {}, name, None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert tried > 0
    assert failed == 0


def test_the_reference_has_every_name():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    public = set(DOCUMENTED) & set(gemsdx.__all__)
    assert [name for name in public if f"::: gemsdx.{name}\n" not in page] == []
