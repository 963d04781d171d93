"""Whole training steps under torch.compile, beside eager PyTorch and Inductor."""
