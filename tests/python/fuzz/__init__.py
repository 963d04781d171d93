"""Random programs against NumPy, under random settings. `make fuzz` runs it."""
