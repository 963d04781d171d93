"""What the front ends for ONNX, PyTorch and Paddle share: layers of networks, over the tracer.

These functions never write to an array.
"""
