"""Text generation with SmolLM2 in three precisions, beside ONNX Runtime."""
