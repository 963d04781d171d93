"""Errors that say where in a model the trouble is."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from cinn import _errors

_OF_JIT = "cinn.jit cannot trace "
_ERRORS: dict[type[Exception], type[_errors.Error]] = {
    _errors.CinnTraceError: _errors.CinnTraceError,
    NotImplementedError: _errors.CinnNotImplementedError,
    TypeError: _errors.CinnTypeError,
    AttributeError: _errors.CinnTypeError,  # An operand or an attribute of the wrong kind.
    ValueError: _errors.CinnValueError,
    LookupError: _errors.CinnValueError,
    ArithmeticError: _errors.CinnValueError,
}


def refuse_all(lacking: Iterable[tuple[str, str]]) -> None:
    """Raises one error for all that cinn lacks, each with a count of its places and the first."""
    places = defaultdict(list)
    for what, place in lacking:
        places[what].append(repr(place))
    if places:
        lines = "".join(f"\n  {what}: {_summary(names)}" for what, names in places.items())
        raise _errors.CinnNotImplementedError(f"the model needs what cinn does not support:{lines}")


def _summary(places: list[str]) -> str:
    return (
        f"1 use, in {places[0]}" if len(places) == 1 else f"{len(places)} uses, as in {places[0]}"
    )


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Makes what a table's function raises a `cinn.Error` that starts with `place`."""
    try:
        yield
    except tuple(_ERRORS) as error:
        ours = next(ours for builtin, ours in _ERRORS.items() if isinstance(error, builtin))
        raise ours(f"{place}: {reason_of(error)}").with_traceback(error.__traceback__) from None


def reason_of(error: Exception) -> str:
    """Without the advice that is for users of `cinn.jit`."""
    if str(error).startswith(_OF_JIT):
        return "cannot compile " + str(error).removeprefix(_OF_JIT).split(" (at ")[0]
    return _errors.without_place(error)
