"""Applying a model from its ONNX file alone. Nothing here knows of MLflow.

`rows`, and all that it imports, need only NumPy and onnxruntime: exports carry a copy of them.
"""

from gemsdx_registry.runtime.graph import Row as Row
from gemsdx_registry.runtime.graph import open_session as open_session

from gemsdx.data.names import match_genes as match_names  # noqa: F401  # isort: skip


def describe_matches(matches: dict[str, str], genes: list[str]) -> list[str]:
    return []
