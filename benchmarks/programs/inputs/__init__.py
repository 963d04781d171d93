"""Fresh arguments for each program, small for tests or large for timing."""
