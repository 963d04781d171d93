"""Random programs, whose gradients in float64 must be those of PyTorch."""
