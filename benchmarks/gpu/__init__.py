"""Times cinn beside PyTorch, Inductor and XLA on a GPU. Run `python -m benchmarks.gpu`."""
