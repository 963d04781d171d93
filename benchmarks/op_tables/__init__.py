"""Times each op of the ONNX and PyTorch tables beside its source."""
