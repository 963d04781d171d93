"""PyTorch's own samples of operators and modules, through the back end and beside eager mode."""
