"""Products of vectors, matrices and tensors."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from cinn._trace import refusals
from cinn._trace.array import Dtype, TracedArray
from cinn._trace.dtypes import promoted
from cinn._trace.functions.complex_arithmetic import conjugate
from cinn._trace.functions.product_parts import in_parts
from cinn._trace.implements import Gives, Out, as_destination, implements
from cinn._trace.lengths import broadcast_shape, common_length, fixed
from cinn._trace.operands import as_axes, as_axis, flattened, key_along
from cinn._trace.primitives import (
    cast,
    copied,
    emit,
    reshaped,
    stacked,
    stretchable,
)
from cinn._trace.storage import Layout

Labels = Sequence[Hashable]

_LIKELY_LENGTH = 512  # The compiler takes a symbol for this too.


def contracted(
    x: TracedArray, x_labels: Labels, y: TracedArray, y_labels: Labels, result: Labels
) -> TracedArray:
    """Sums products over the labels that `result` lacks, which both operands have.

    Labels of the result broadcast. For 16-bit floats the result is float32.
    """
    pairs = [*zip(x_labels, x.dims, strict=True), *zip(y_labels, y.dims, strict=True)]
    lengths = {k: broadcast_shape(*((n,) for other, n in pairs if other == k))[0] for k in result}
    summed = list(dict.fromkeys(label for label, _ in pairs if label not in result))
    for label in summed:
        if (length := common_length(n for other, n in pairs if other == label)) is None:
            raise ValueError(f"expected shapes that align, got {x.dims} and {y.dims}")
        lengths[label] = length
    numbers = {label: i for i, label in enumerate(result)} | {k: ~i for i, k in enumerate(summed)}
    operands = [
        stretchable(z, tuple(lengths[label] for label in own))
        for z, own in ((x, x_labels), (y, y_labels))
    ]
    left, right = ([numbers[label] for label in own] for own in (x_labels, y_labels))
    return emit("contract", *operands, lhs_labels=left, rhs_labels=right)


def matmul(x: TracedArray, y: TracedArray) -> TracedArray:
    if (result := in_parts(x, y)) is not None:
        return result
    batch = broadcast_shape(x.dims[:-2], y.dims[:-2])
    x, y = (stretchable(z, (*batch, *z.dims[-2:])) for z in (x, y))
    return emit("matmul", x, y)


def vecdot(x: TracedArray, y: TracedArray, axis: int = -1) -> TracedArray:
    def labels(z: TracedArray) -> list[Any]:
        batch: list[Any] = list(range(1 - z.ndim, 0))
        batch.insert(as_axis(axis, z.ndim), "summed")
        return batch

    return contracted(conjugate(x), labels(x), y, labels(y), range(1 - max(x.ndim, y.ndim), 0))


def _of_one_dtype(*arrays: TracedArray) -> list[TracedArray]:
    dtype = promoted(*arrays)
    return [cast(x, dtype) for x in arrays]


@implements(np.tensordot, np.linalg.tensordot, gives=Gives.ARRAY, keeps_order=False)
def tensordot(a: TracedArray, b: TracedArray, axes: Any = 2) -> TracedArray:
    own, other = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    a_axes, b_axes = as_axes(own, a.ndim), as_axes(other, b.ndim)
    if len(a_axes) != len(b_axes):
        raise ValueError(f"expected as many axes of each operand, got {a_axes} and {b_axes}")
    b_labels = [a_axes[b_axes.index(d)] if d in b_axes else a.ndim + d for d in range(b.ndim)]
    result = [label for label in (*range(a.ndim), *b_labels) if label not in a_axes]
    a, b = _of_one_dtype(a, b)
    return cast(contracted(a, range(a.ndim), b, b_labels, result), a.dtype)


def _check_out_of_dot(out: Out, dtype: Dtype) -> None:
    """NumPy hands `out` to BLAS as it is."""
    if out is None:
        return
    destination = as_destination(out)
    if destination.dtype != dtype:
        raise ValueError(f"expected an out of {dtype}, got {destination.dtype}")
    if destination.view_of and destination.layout is not Layout.CONTIGUOUS:
        raise refusals.strided_out()


@implements(np.dot, keeps_order=False)
def dot(a: TracedArray, b: TracedArray, out: Out = None) -> TracedArray:
    _check_out_of_dot(out, promoted(a, b))
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    if b.ndim <= 2:
        return matmul(*_of_one_dtype(a, b))
    return tensordot(a, b, (-1, -2))


@implements(np.ndarray.dot, keeps_order=False)
def dot_method(a: TracedArray, other: TracedArray, out: Out = None) -> TracedArray:
    return dot(a, other, out)


@implements(np.inner, keeps_order=False)
def inner(a: TracedArray, b: TracedArray) -> TracedArray:
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


@implements(np.vdot)
def vdot(a: TracedArray, b: TracedArray) -> TracedArray:
    return dot(conjugate(flattened(a)), flattened(b))


def _in_cheapest_order(arrays: list[TracedArray]) -> TracedArray:
    """Brackets a chain of products so that it takes the fewest multiplications."""
    first, last = arrays[0], arrays[-1]
    edges = [
        first.dims[0] if first.ndim > 1 else 1,
        *(x.dims[0] if x.ndim else 1 for x in arrays[1:]),
        last.dims[-1] if last.ndim > 1 else 1,
    ]
    sizes = [n if isinstance(n, int) else _LIKELY_LENGTH for n in edges]
    # For each run of arrays, from `i` to before `j`: its cost, and where it is split.
    best = {(i, i + 1): (0, i) for i in range(len(arrays))}
    for count in range(2, len(arrays) + 1):
        for i, j in enumerate(range(count, len(arrays) + 1)):
            best[i, j] = min(
                (best[i, k][0] + best[k, j][0] + sizes[i] * sizes[k] * sizes[j], k)
                for k in range(i + 1, j)
            )

    def run(i: int, j: int) -> TracedArray:
        return arrays[i] if j == i + 1 else dot(run(i, best[i, j][1]), run(best[i, j][1], j))

    return run(0, len(arrays))


@implements(np.linalg.multi_dot, keeps_order=False)
def multi_dot(arrays: list[TracedArray], *, out: Out = None) -> TracedArray:
    if len(arrays) < 2:
        raise ValueError(f"expected two arrays or more, got {len(arrays)}")
    ranks = [x.ndim for x in arrays]
    if len(ranks) > 2 and not ({ranks[0], ranks[-1]} <= {1, 2} and set(ranks[1:-1]) == {2}):
        raise np.linalg.LinAlgError(
            f"expected matrices, or vectors at the ends, got the ranks {ranks}"
        )
    arrays = _of_one_dtype(*arrays)
    _check_out_of_dot(out, arrays[0].dtype)
    return _in_cheapest_order(arrays)


@implements(np.linalg.matmul, keeps_order=False)
def linalg_matmul(x1: TracedArray, x2: TracedArray) -> TracedArray:
    return x1 @ x2


@implements(np.linalg.vecdot)
def linalg_vecdot(x1: TracedArray, x2: TracedArray, *, axis: int = -1) -> TracedArray:
    x1, x2 = _of_one_dtype(x1, x2)
    return cast(vecdot(x1, x2, axis), x1.dtype)


@implements(np.outer, keeps_order=False)
def outer(a: TracedArray, b: TracedArray, out: Out = None) -> TracedArray:
    product: TracedArray = np.multiply.outer(flattened(a), flattened(b), out=out)  # type: ignore[call-overload]
    return product


@implements(np.linalg.outer)
def linalg_outer(x1: TracedArray, x2: TracedArray) -> TracedArray:
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"expected 1-D arrays, got {x1.dims} and {x2.dims}")
    return outer(x1, x2)


@implements(np.kron, keeps_order=False)
def kron(a: TracedArray, b: TracedArray) -> TracedArray:
    rank = max(a.ndim, b.ndim)
    blocks, block = ((1,) * (rank - x.ndim) + x.dims for x in (a, b))
    left = reshaped(a, tuple(n for length in blocks for n in (length, 1)))
    right = reshaped(b, tuple(n for length in block for n in (1, length)))
    return reshaped(left * right, tuple(m * n for m, n in zip(blocks, block, strict=True)))


@implements(np.cross, gives=Gives.ITS_OWN)
def cross(
    a: TracedArray,
    b: TracedArray,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> TracedArray:
    if axis is not None:
        axisa = axisb = axisc = axis
    operands = [(x, as_axis(d, x.ndim)) for x, d in ((a, axisa), (b, axisb))]
    if (lengths := {fixed(x.dims[d], "np.cross") for x, d in operands}) in ({2}, {2, 3}):
        raise refusals.unsupported("np.cross of vectors of length 2")
    if lengths != {3}:
        raise ValueError(f"expected vectors of length 3, got {a.dims} and {b.dims}")
    u, v = ([x[key_along(d, i)] for i in range(3)] for x, d in operands)
    components = [u[i] * v[j] - u[j] * v[i] for i, j in ((1, 2), (2, 0), (0, 1))]
    result = stacked(components, as_axis(axisc, components[0].ndim + 1))
    return copied(result, Layout.CONTIGUOUS if axisc == -1 else Layout.UNKNOWN)


@implements(np.linalg.cross, gives=Gives.ITS_OWN)
def linalg_cross(x1: TracedArray, x2: TracedArray, *, axis: int = -1) -> TracedArray:
    if any(fixed(x.dims[as_axis(axis, x.ndim)], "np.linalg.cross") != 3 for x in (x1, x2)):
        raise ValueError(f"expected vectors of length 3, got {x1.dims} and {x2.dims}")
    return cross(x1, x2, axis=axis)
