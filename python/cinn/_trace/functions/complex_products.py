"""Products of complex numbers along an axis. They are loops, since no op multiplies them so."""

from cinn._trace.array import TracedArray
from cinn._trace.lengths import Length
from cinn._trace.primitives import filled, inverse_permutation, transposed
from cinn._trace.regions import for_loop, picked, updated


def _axis_first(z: TracedArray, axis: int) -> list[int]:
    return [axis, *(d for d in range(z.ndim) if d != axis)]


def product_along(z: TracedArray, axis: int) -> TracedArray:
    rows = transposed(z, _axis_first(z, axis))
    one = filled(1, z.dtype, rows.dims[1:])
    return for_loop(rows.dims[0], lambda i, carried: [carried[0] * picked(rows, i)], [one])[0]


def running_product(z: TracedArray, axis: int) -> TracedArray:
    def step(i: Length, carried: list[TracedArray]) -> list[TracedArray]:
        (rows,) = carried
        return [updated(rows, [i + 1], picked(rows, i) * picked(rows, i + 1))]

    if z.dims[axis] in (0, 1):
        return z
    order = _axis_first(z, axis)
    (rows,) = for_loop(z.dims[axis] - 1, step, [transposed(z, order)])
    return transposed(rows, inverse_permutation(order))
