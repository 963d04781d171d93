"""Large products that the CPU computes faster in parts."""

import itertools

from cinn._trace.array import TracedArray
from cinn._trace.lengths import fixed, provably_at_most
from cinn._trace.primitives import emit, joined, positions, select, sliced, transposed
from cinn._trace.refusals import active_recording

# With fewer rows or a shorter depth, joining the strips takes as long as they save.
_STRIP_ROWS = 64
_MOST_STRIPS = 6
_LEAST_SYMMETRIC_DEPTH = 100
# From memory, four streams of loads measured up to 1.8 times as fast as one.
_STREAMS = 4
_STREAMED_BYTES = 2**22


def _is_transpose_of(x: TracedArray, y: TracedArray) -> bool:
    op = active_recording().builder.producer(x.variable)
    if op is None or op.op_type() != "transpose":
        return False
    return bool(op.get_attr("axis") == [1, 0] and op.inputs()[0] == y.variable)


def _strips_for(x: TracedArray, y: TracedArray) -> int:
    """If `x @ y` is symmetric and large, so many strips of it skip much of its lower half."""
    rows, depth = x.dims
    if not (isinstance(rows, int) and provably_at_most(_LEAST_SYMMETRIC_DEPTH, depth)):
        return 1
    is_symmetric = _is_transpose_of(x, y) or _is_transpose_of(y, x)
    return min(rows // _STRIP_ROWS, _MOST_STRIPS) if is_symmetric else 1


def _symmetric_product(x: TracedArray, y: TracedArray, count: int) -> TracedArray:
    rows = fixed(x.dims[0], "a symmetric product")
    edges = [rows * i // count // _STRIP_ROWS * _STRIP_ROWS for i in range(count)] + [rows]
    strips = []
    for start, stop in itertools.pairwise(edges):
        strip = emit("matmul", sliced(x, 0, start, stop), sliced(y, 1, start, None))
        strips.append(emit("pad", strip, before=[0, start], after=[0, 0]))
    upper = emit("store", joined(strips, 0))
    is_upper = positions(upper.dims, 0) <= positions(upper.dims, 1)
    return select(is_upper, upper, transposed(upper, [1, 0]))


def _is_large_by_vector(x: TracedArray, y: TracedArray) -> bool:
    """Whether `x` is a large argument in C's order. A gradient would have to join the parts."""
    if y.dims != x.dims[1:] or x.order or not x.storage.memory or active_recording().differentiates:
        return False
    rows, columns = x.dims
    if not (isinstance(rows, int) and isinstance(columns, int)):
        return False
    return min(rows, columns) >= 64 and rows * columns * x.dtype.itemsize >= _STREAMED_BYTES


def _in_streams(x: TracedArray, y: TracedArray) -> TracedArray:
    """Equal parts of the rows fuse into one loop, which reads them side by side."""
    rows = fixed(x.dims[0], "a product in parts")
    step = rows // _STREAMS
    parts = [sliced(x, 0, start, start + step) for start in range(0, rows, step)]
    return joined([emit("matmul", part, y) for part in parts], 0)


def in_parts(x: TracedArray, y: TracedArray) -> TracedArray | None:
    """`x @ y`, if it is such a product."""
    if x.ndim != 2 or x.dtype.kind != "f" or not active_recording().is_for_cpu:
        return None
    if _is_large_by_vector(x, y):
        return _in_streams(x, y)
    return _symmetric_product(x, y, strips) if (strips := _strips_for(x, y)) > 1 else None
