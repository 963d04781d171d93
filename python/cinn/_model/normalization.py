"""Norms. Each takes the mean away before it squares, so its variance does not cancel."""

from collections.abc import Iterable

from cinn._model.dtypes import in_float32, widen
from cinn._trace import TracedArray
from cinn._trace.lengths import product
from cinn._trace.primitives import cast, emit, length_value, reshaped


def mean(x: TracedArray, axes: Iterable[int]) -> TracedArray:
    """It keeps the axes."""
    if not (axes := list(axes)):
        return x
    count = length_value(product(x.dims[d] for d in axes), x.dtype)
    return emit("divide", emit("reduce_sum", x, dim=axes, keep_dim=True), count)


def standardized(
    x: TracedArray, axes: Iterable[int], epsilon: float
) -> tuple[TracedArray, TracedArray, TracedArray]:
    """Gives also the mean and the variance, which keep the axes. None is a 16-bit float."""
    axes, x = list(axes), widen(x)
    centre = mean(x, axes)
    centred = x - centre
    variance = mean(centred * centred, axes)
    return centred * emit("rsqrt", variance + epsilon), centre, variance


def affine(x: TracedArray, scale: TracedArray | None, bias: TracedArray | None) -> TracedArray:
    x = x if scale is None else x * cast(scale, x.dtype)
    return x if bias is None else x + cast(bias, x.dtype)


def along_channels(parameter: TracedArray, rank: int, axis: int = 1) -> TracedArray:
    """A number for each channel, as it stretches over an array of `rank` axes."""
    return reshaped(parameter, (product(parameter.dims), *[1] * (rank - 1 - axis % rank)))


def channel_affine(
    x: TracedArray, scale: TracedArray | None, bias: TracedArray | None, axis: int = 1
) -> TracedArray:
    return affine(x, *(p if p is None else along_channels(p, x.ndim, axis) for p in (scale, bias)))


def inverse_rms(x: TracedArray, axes: Iterable[int], epsilon: float) -> TracedArray:
    return emit("rsqrt", mean(x * x, axes) + epsilon)


@in_float32
def rms_norm(
    x: TracedArray, scale: TracedArray | None, axes: Iterable[int], epsilon: float
) -> TracedArray:
    return affine(x * inverse_rms(x, axes, epsilon), scale, None)


def group_norm(
    x: TracedArray, scale: TracedArray | None, bias: TracedArray | None, groups: int, epsilon: float
) -> tuple[TracedArray, TracedArray, TracedArray]:
    """Gives also the mean and the variance of each image's groups."""
    grouped = reshaped(x, (x.dims[0], groups, x.dims[1] // groups, *x.dims[2:]))
    y, centre, variance = standardized(grouped, range(2, grouped.ndim), epsilon)
    y = cast(channel_affine(reshaped(y, x.dims), scale, bias), x.dtype)
    return y, reshaped(centre, grouped.dims[:2]), reshaped(variance, grouped.dims[:2])


def instance_norm(
    x: TracedArray, scale: TracedArray | None, bias: TracedArray | None, epsilon: float
) -> TracedArray:
    y = standardized(x, range(2, x.ndim), epsilon)[0]
    return cast(channel_affine(y, scale, bias), x.dtype)


@in_float32
def batch_norm(
    x: TracedArray, *parameters: TracedArray, epsilon: float, channels_last: bool = False
) -> TracedArray:
    """With a scale, a bias, a mean and a variance. Constant ones fold into the weights before."""
    image = reshaped(x, (*x.dims, 1)) if x.ndim == 1 else x
    layout = "NHWC" if channels_last else "NCHW"
    operands = (cast(parameter, x.dtype) for parameter in parameters)
    return reshaped(
        emit("batch_norm", image, *operands, epsilon=epsilon, data_layout=layout), x.dims
    )
