"""Finds the types of a library function's results, by calling it on harmless operands."""

import itertools
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cinn._errors import CinnTraceError
from cinn._library.allowed import is_fortran
from cinn._library.steps import Step, leaves
from cinn._trace import refusals
from cinn._trace.array import Dtype, TracedArray
from cinn._trace.dtypes import is_float
from cinn._trace.lengths import Formula, Length, Shape, greatest, product
from cinn._typing import Array

# Dynamic lengths stand in as about these, which are longer than a usual window or filter.
_FIRST_LENGTHS = (301, 420)
_SHORT_FIRST_LENGTHS = (23, 36)
_MOST_ELEMENTS = 2**22


def _ramp(shape: tuple[int, ...], dtype: Dtype) -> Array:
    """Rising fractions, or for square matrices ones that are positive definite."""
    if not is_float(dtype):  # As indices or pivots, these are in range.
        return np.full(shape, math.prod(shape[-1:]) > 1 or not shape, dtype)
    if len(shape) > 1 and shape[-1] == shape[-2]:
        return np.broadcast_to(np.diag(np.linspace(1, 2, shape[-1])), shape).astype(dtype, "C")
    return np.linspace(0.25, 0.75, math.prod(shape)).reshape(shape).astype(dtype)


def _ones(shape: tuple[int, ...], dtype: Dtype) -> Array:
    """For a filter's coefficients, of which some must be 1, and for integer matrices to invert."""
    if is_float(dtype):
        return np.ones(shape, dtype)
    if len(shape) > 1 and shape[-1] == shape[-2]:
        return np.broadcast_to(np.eye(shape[-1]), shape).astype(dtype, "C")
    return _ramp(shape, dtype)


class Trial(NamedTuple):
    step: Step
    function: Callable[..., Any]
    operands: Sequence[TracedArray]
    known: dict[int, Array]  # The values of those operands that are constants.

    def run(self, length_of: Callable[[Length], int]) -> Any:
        """What the function gives. If it fails on all stand-ins, this raises its first error."""
        errors = []
        for make in _ramp, _ones:
            given = [
                self.known[i] if i in self.known else make(tuple(map(length_of, x.dims)), x.dtype)
                for i, x in enumerate(self.operands)
            ]
            arrays = [x.copy() for x in given]
            try:
                with warnings.catch_warnings(), np.errstate(all="ignore"):
                    warnings.simplefilter("ignore")
                    result = self.step.apply(self.function, arrays)
            except Exception as error:
                errors.append(error)
                continue
            self._check_purity(given, arrays, result)
            return result
        raise errors[0]

    def _check_purity(self, before: list[Array], after: list[Array], result: Any) -> None:
        is_changed = any(x.tobytes() != y.tobytes() for x, y in zip(before, after, strict=True))
        is_reused = is_fortran(self.function) and any(x is y for x in leaves(result) for y in after)
        if is_changed or is_reused:
            raise refusals.refuse(
                f"this call of {self.step.path}, which writes to an argument",
                "Use a function that returns its result, or NumPy's operators.",
            )

    def at_full_size(self) -> tuple[Any, list[Shape]]:
        """The results, and the shape of each of their leaves in every call."""
        lengths = [
            *dict.fromkeys(n for x in self.operands for n in x.dims if isinstance(n, Formula))
        ]
        if not lengths:
            result = self._explained({})
            return result, list(map(np.shape, leaves(result)))
        firsts = _FIRST_LENGTHS
        guesses = ([n if isinstance(n, int) else firsts[1] for n in x.dims] for x in self.operands)
        if max(map(math.prod, guesses)) > _MOST_ELEMENTS:
            firsts = _SHORT_FIRST_LENGTHS
        # The two trials order the lengths oppositely, so that the least of two matches neither.
        trials = [
            {length: first + step * i for i, length in enumerate(lengths[::order])}
            for first, step, order in zip(firsts, (6, 10), (1, -1), strict=True)
        ]
        try:
            results = [self._with(values) for values in trials]
        except Exception:  # Perhaps the function needs lengths to be equal whose formulas differ.
            trials = [dict.fromkeys(lengths, first) for first in firsts]
            results = list(map(self._explained, trials))
        pairs = zip(*(map(np.shape, leaves(result)) for result in results), strict=True)
        return results[0], [
            tuple(self._formula(seen, trials) for seen in zip(*shapes, strict=True))
            for shapes in pairs
        ]

    def _with(self, values: dict[Formula, int]) -> Any:
        return self.run(lambda n: n if isinstance(n, int) else values[n])

    def _explained(self, values: dict[Formula, int]) -> Any:
        try:
            return self._with(values)
        except CinnTraceError:
            raise
        except Exception as error:
            has_scalars = any(
                x.ndim == 0 for i, x in enumerate(self.operands) if i not in self.known
            )
            if not (values or has_scalars or isinstance(error, np.linalg.LinAlgError)):
                raise  # The shapes or the options are wrong, whatever the values are.
            raise refusals.refuse(
                f"this call of {self.step.path}, which fails on the stand-ins that would show the "
                f"shapes of its results ({' '.join(str(error).split())})",
                "Name its float options in static_argnames, and leave its axes out of dynamic=.",
            ) from None

    def _formula(self, seen: tuple[int, ...], trials: list[dict[Formula, int]]) -> Length:
        """The length that was `seen` in the trials, which a call checks again."""
        formulas = _usual_lengths(list(trials[0]))
        guesses = (_usual_lengths(list(map(values.__getitem__, trials[0]))) for values in trials)
        for formula, first, second in zip(formulas, *guesses, strict=True):
            if seen[0] - first == seen[1] - second:
                return greatest(formula + (seen[0] - first), 0)
        raise refusals.needs_fixed_length(f"this call of {self.step.path}")


def _usual_lengths(lengths: list[Length]) -> Iterator[Any]:
    """What a result's length tends to be, but for a constant."""
    yield 0
    for n in lengths:
        yield from (n, n // 2, (n + 1) // 2, 2 * n, n * (n - 1) // 2)
    for pair in itertools.combinations(lengths, 2):
        yield from (pair[0] + pair[1], product(pair))
