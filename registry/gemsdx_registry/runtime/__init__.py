"""Applying a model from its ONNX file alone. Nothing here knows of MLflow.

`rows`, and all that it imports, need only NumPy and onnxruntime: exports carry a copy of them.
"""
