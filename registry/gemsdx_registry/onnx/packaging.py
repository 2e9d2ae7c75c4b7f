"""The code that travels with an ONNX file, and the folder that MLflow serves. No pickle."""

from __future__ import annotations

import ast
import platform
import shutil
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from gemsdx_registry.runtime.prediction import ONNX

_CODE, _RUNTIME = "pyfunc.py", "runtime.py"
_ENTRY, _OURS = "gemsdx_registry.runtime.rows", ("gemsdx", "gemsdx_registry")
_HEAD = '''"""Applies a gemsdx model with only NumPy and onnxruntime: see `Runtime`.

It is assembled from the modules that gemsdx itself predicts with, and so gives the same rows.
"""

from __future__ import annotations
'''


def standalone_files() -> dict[str, str]:
    """The code that applies a model where gemsdx is not installed, by file name."""
    modules: dict[str, str] = {}
    _gather(_ENTRY, modules)
    return {
        _RUNTIME: "\n\n".join([_HEAD, *modules.values()]),
        "example.py": Path(__file__).with_name("example.py.txt").read_text("utf-8"),
    }


def _gather(name: str, modules: dict[str, str]) -> None:
    """Add a module's source, after those of ours that it imports and without those imports."""
    spec = find_spec(name)
    assert spec is not None
    source = Path(str(spec.origin)).read_text("utf-8")
    dropped: set[int] = set()
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom) and node.module:
            ours = node.module.partition(".")[0] in _OURS
            if ours and node.module not in modules:
                _gather(node.module, modules)
            if ours or node.module == "__future__":
                dropped.update(range(node.lineno, (node.end_lineno or node.lineno) + 1))
    lines = (line for at, line in enumerate(source.splitlines(True), 1) if at not in dropped)
    modules[name] = f"# {name}\n{''.join(lines)}"


def write_model(model: bytes, folder: str | Path) -> None:
    """Write a models-from-code model.

    `mlflow.pyfunc.save_model` would record this machine's paths and bury the ONNX file. There is no
    signature, since checking one of 20,000 columns costs MLflow seconds a request.
    """
    import mlflow

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ONNX).write_bytes(model)
    shutil.copyfile(Path(__file__).with_name(_CODE), folder / _CODE)
    (folder / _RUNTIME).write_text(standalone_files()[_RUNTIME], "utf-8")
    needs = [f"{name}>={version(name)}" for name in ("mlflow", "onnxruntime")] + ["numpy", "pandas"]
    python = platform.python_version()
    files = {
        "requirements.txt": "\n".join(needs),
        "python_env.yaml": f"python: {python}\nbuild_dependencies: [pip]\n"
        "dependencies: [-r requirements.txt]",
        "conda.yaml": "name: gemsdx-model\nchannels: [conda-forge]\n"
        f"dependencies: [python={python}, pip, pip: [{', '.join(needs)}]]",
    }
    for name, text in files.items():
        (folder / name).write_text(text + "\n", "utf-8")
    description = mlflow.models.Model()
    mlflow.pyfunc.add_to_model(
        description,
        loader_module="mlflow.pyfunc.loaders.code_model",
        conda_env="conda.yaml",
        python_env="python_env.yaml",
        model_code_path=_CODE,
        artifacts={"onnx": {"path": ONNX}, "runtime": {"path": _RUNTIME}},
    )
    description.save(folder / "MLmodel")
