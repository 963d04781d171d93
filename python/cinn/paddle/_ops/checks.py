"""The values for which Paddle's kernels raise. A branch that is not taken raises nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from cinn._errors import CinnIndexValueError
from cinn._model.values import known_number
from cinn._trace import TracedArray
from cinn._trace.dtypes import INT64
from cinn._trace.primitives import cast, masked, require

_is_taken: ContextVar[TracedArray | None] = ContextVar("is_taken", default=None)


@contextmanager
def only_if(condition: TracedArray) -> Iterator[None]:
    """Around a branch that always runs, but whose results count only if `condition` holds."""
    outer = _is_taken.get()
    token = _is_taken.set(condition if outer is None else outer & condition)
    try:
        yield
    finally:
        _is_taken.reset(token)


def check(holds: TracedArray, message: str, error: type[Exception] = ValueError) -> None:
    if not known_number(holds):
        is_taken = _is_taken.get()
        require(holds if is_taken is None else holds | ~is_taken, message, error)


def guarded(index: TracedArray) -> TracedArray:
    """For an op that may count from the end, and raises the builder's IndexError."""
    is_taken = _is_taken.get()
    return index if is_taken is None else masked(index, is_taken, 0)


def checked(op: str, index: TracedArray, count: TracedArray, from_end: bool = False) -> TracedArray:
    """For an op that takes no negative index, or for which Paddle raises a ValueError."""
    index = cast(index, INT64)
    is_inside = (index >= (-count if from_end else 0)) & (index < count)
    lowest = "-n" if from_end else "0"
    check(is_inside, f"{op}: expected indices in [{lowest}, n) for a length n", CinnIndexValueError)
    return masked(index, is_inside, 0)
