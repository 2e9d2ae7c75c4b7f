"""Compiled loops where numba's own cache folders cannot be written."""

import os
import runpy
import tempfile

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "getuid"), reason="needs POSIX permissions")


@pytest.fixture
def compile_loop(tmp_path, monkeypatch):
    """A file stands where each folder should be, which stops even the root user."""
    (tmp_path / "__pycache__").touch()
    (tmp_path / "loop.py").write_text("import gemsdx\n@gemsdx.jit\ndef twice(x): return 2 * x\n")
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "__pycache__"))
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return lambda: runpy.run_path(str(tmp_path / "loop.py"))["twice"]


def test_the_temporary_folder_serves(compile_loop, tmp_path):
    assert compile_loop()(2.0) == 4
    assert list(tmp_path.glob("gemsdx-numba-*/*/*.nbc"))


def test_a_folder_that_others_may_write_to_is_not_used(compile_loop, tmp_path):
    folder = tmp_path / f"gemsdx-numba-{os.getuid()}"
    folder.mkdir()
    folder.chmod(0o777)
    assert compile_loop()(2.0) == 4
    assert not list(folder.iterdir())
