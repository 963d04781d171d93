"""Convolution and pooling, and their gradients."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from cinn._model import convolution, indexing, pooling, resampling
from cinn._model.activations import clamped
from cinn._model.dtypes import widen
from cinn._model.windows import windows_of
from cinn._torch.ops.gradients import pulled_back
from cinn._torch.ops.table import op
from cinn._trace import TracedArray
from cinn._trace.lengths import Length, product, provably_at_most
from cinn._trace.primitives import emit, filled, masked, reshaped

Ints = Sequence[int]


@op("convolution")
def convolve(
    x: TracedArray,
    w: TracedArray,
    bias: TracedArray | None,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
) -> TracedArray:
    windows = windows_of(w.dims[2:], stride, dilation, padding)
    if not transposed:
        return convolution.convolution(x, w, bias, windows, groups)
    extra = list(output_padding) * (len(windows) // len(output_padding))
    return convolution.transposed_convolution(x, w, bias, windows, groups, extra)


@op("convolution_backward")
def convolution_gradients(
    gradient: TracedArray, x: TracedArray, w: TracedArray, bias_sizes: object, *rest: Any
) -> list[TracedArray]:
    """The last argument says which gradients are wanted. The others are dead code."""
    bias = filled(0, x.dtype, gradient.dims[1:2])
    return pulled_back(gradient, lambda *operands: convolve(*operands, *rest[:-1]), x, w, bias)


def _batched(x: TracedArray, rank: int) -> TracedArray:
    """An image may come without an axis for the batch."""
    return x if x.ndim == rank + 2 else x[None]


def _sliding(
    rank: int,
    size: Any,
    stride: Any = (),
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
) -> pooling.Sliding:
    sizes, *rest = (
        [n] if isinstance(n, int) else list(n) for n in (size, stride or size, dilation, padding)
    )
    return pooling.Sliding(windows_of(sizes * (rank // len(sizes)), *rest), ceil_mode)


def _maxima(x: TracedArray, how: pooling.Sliding | pooling.Adaptive) -> list[TracedArray]:
    y = pooling.max_pool(x, how)
    return [y, pooling.positions_of_maxima(x, y, how)]


def _max_pool(rank: int, x: TracedArray, *how: Any) -> list[TracedArray]:
    return _maxima(_batched(x, rank), _sliding(rank, *how))


def _adaptive_max_pool(x: TracedArray, counts: Sequence[Length]) -> list[TracedArray]:
    return _maxima(_batched(x, len(counts)), pooling.Adaptive(tuple(counts)))


def _max_pool_gradient(rank: int, gradient: TracedArray, x: TracedArray, *rest: Any) -> TracedArray:
    """The positions of the maxima come last. An adaptive pooling has no other arguments."""
    *windows, chosen = rest
    how = _sliding(rank, *windows) if windows else None
    # Where windows overlap, a scatter is five times as fast as a sum over them.
    if how and all(provably_at_most(w.span, w.stride) for w in how.windows):
        choose = partial(pooling.chosen_cells, chosen=_batched(chosen, rank), how=how)
        return pulled_back(_batched(gradient, rank), choose, _batched(x, rank))[0]

    def planes(y: TracedArray) -> TracedArray:
        return reshaped(y, (product(y.dims[:-rank]), product(y.dims[-rank:])))

    zeros = planes(filled(0, x.dtype, x.dims))
    return reshaped(
        indexing.scatter_elements(zeros, planes(chosen), planes(gradient), 1, "add"), x.dims
    )


def _average_pool(
    rank: int,
    x: TracedArray,
    size: Ints,
    stride: Ints = (),
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor: int | None = None,
) -> TracedArray:
    x, how = _batched(x, rank), _sliding(rank, size, stride, padding, 1, ceil_mode)
    if divisor is None:
        return pooling.average_pool(x, how, count_include_pad)
    return pooling.sum_pool(widen(x), how) / divisor


def _average_pool_gradient(
    rank: int, gradient: TracedArray, x: TracedArray, *how: Any
) -> list[TracedArray]:
    return pulled_back(_batched(gradient, rank), lambda x: _average_pool(rank, x, *how), x)


def _adaptive_average_pool(x: TracedArray, counts: Sequence[Length]) -> TracedArray:
    return pooling.average_pool(_batched(x, len(counts)), pooling.Adaptive(tuple(counts)))


def _adaptive_average_pool_gradient(
    rank: int, gradient: TracedArray, x: TracedArray
) -> list[TracedArray]:
    pool = partial(_adaptive_average_pool, counts=gradient.dims[-rank:])
    return pulled_back(_batched(gradient, rank), pool, x)


@op("grid_sampler_2d grid_sampler_3d")
def grid_sample(
    x: TracedArray, grid: TracedArray, mode: int, padding: int, align_corners: bool
) -> TracedArray:
    kernel = [resampling.LINEAR, None, resampling.cubic()][mode]
    outside = ["zeros", "border", "reflection"][padding]
    is_finite, is_volume = emit("isfinite", grid), x.ndim == 5
    if outside != "zeros":  # PyTorch's kernels put a point that is nowhere on an edge.
        is_somewhere = is_finite if outside == "reflection" else ~emit("isnan", grid)
        edge = 1 if is_volume else -1
        grid = masked(grid, is_somewhere, edge)
        grid = clamped(grid, -1, 1) if outside == "border" and mode != 2 else grid
    y = resampling.grid_sample(x, grid, kernel, outside, align_corners)
    if mode == 2 or (mode == 0 and outside == "zeros" and not is_volume):  # Its weights are NaN.
        return masked(y, (is_finite[..., 0] & is_finite[..., 1])[:, None], math.nan)
    return y


for _rank in (2, 3):
    op(f"max_pool{_rank}d_with_indices")(partial(_max_pool, _rank))
    op(f"max_pool{_rank}d_with_indices_backward")(partial(_max_pool_gradient, _rank))
    op(f"adaptive_max_pool{_rank}d")(_adaptive_max_pool)
    op(f"adaptive_max_pool{_rank}d_backward")(partial(_max_pool_gradient, _rank))
    op(f"avg_pool{_rank}d")(partial(_average_pool, _rank))
    op(f"avg_pool{_rank}d_backward")(partial(_average_pool_gradient, _rank))
    op(f"_adaptive_avg_pool{_rank}d")(_adaptive_average_pool)
    op(f"_adaptive_avg_pool{_rank}d_backward")(partial(_adaptive_average_pool_gradient, _rank))
