"""What the tests share: sample arrays, a NumPy model of the builder, and comparisons."""
