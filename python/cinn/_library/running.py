"""Runs a library step, for the plan that holds it."""

import traceback
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from cinn import _errors
from cinn._library.allowed import function_at, is_fortran
from cinn._library.steps import DROPPED, Step, leaves
from cinn._typing import Array


@lru_cache(maxsize=1024)
def _prepared(name: str) -> tuple[Step, Callable[..., Any], list[np.dtype[Any] | None]]:
    step = Step.named(name)
    dtypes = [None if result == DROPPED else np.dtype(result) for result in step.results]
    return step, function_at(step.path), dtypes


def _called(step: Step, function: Callable[..., Any], operands: tuple[Array, ...]) -> Any:
    if not is_fortran(function):  # That would write even to an array that is read-only.
        for x in operands:
            x.setflags(write=False)
        try:
            return step.apply(function, operands)
        except ValueError as error:  # Some of SciPy's Cython insists on buffers that are writable.
            if "read-only" not in str(error):
                raise
    return step.apply(function, [x.copy() for x in operands])


def _results(name: str, operands: tuple[Array, ...]) -> list[Array]:
    step, function, dtypes = _prepared(name)
    results = leaves(_called(step, function, operands))
    if len(results) != len(dtypes):
        raise ValueError(
            f"expected {len(dtypes)} results, as when it was traced, got {len(results)}"
        )
    taken = []
    for result, dtype in zip(results, dtypes, strict=True):
        if dtype is not None:
            taken.append(array := np.asarray(result))
            if array.dtype != dtype:
                advice = " Pass it a complex array, as a.astype(complex)." * (
                    array.dtype.kind == "c"
                )
                raise TypeError(
                    f"for these values it gives {array.dtype}, but the program was compiled for "
                    f"{dtype}.{advice}"
                )
    return taken


def run(name: str, *operands: Array) -> list[Array]:
    """The plan checks the shapes of the results."""
    try:
        return _results(name, operands)
    except BaseException as error:
        # The operands are views of the call's memory, which a traceback would outlive.
        del operands
        cause: BaseException | None = error
        while cause is not None:
            traceback.clear_frames(cause.__traceback__)
            cause = cause.__context__
        subject = name.partition(": ")[2].partition("(")[0]
        for theirs, ours in _errors.COUNTERPARTS.items():
            if isinstance(error, theirs):
                raise ours.here(f"{subject}: {error}") from error
        raise
