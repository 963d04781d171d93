"""Functions from NumPy functions to others, which `cinn.jit` traces with the rest."""
