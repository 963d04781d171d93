"""The builder's loops and branches, and the sizes and positions that a program finds as it runs."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from cinn._core import Dim, Variable
from cinn._errors import unexpected
from cinn._typing import DtypeLike
from cinn.frontend._builder import Builder

Position: TypeAlias = int | str | Dim | Variable
"""A variable stands for its one integer."""
Values: TypeAlias = Any
"""A variable, a list or tuple of them, or None. Results come in the same form, but as a list."""


def _is_single(values: Values) -> bool:
    return values is not None and not isinstance(values, list | tuple)


def _listed(values: Values) -> Sequence[Any]:
    return [values] if _is_single(values) else values or []


def _expect_functions(subject: str, *functions: object) -> None:
    for function in functions:
        if not callable(function):
            raise unexpected(subject, "a function", function)


class _Results:
    """Lists what functions give, and puts the op's results in the form of the first."""

    def __init__(self) -> None:
        self._forms: list[bool] = []

    def of(self, function: Callable[..., Values]) -> Callable[..., Sequence[Any]]:
        def listing(*arguments: object) -> Sequence[Any]:
            self._forms.append(_is_single(values := function(*arguments)))
            return _listed(values)

        return listing

    def shaped(self, results: list[Variable]) -> Values:
        return results[0] if self._forms[0] else results


class ControlFlowOps(Builder):
    """A body appends to this builder and may read any earlier variable. Its own end with it.

    A loop's body is called again, with symbols for them, if lengths that it carries change.
    """

    def for_loop(
        self,
        start: Position,
        stop: Position,
        body: Callable[..., Values],
        initial: Values = (),
        step: Position = 1,
    ) -> Values:
        """`carried = body(i, *carried)` for each `i` of Python's `range`, from `initial` on.

        `i` is a `Dim`. Where a variable is wanted, it stands for a 0-D int64.
        """
        _expect_functions("for_loop", body)
        results = self._native.for_loop(
            start, stop, step, lambda i, carried: _listed(body(i, *carried)), _listed(initial)
        )
        return results[0] if _is_single(initial) else results

    def while_loop(
        self, test: Callable[..., Variable], body: Callable[..., Values], initial: Values
    ) -> Values:
        """`carried = body(*carried)` for as long as `test(*carried)` holds, from `initial` on."""
        _expect_functions("while_loop", test, body)
        results = self._native.while_loop(
            lambda carried: [test(*carried)],
            lambda carried: _listed(body(*carried)),
            _listed(initial),
        )
        return results[0] if _is_single(initial) else results

    def cond(
        self, predicate: Variable, if_true: Callable[[], Values], if_false: Callable[[], Values]
    ) -> Values:
        """What one of the functions gives. Only that branch runs, so only it can fail.

        Their results have the same dtypes and ranks, but may differ in their lengths.
        """
        _expect_functions("cond", if_true, if_false)
        results = _Results()
        return results.shaped(
            self._native.cond(predicate, results.of(if_true), results.of(if_false))
        )

    def map(self, count: Position, body: Callable[[Dim], Values]) -> Values:
        """`body(i)` for each `i` below `count`, in no order, stacked along a new first axis."""
        _expect_functions("map", body)
        results = _Results()
        return results.shaped(self._native.map(count, results.of(body)))

    def size_of(self, x: Variable, most: int | str | Dim | None = None) -> Dim:
        """The one integer of `x`, for a shape. A call fails if it is negative or above `most`."""
        return self._native.size_of(x, most)

    def integer_of(self, x: Variable) -> int | Dim:
        """The one integer of `x`, of either sign, for arithmetic on positions."""
        return self._native.integer_of(x)

    def value_of(self, size: int | str | Dim, dtype: DtypeLike = "int64") -> Variable:
        """A size or a position as a 0-D tensor."""
        return self._op("element_count", shape=[size], dtype=dtype)

    def nonzero(self, x: Variable) -> Variable:
        """The positions of the elements that are not zero, in order: a row for each axis of `x`."""
        return self._native.nonzero(x)

    def pick(self, x: Variable, index: Sequence[Position]) -> Variable:
        """NumPy's `x[index]`, for a position along each of the first axes."""
        return self._native.pick(x, index)

    def update(self, x: Variable, starts: Sequence[Position], values: Variable) -> Variable:
        """`x` with `values` written from `starts` on, in place if nothing needs the old `x`.

        The starts line up with the first axes of `x`, and the values with the last.
        """
        return self._native.update(x, starts, values)
