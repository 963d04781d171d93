"""Rewriting composite ops into primitives."""

from collections.abc import Iterable, Sequence

from cinn._errors import expect
from cinn.frontend import Program, Variable

__all__ = ["decompose"]


def decompose(
    program: Program,
    results: Sequence[Variable | str],
    blacklist: Iterable[str] = (),
    whitelist: Iterable[str] = (),
) -> list[Variable]:
    """Expands the composite ops of `program` in place, and gives what now stands for `results`.

    Shapes, dtypes, ids and values are kept. The ops named in `blacklist` are left alone, and so are
    all those that a `whitelist` leaves out.
    """
    return expect("decompose", program, Program)._native.decompose(results, blacklist, whitelist)
