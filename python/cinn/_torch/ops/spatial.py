"""Convolution and pooling, and their gradients."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from cinn._model import convolution, indexing, pooling, resampling
from cinn._model.activations import clamped
from cinn._model.dtypes import widen
from cinn._model.windows import windows_of
from cinn._torch.ops.table import op
from cinn._trace import TracedArray
from cinn._trace.lengths import Length, product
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
    gradient: TracedArray,
    x: TracedArray,
    w: TracedArray,
    bias_sizes: object,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
    wanted: Sequence[bool],
) -> list[TracedArray]:
    windows = windows_of(w.dims[2:], stride, dilation, padding)
    conv = partial(emit, "conv2d", **convolution.attributes_of(windows, groups))
    if transposed:  # Its input is a plain convolution's output.
        of_x = conv(gradient, w)
        of_w = conv(
            gradient,
            pooling.resized(x, of_x.dims[2:]),
            conv_type="backward_filter",
            output_shape=w.dims,
        )
        of_x = pooling.resized(of_x, x.dims[2:])
    else:
        of_x = conv(w, gradient, conv_type="backward_data", output_shape=x.dims)
        of_w = conv(x, gradient, conv_type="backward_filter", output_shape=w.dims)
    return [of_x, of_w, gradient.sum((0, *range(2, gradient.ndim)))]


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
    """The positions of the maxima come last."""

    def planes(y: TracedArray) -> TracedArray:
        return reshaped(y, (product(y.dims[:-rank]), product(y.dims[-rank:])))

    zeros = planes(filled(0, x.dtype, x.dims))
    return reshaped(
        indexing.scatter_elements(zeros, planes(rest[-1]), planes(gradient), 1, "add"), x.dims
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


def _spread(
    gradient: TracedArray, x: TracedArray, attributes: dict[str, Any] | None
) -> TracedArray:
    """The gradient of an average pooling."""
    if attributes is None:
        raise NotImplementedError("windows of a dynamic size are not supported")
    y = emit("pool2d", x, pool_type="avg", **attributes)
    shares = pooling.resized(gradient, y.dims[2:])
    return emit("pool2d_grad", x, shares, shares, pool_type="avg", **attributes)


def _average_pool_gradient(
    rank: int, gradient: TracedArray, x: TracedArray, *how: Any
) -> TracedArray:
    size, stride, padding, ceil_mode, count_include_pad, divisor = how
    attributes = _sliding(rank, size, stride, padding, 1, ceil_mode).attributes()
    if divisor is not None:
        raise NotImplementedError("a divisor_override is not supported")
    attributes = attributes and attributes | {"exclusive": not count_include_pad}
    return _spread(_batched(gradient, rank), _batched(x, rank), attributes)


def _adaptive_average_pool(x: TracedArray, counts: Sequence[Length]) -> TracedArray:
    return pooling.average_pool(_batched(x, len(counts)), pooling.Adaptive(tuple(counts)))


def _adaptive_average_pool_gradient(
    rank: int, gradient: TracedArray, x: TracedArray
) -> TracedArray:
    how = pooling.Adaptive(gradient.dims[-rank:])
    return _spread(_batched(gradient, rank), _batched(x, rank), how.attributes())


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
