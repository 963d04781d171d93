"""Quantised and optimised ONNX files, beside ONNX Runtime and OpenVINO."""
