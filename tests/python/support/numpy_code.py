"""Runs NumPy code with and without cinn.jit, and compares all that a caller can see."""

import copy
import linecache
import warnings
import zlib

import numpy as np
import scipy.special

import cinn
from support import programs
from support.compare import assert_same, assert_within
from support.dtypes import epsilon, is_float

NAMES = {"np": np, "special": scipy.special, "window": np.lib.stride_tricks.sliding_window_view}


def function_of(source, parameters):
    """The function whose body is `source`. It returns the last of its statements."""
    *statements, result = source.replace("; ", "\n").split("\n")
    body = "".join(f"\n    {line}" for line in [*statements, f"return {result}"])
    scope = dict(NAMES)
    text = f"def function({', '.join(parameters)}):{body}\n"
    name = f"<case {zlib.crc32(text.encode())}>"
    if len(text) % 4:  # A quarter of the functions have no source to rewrite.
        linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    exec(compile(text, name, "exec"), scope)
    return scope["function"]


def assert_nearly(got, want):
    """For math functions and sums, in which NumPy has rounding errors of its own."""
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if not is_float(got.dtype):
        return assert_same(got, want)
    size = np.nan_to_num(np.abs(want.astype("float64")), posinf=0).max(initial=1)
    return assert_within(got, want, (4 if got.itemsize == 2 else 64) * epsilon(got.dtype) * size)


def assert_trees(got, want, compare):
    if isinstance(want, tuple | list):
        assert isinstance(got, tuple) == isinstance(want, tuple)
        for pair in zip(got, want, strict=True):
            assert_trees(*pair, compare)
    elif programs.target == "cuda" and isinstance(got, cinn.framework.Tensor):
        compare(got.numpy(), np.asarray(want))
    elif isinstance(want, np.ndarray | np.generic | float):
        assert type(got) is type(want) or np.dtype(type(got)) == np.dtype(type(want)) != object
        compare(np.asarray(got), np.asarray(want))
    else:
        assert (type(got), got) == (type(want), want)


def plainly(function, *arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return function(*arguments)


def check(function, *arguments, compare=assert_same, jitted=None):
    """The results agree, and so do the arguments after the call."""
    ours, numpys = copy.deepcopy(arguments), copy.deepcopy(arguments)
    want = plainly(function, *numpys)
    got = (jitted or cinn.jit(function, target=programs.target))(*ours)
    assert_trees(got, want, compare)
    assert_trees(ours, numpys, compare)
