"""Text to speech and a recurrent layer, beside ONNX Runtime."""
