"""Norms. Those with a function body are here too, since it takes a variance that cancels."""

from collections.abc import Sequence

import numpy as np

from cinn._model import normalization
from cinn._model.activations import power
from cinn._model.dtypes import in_float32, widen
from cinn._model.normalization import affine, channel_affine, standardized
from cinn._trace import TracedArray
from cinn._trace.dtypes import FLOAT64
from cinn._trace.lengths import replaced
from cinn._trace.operands import as_axes, as_axis, flattened
from cinn._trace.primitives import cast, emit, masked
from cinn._trace.sizes import as_size
from cinn.onnx._ops.table import op
from cinn.onnx._tensors import dtype_of


def stashed(x: TracedArray, stash_type: int) -> TracedArray:
    """With at least the precision that `stash_type` asks for, and that of float32."""
    return cast(x, FLOAT64) if dtype_of(stash_type) == FLOAT64 else widen(x)


@op("LayerNormalization")
def layer_norm(
    x: TracedArray,
    scale: TracedArray,
    bias: TracedArray | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> list[TracedArray]:
    axes = range(as_axis(axis, x.ndim), x.ndim)
    y, centre, variance = standardized(stashed(x, stash_type), axes, epsilon)
    statistics = (
        cast(s, dtype_of(stash_type)) for s in (centre, emit("rsqrt", variance + epsilon))
    )
    return [cast(affine(y, scale, bias), x.dtype), *statistics]


@op("RMSNormalization")
def rms_norm(
    x: TracedArray,
    scale: TracedArray,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> TracedArray:
    axes = range(as_axis(axis, x.ndim), x.ndim)
    return cast(normalization.rms_norm(stashed(x, stash_type), scale, axes, epsilon), scale.dtype)


@op("GroupNormalization")
def group_norm(
    x: TracedArray,
    scale: TracedArray,
    bias: TracedArray,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> TracedArray:
    # Before opset 21 they had a number for each group.
    scale, bias = (p.repeat(as_size(x.dims[1] // p.dims[0])) for p in (scale, bias))
    y = normalization.group_norm(stashed(x, stash_type), scale, bias, num_groups, epsilon)[0]
    return cast(y, x.dtype)


@op("InstanceNormalization")
def instance_norm(
    x: TracedArray, scale: TracedArray, bias: TracedArray, *, epsilon: float = 1e-5
) -> TracedArray:
    return normalization.instance_norm(x, scale, bias, epsilon)


@op("BatchNormalization")
def batch_norm(
    x: TracedArray,
    scale: TracedArray,
    bias: TracedArray,
    mean: TracedArray,
    variance: TracedArray,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: int = 0,
) -> list[TracedArray]:
    if not spatial:
        raise NotImplementedError("spatial = 0 is not supported")
    if not training_mode:
        return [normalization.batch_norm(x, scale, bias, mean, variance, epsilon=epsilon)]
    y, *statistics = standardized(x, (0, *range(2, x.ndim)), epsilon)
    running = (
        cast(old * momentum + flattened(new) * (1 - momentum), old.dtype)
        for old, new in zip((mean, variance), statistics, strict=True)
    )
    return [cast(channel_affine(y, scale, bias), x.dtype), *running]


@op("MeanVarianceNormalization")
@in_float32
def mean_variance_norm(
    x: TracedArray, *, axes: Sequence[int] = (0, 2, 3), epsilon: float = 1e-9
) -> TracedArray:
    _, centre, variance = standardized(x, as_axes(axes or None, x.ndim), 0)
    return (x - centre) / (emit("sqrt", variance) + epsilon)


@op("LpNormalization")
@in_float32
def lp_norm(x: TracedArray, *, axis: int = -1, p: int = 2) -> TracedArray:
    norm = power(power(abs(x), p).sum(axis, keepdims=True), 1 / p)
    return masked(x / norm, norm != 0, 0)


@op("LRN")
@in_float32
def local_response_norm(
    x: TracedArray, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> TracedArray:
    before, after = (replaced((0,) * x.ndim, 1, n) for n in ((size - 1) // 2, size // 2))
    squares = emit("pad", x * x, before=before, after=after)
    sums = np.lib.stride_tricks.sliding_window_view(squares, size, 1).sum(-1)
    return x / power(sums * (alpha / size) + bias, beta)
