"""What a function gives or raises, with and without cinn.jit."""

import copy

import numpy as np
from numpy._core._exceptions import UFuncTypeError

from cinn._errors import CinnTraceError
from support.numpy_code import assert_nearly, assert_trees, plainly


def outcome(function, *arguments):
    try:
        return plainly(function, *copy.deepcopy(arguments))
    except Exception as error:
        return error


def is_refusal(got):
    return isinstance(got, CinnTraceError)


def class_to_catch(error):
    """The most special class of `error` that NumPy does not keep to itself."""
    return UFuncTypeError if isinstance(error, UFuncTypeError) else type(error)


def assert_outcome(got, want, compare=assert_nearly):
    """`got` is cinn's."""
    if isinstance(want, Exception):
        assert isinstance(got, class_to_catch(want)), f"expected {want!r}, got {got!r:.200}"
    else:
        assert not isinstance(got, Exception), f"expected a result, got {got!r}"
        assert_trees(got, want, compare)


def are_alike(a, b):
    """Of two outcomes of NumPy's."""
    if isinstance(a, Exception) or isinstance(b, Exception):
        return type(a) is type(b)
    if isinstance(a, tuple | list) or isinstance(b, tuple | list):
        return type(a) is type(b) and len(a) == len(b) and all(map(are_alike, a, b))
    a, b = np.asarray(a), np.asarray(b)
    return (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes())
