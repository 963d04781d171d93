"""What the tests of `cinn.jit` share."""

import contextlib
from unittest import mock

import numpy as np
import pytest

import cinn
from cinn._jit.specializer import Specialization, Specializer


def counted(function, **options):
    """`function`, jitted. Its list `traces` has an item for each time that it is compiled."""

    def specialize(self, *call):
        found = original(self, *call)
        traces.extend([None] * isinstance(found, Specialization))
        return found

    traces, original = [], Specializer.specialize
    with mock.patch.object(Specializer, "specialize", specialize):
        jitted = cinn.jit(function, **options)
    jitted.traces = traces
    return jitted


def assert_same(got, wanted):
    """Classes, structure, order, dtypes and values all agree."""
    assert type(got) is type(wanted)
    if isinstance(wanted, dict):
        assert_same(list(got.items()), list(wanted.items()))
    elif isinstance(wanted, tuple | list):
        for pair in zip(got, wanted, strict=True):
            assert_same(*pair)
    elif isinstance(wanted, np.ndarray | np.generic):
        np.testing.assert_array_equal(got, wanted, strict=True)
    else:
        assert got == wanted


def check(jitted, *args, **kwargs):
    """For a function that changes no argument."""
    assert_same(jitted(*args, **kwargs), jitted.__wrapped__(*args, **kwargs))


@contextlib.contextmanager
def raises(kind, words):
    with pytest.raises(kind, match=words) as raised:
        yield
    assert isinstance(raised.value, cinn.Error)
