"""The values and gradients of ten losses, beside JAX and PyTorch."""
