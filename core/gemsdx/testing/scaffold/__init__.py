"""Writing a new plugin package that installs, passes its test and is ready to edit."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path
from string import Template

from gemsdx.catalog.discovery import catalog
from gemsdx.errors import GemsError
from gemsdx.testing.check import kind_named

# A study reads `+` as a chain and `.` as a link's parameter, and the name must suit a module too.
_NAME = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*")
_LONGEST = 60
_OUR_MODULES = ("gemsdx_app", "gemsdx_plugins", "gemsdx_registry")


def write_package(name: str, kind: str, parent: Path) -> list[Path]:
    """Create the folder `parent`/`name` and give its files, the plugin's module first."""
    kind, name = kind_named(kind), name.strip().lower()
    if len(name) > _LONGEST or not _NAME.fullmatch(name):
        raise GemsError(
            f"'{name}' cannot name a plugin. Use up to {_LONGEST} letters, digits and single "
            "hyphens, beginning with a letter, as in 'my-ranker'."
        )
    words = re.split("[-_]", name.removeprefix("gemsdx-"))
    module, owner = "_".join(["gemsdx", *words]), catalog().origins.get((kind, name))
    if owner or module in _OUR_MODULES:
        package = owner.package if owner else "gemsdx"
        raise GemsError(f"The name '{name}' is taken by {package}. Choose another.")
    folder = parent / name
    if folder.exists():
        raise GemsError(f"{folder} already exists. Choose another name, or move it away.")
    fields = {
        "name": name,
        "kind": kind[:-1],
        "kinds": kind,
        "module": module,
        "package": module.replace("_", "-"),
        "Class": f"{''.join(map(str.capitalize, words))}{kind[:-1].capitalize()}".lstrip(
            "0123456789"
        ),
        "entry": f'metric = "{name}"' if kind == "metrics" else f'[[{kind}]]\nname = "{name}"',
    }
    files = {
        f"{module}.py": kind[:-1],
        f"tests/test_{module}.py": "test",
        "pyproject.toml": "pyproject",
        "README.md": "readme",
    }
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as scratch:
        draft = Path(scratch) / name
        (draft / "tests").mkdir(parents=True)
        for file, template in files.items():
            text = Path(__file__).with_name(f"{template}.txt").read_text("utf-8")
            (draft / file).write_text(Template(text).substitute(fields), "utf-8")
        draft.rename(folder)
    return [folder / file for file in files]
