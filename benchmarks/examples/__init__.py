"""The programs of examples/, beside NumPy and jax.jit."""
