"""`np.einsum`, as contractions of two operands at a time, the smallest result first."""

import itertools
import math
import string
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from cinn._trace.array import Dtype, TracedArray
from cinn._trace.checks import require_equal
from cinn._trace.dtypes import as_dtype, promoted, widened
from cinn._trace.functions.products import contracted
from cinn._trace.functions.reductions import total
from cinn._trace.functions.views import diagonal, view_or_copy
from cinn._trace.implements import Gives, Out, as_destination, implements, store
from cinn._trace.lengths import Length, broadcast_shape
from cinn._trace.operands import as_order, as_traced, check_casting
from cinn._trace.primitives import cast, copied, reshaped, stretchable, transposed

_TYPICAL_DYNAMIC_LENGTH = 256


class _Term(NamedTuple):
    array: TracedArray
    # Letters, and for the axes of an ellipsis -1, -2, ... from the right.
    labels: list[Hashable]


def _as_subscripts(arguments: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    """The other way to call einsum has a list of numbers after each operand."""
    if isinstance(arguments[0], str):
        return arguments[0].replace(" ", ""), arguments[1:]

    def spelled(numbers: list[Any]) -> str:
        letters = string.ascii_uppercase + string.ascii_lowercase
        if any(n is not Ellipsis and not 0 <= n < len(letters) for n in numbers):
            raise ValueError(f"expected subscripts from 0 to {len(letters) - 1}, got {numbers}")
        return "".join("..." if n is Ellipsis else letters[n] for n in numbers)

    paired = arguments[: len(arguments) // 2 * 2]
    result = "->" + spelled(arguments[-1]) if len(arguments) % 2 else ""
    return ",".join(map(spelled, paired[1::2])) + result, paired[::2]


def _labels(subscripts: str, rank: int) -> list[Hashable]:
    before, ellipsis, after = subscripts.partition("...")
    spare = rank - len(before + after)
    if set(before + after) - set(string.ascii_letters) or spare < 0 or (spare and not ellipsis):
        raise ValueError(f"expected letters for {rank} axes, got {subscripts!r}")
    return [*before, *range(-spare, 0), *after]


def _result_labels(subscripts: str, terms: list[_Term]) -> list[Hashable]:
    every = [label for term in terms for label in term.labels]
    spare = len({label for label in every if isinstance(label, int)})
    _, arrow, given = subscripts.partition("->")
    if not arrow:
        given = "..." + "".join(
            sorted(k for k in every if isinstance(k, str) and every.count(k) == 1)
        )
    labels = _labels(given, len(given.replace("...", "")) + spare)
    if len(set(labels)) != len(labels) or not set(labels) <= set(every):
        raise ValueError(f"expected distinct letters of the operands after ->, got {given!r}")
    return labels


def _without_repeats(term: _Term) -> _Term:
    x, labels = term
    while repeated := [k for k in labels if labels.count(k) > 1]:
        axes = [d for d, label in enumerate(labels) if label == repeated[0]][:2]
        problem = f"expected one length for {repeated[0]!r}, got {x.dims}"
        require_equal(x.dims[axes[0]], x.dims[axes[1]], problem)
        x = diagonal(x, 0, *axes)
        labels = [*(k for d, k in enumerate(labels) if d not in axes), repeated[0]]
    return _Term(x, labels)


def _without_ones(term: _Term, lengths: dict[Hashable, Length]) -> _Term:
    """An axis of length 1 stretches, which is the same as not having it."""
    x = stretchable(term.array, tuple(lengths[label] for label in term.labels))
    kept = [d for d, n in enumerate(x.dims) if n != 1]
    return _Term(reshaped(x, tuple(x.dims[d] for d in kept)), [term.labels[d] for d in kept])


def _summed_to(term: _Term, needed: set[Hashable]) -> _Term:
    axes = tuple(d for d, label in enumerate(term.labels) if label not in needed)
    x = total(term.array, axes, widened(term.array.dtype)) if axes else term.array
    return _Term(x, [label for label in term.labels if label in needed])


def _product_of(terms: list[_Term], result: list[Hashable]) -> _Term:
    pairs = [pair for x, labels in terms for pair in zip(labels, x.dims, strict=True)]
    lengths = {k: broadcast_shape(*((n,) for own, n in pairs if own == k))[0] for k, _ in pairs}
    terms = [_without_ones(term, lengths) for term in terms]

    def kept(pair: tuple[int, int]) -> list[Hashable]:
        others = [k for i, term in enumerate(terms) if i not in pair for k in term.labels]
        own = {label for i in pair for label in terms[i].labels}
        return [label for label in dict.fromkeys(result + others) if label in own]

    def size(pair: tuple[int, int]) -> int:
        sizes = map(lengths.get, kept(pair))
        return math.prod(n if isinstance(n, int) else _TYPICAL_DYNAMIC_LENGTH for n in sizes)

    while len(terms) > 1:
        i, j = min(itertools.combinations(range(len(terms)), 2), key=size)
        labels = kept((i, j))
        x, y = (_summed_to(terms[a], {*labels, *terms[b].labels}) for a, b in ((i, j), (j, i)))
        left, right = (cast(z.array, promoted(x.array, y.array)) for z in (x, y))
        merged = _Term(contracted(left, x.labels, right, y.labels, labels), labels)
        terms = [*(term for k, term in enumerate(terms) if k not in (i, j)), merged]
    return _summed_to(terms[0], set(result))


def _working_dtype(arrays: list[TracedArray], out: Out, dtype: Any, casting: str) -> Dtype:
    """`out` counts as an operand, since NumPy adds each product to it."""
    stored = [] if out is None else [as_destination(out)]
    working = promoted(*arrays, *stored) if dtype is None else as_dtype(dtype)
    for x in arrays + stored:
        check_casting(x.dtype, working, casting)
    for x in stored:
        check_casting(working, x.dtype, casting)
    return working


@implements(np.einsum, gives=Gives.ITS_OWN)
def einsum(
    *arguments: Any,
    out: Out = None,
    dtype: Any = None,
    order: str = "K",
    casting: str = "safe",
    optimize: object = False,
) -> TracedArray:
    subscripts, operands = _as_subscripts(arguments)
    arrays = list(map(as_traced, operands))
    parts = subscripts.partition("->")[0].split(",")
    if len(parts) != len(arrays):
        raise ValueError(f"expected {len(parts)} operands for {subscripts!r}, got {len(arrays)}")
    as_order(order, "K")
    terms = [_Term(x, _labels(s, x.ndim)) for x, s in zip(arrays, parts, strict=True)]
    result = _result_labels(subscripts, terms)
    # NumPy then gives a view, whatever the dtype is.
    only_rearranges = out is None and len(terms) == 1 and set(terms[0].labels) == set(result)
    dtype = arrays[0].dtype if only_rearranges else _working_dtype(arrays, out, dtype, casting)
    terms = [_Term(cast(x, dtype), labels) for x, labels in terms]

    x, labels = _product_of(list(map(_without_repeats, terms)), result)
    shape = tuple(x.dims[labels.index(k)] if k in labels else 1 for k in result)
    x = cast(
        reshaped(transposed(x, [labels.index(k) for k in result if k in labels]), shape), dtype
    )
    if out is not None:
        return store(x, out)
    return view_or_copy(arrays[0], x) if only_rearranges and x.ndim else copied(x, scalar=True)
