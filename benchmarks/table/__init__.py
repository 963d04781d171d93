"""Times each function of the tracer's table beside NumPy."""
