"""MLflow logging, ONNX export, model versions and prediction."""
