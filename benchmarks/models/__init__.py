"""Pretrained models, beside eager PyTorch, Inductor and ONNX Runtime."""
