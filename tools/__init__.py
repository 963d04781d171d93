"""Scripts that write files of the project, and what they share with its tests."""
