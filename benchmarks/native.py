"""Compiles and loads the C files that the benchmarks use as peers and yardsticks."""

import ctypes
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path


def library(source: Path, flags: Sequence[str]) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "library.so")
        compiler = os.environ.get("CC", "cc")
        subprocess.run(
            [compiler, *flags, "-shared", "-fPIC", source, "-o", path, "-lm"], check=True
        )
        return ctypes.CDLL(str(path))
