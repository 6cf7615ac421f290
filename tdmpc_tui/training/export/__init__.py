"""A trained policy as one ONNX file, from the task's own observations to its own actions."""
