"""Times ordinary NumPy programs under cinn.jit, beside plain NumPy and Numba."""
