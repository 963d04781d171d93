"""Scientific programs in everyday Python and NumPy, written with no compiler in mind."""
