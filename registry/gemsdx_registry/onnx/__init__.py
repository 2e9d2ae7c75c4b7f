"""Turning a fitted model into an ONNX file and an MLflow model."""
