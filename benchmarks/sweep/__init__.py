"""The patterns that people write, crossed with shapes and dtypes."""
