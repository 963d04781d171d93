"""Tests of `cinn.jit` whose reference is the plain function."""

import contextlib
import copy
import inspect
import io
import linecache
import re

import numpy as np
import pytest

import cinn

# Both have more items than the longest loop that is unrolled.
X = np.sin(np.arange(40.0) * 1.7) * 3
Y = np.cos(np.arange(40.0) * 0.9) + 1.5
A = np.cos(np.arange(400.0) ** 1.3).reshape(20, 20) + 8 * np.eye(20)
K = np.arange(40) * 7 % 11


def assert_alike(got, wanted):
    """Classes, structure and dtypes are the same, and values are so but for their last bits."""
    assert type(got) is type(wanted), f"{got!r} for {wanted!r}"
    if isinstance(wanted, dict):
        assert_alike(list(got.items()), list(wanted.items()))
    elif isinstance(wanted, tuple | list):
        assert len(got) == len(wanted), f"{got!r} for {wanted!r}"
        for pair in zip(got, wanted, strict=True):
            assert_alike(*pair)
    elif isinstance(wanted, np.ndarray | np.generic | float | complex):
        got, wanted = np.asarray(got), np.asarray(wanted)
        if wanted.dtype.kind in "fc":
            slack = np.finfo(wanted.dtype).eps ** 0.7
            np.testing.assert_allclose(got, wanted, rtol=slack, atol=slack, strict=True)
        else:
            np.testing.assert_array_equal(got, wanted, strict=True)
    elif got is not wanted and (fields := _fields(wanted)):
        assert_alike(_fields(got), fields)
    else:
        assert got == wanted


def _fields(value):
    slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
    return {**getattr(value, "__dict__", {}), **slots}


def assert_agree(jitted, function, *args):
    """Each gets its own copy of the arguments, and must leave it as the other does."""
    ours, theirs = copy.deepcopy(args), copy.deepcopy(args)
    try:
        with np.errstate(all="ignore"):
            wanted = function(*theirs)
    except (ArithmeticError, IndexError, ValueError) as error:
        with pytest.raises(type(error)):
            jitted(*ours)
    else:
        assert_alike(jitted(*ours), wanted)
        assert_alike(ours, theirs)


def agrees(*calls, raising=False):
    """Makes a test of a function. A call is a tuple of arguments, or the only argument.

    With `raising`, some of the calls are meant to fail.
    """
    calls = [call if type(call) is tuple else (call,) for call in calls]

    def decorate(function):
        def test():
            jitted = cinn.jit(function)
            for args in [*calls, calls[0]]:
                if not raising:
                    function(*copy.deepcopy(args))
                assert_agree(jitted, function, *args)

        return test

    return decorate


def scenario(story):
    """Makes a test of a generator that takes a decorator. What it yields and prints must be the
    same with `cinn.jit` as with one that does nothing."""

    def observed(decorator):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            return [copy.deepcopy(seen) for seen in story(decorator)], printed.getvalue()

    def test():
        wanted = observed(lambda function: function)
        assert_alike(observed(cinn.jit), wanted)

    assert inspect.isgeneratorfunction(story)
    return test


def failure(function, *args):
    """The class and the arguments of the error that the call raises, or None."""
    try:
        function(*args)
    except Exception as error:
        return type(error).__name__, error.args
    return None


def refusal(function, *args):
    """The message of the refusal, and the text of the line that it names."""
    with pytest.raises(cinn.Error) as raised:
        function(*args)
    message = str(raised.value)
    assert "Internal" not in type(raised.value).__name__, message
    place = re.search(r"\(at (.+):(\d+)\)", message)
    assert place, message
    return message, linecache.getline(place[1], int(place[2])).strip()
