"""The lines of NumPy code in ../numpy_cases, and the arguments that their letters stand for.

A line is a case, in which "; " parts statements.
"""

import re
from pathlib import Path

import numpy as np


def arguments(rng, rows=4, columns=5):
    def floats(*shape):
        return rng.standard_normal(shape).astype("float32")

    holes = floats(rows, columns)
    holes[rng.random(holes.shape) < 0.3] = np.nan
    holes[:1] = np.nan
    return {
        "x": floats(rows, columns),
        "y": floats(rows, columns),
        "d": rng.standard_normal((rows, columns)),
        "h": floats(rows, columns).astype("float16"),
        "n": holes,
        "i": rng.integers(-9, 10, (rows, columns), "int32"),
        "u": rng.integers(0, 256, (rows, columns), "uint8"),
        "m": rng.random((rows, columns)) < 0.5,
        "t": floats(3, rows, columns),
        "v": floats(columns),
        "c": floats(rows),
        "q": rng.standard_normal((2, 3, 3)) + 2 * np.eye(3),
        "k": rng.integers(-rows, max(rows, 1), 6),
        "j": rng.integers(0, max(columns, 1), (rows, 2), "int32"),
        "e": floats(0, columns),
        "z": floats(),
        "s": np.float32(1.5),
        "p": np.int64(rows // 2),
        "f": 0.3,
    }


# Which axes of those have `rows` and `columns` elements.
MATRIX = {0: "rows", 1: "columns"}
AXES = {
    **dict.fromkeys("xydhnium", MATRIX),
    "t": {1: "rows", 2: "columns"},
    "v": {0: "columns"},
    "c": {0: "rows"},
    "j": {0: "rows"},
    "e": {1: "columns"},
}


def parameters(source):
    used = set(re.findall(r"(?<![\w.'])([a-z])(?![\w'])", source))
    return [name for name in "xydhniumtvcqkjezspf" if name in used]


def cases(name):
    lines = (Path(__file__).parents[1] / "numpy_cases" / f"{name}.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]
