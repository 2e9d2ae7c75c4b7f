"""The docs' examples run as written, and none opens a connection beyond loopback."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, unavailable

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)

# Loaded by every Python that an example starts. It refuses the connection, and leaves a record.
GUARD = """
import os, sys

def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in os.environ["ALLOWED_HOSTS"].split():
        with open(os.environ["CONNECTIONS"], "a") as record:
            print(host, file=record)
        raise PermissionError(host)

sys.addaudithook(guard)
"""


def examples(page):
    """Shell blocks one by one, and the Python blocks as one script, since they share names."""
    # The README's install commands are what started these tests.
    blocks = [b for b in FENCE.findall(page.read_text("utf-8")) if "python3 -m venv" not in b[1]]
    script = "\n".join(code for language, code in blocks if language == "python")
    shell = [
        ["bash", "-euo", "pipefail", "-c", code] for language, code in blocks if language == "sh"
    ]
    return shell + [[sys.executable, "-c", script]] * bool(script)


def run(command, folder, allowed="127.0.0.1 ::1 localhost"):
    (folder / "site").mkdir(exist_ok=True)
    (folder / "site" / "sitecustomize.py").write_text(GUARD)
    (folder / "work").mkdir(exist_ok=True)
    # Without the variables that this process's import of gemsdx set, as in a user's shell.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("MLFLOW_", "ORT_"))} | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(folder / "site"),
        "GEMS_HOME": str(folder / "home"),
        "CONNECTIONS": str(folder / "connections"),
        "ALLOWED_HOSTS": allowed,
    }
    # MLflow keeps quiet by itself where it sees these, which would hide a fault of ours.
    for name in ("CI", "PYTEST_CURRENT_TEST"):
        environment.pop(name, None)
    return subprocess.run(
        command, cwd=folder / "work", env=environment, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    if not shutil.which("bash"):
        unavailable("the examples need bash")
    folder = tmp_path_factory.mktemp("demo")
    done = run(["bash", "-c", "gems demo"], folder)
    assert done.returncode == 0, done.stderr
    return folder


# The tutorial installs a package, and has a test of its own.
@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(p) and p.stem != "plugin-tutorial"], ids=lambda p: p.name
)
def test_examples_run_and_stay_on_this_machine(page, demo, tmp_path):
    folder = shutil.copytree(demo, tmp_path / "copy")
    for command in examples(page):
        done = run(command, folder)
        assert done.returncode == 0, f"{command[-1]}\n{done.stdout}\n{done.stderr}"
    assert not (folder / "connections").exists(), (folder / "connections").read_text()


def test_the_guard_notices_a_connection(tmp_path):
    script = "import socket; socket.getaddrinfo('127.0.0.1', 80)"
    assert run([sys.executable, "-c", script], tmp_path, allowed="").returncode
    assert (tmp_path / "connections").read_text() == "127.0.0.1\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere_and_tables_are_filled(page):
    text = page.read_text("utf-8")
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", FENCE.sub("", text))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert re.findall(r"<!-- ([\w-]+) -->\s*<!-- /", text) == []


def test_the_command_reference_has_every_command_and_flag():
    sections = (ROOT / "docs" / "commands.md").read_text("utf-8").split("\n## ")
    written = dict(section.split("\n", 1) for section in sections[1:])
    for words, command in runpy.run_path(str(ROOT / "docs" / "make_commands.py"))["commands"]():
        section = written.pop(" ".join(["gems", *words]))
        flags = [flag for p in command.params for flag in p.opts if flag.startswith("--")]
        assert [flag for flag in flags if flag not in section] == []
    assert written == {}
