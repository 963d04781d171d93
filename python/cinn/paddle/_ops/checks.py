"""The values for which Paddle's kernels raise."""

from cinn._errors import CinnIndexValueError
from cinn._model.values import known_number
from cinn._trace import TracedArray
from cinn._trace.dtypes import INT64
from cinn._trace.primitives import cast, masked, require


def check(holds: TracedArray, message: str, error: type[Exception] = ValueError) -> None:
    if not known_number(holds):
        require(holds, message, error)


def checked(op: str, index: TracedArray, count: TracedArray, from_end: bool = False) -> TracedArray:
    """For an op that takes no negative index, or for which Paddle raises a ValueError."""
    index = cast(index, INT64)
    is_inside = (index >= (-count if from_end else 0)) & (index < count)
    lowest = "-n" if from_end else "0"
    check(is_inside, f"{op}: expected indices in [{lowest}, n) for a length n", CinnIndexValueError)
    return masked(index, is_inside, 0)
