"""The folder that MLflow loads and serves: code and an ONNX file, and no pickle."""

from __future__ import annotations

import platform
import shutil
from importlib.metadata import version
from pathlib import Path

from gemsdx_registry import runtime
from gemsdx_registry.tracking.record import ONNX

_CODE, _RUNTIME = "pyfunc.py", "runtime.py"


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
    shutil.copyfile(runtime.__file__, folder / _RUNTIME)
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
