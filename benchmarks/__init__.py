"""Times cinn beside NumPy, PyTorch, Inductor, XLA and ONNX Runtime. Run `python -m benchmarks`."""
