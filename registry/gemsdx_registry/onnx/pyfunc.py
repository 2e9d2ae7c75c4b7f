"""The MLflow model, as code: copied beside `runtime.py` and the ONNX file, it needs no gemsdx."""

import hashlib
import importlib.util
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext


class Diagnoser(PythonModel):
    """Takes a DataFrame with a column for each gene, in any order."""

    def load_context(self, context: PythonModelContext) -> None:
        # Loaded by path, so that each model in a process keeps the runtime that it was saved with.
        spec = importlib.util.spec_from_file_location("runtime", context.artifacts["runtime"])
        assert spec is not None
        assert spec.loader is not None
        runtime = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(runtime)
        content = Path(context.artifacts["onnx"]).read_bytes()
        # The file is written before it has a version number, so its checksum stands for one.
        checksum = f"sha256:{hashlib.sha256(content).hexdigest()[:12]}"
        self._model = runtime.Runtime(content, version=checksum)

    def predict(
        self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> Any:
        return self._model.predict_frame(pd.DataFrame(model_input))


set_model(Diagnoser())
