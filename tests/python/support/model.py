"""NetBuilder's methods on NumPy arrays, so that one function is both a program and its oracle."""

import functools

import numpy as np

from support.convolution import Convolution
from support.dtypes import convert, is_float, widen
from support.elementwise import (
    COMPOSITES,
    EXACT_BINARY,
    EXACT_UNARY,
    MATH_BINARY,
    MATH_UNARY,
    true_value,
)
from support.pooling import Pooling, sliding

REDUCTIONS = {
    "reduce_sum": np.add,
    "reduce_prod": np.multiply,
    "reduce_max": np.maximum,
    "reduce_min": np.minimum,
    "reduce_all": np.logical_and,
    "reduce_any": np.logical_or,
}


def shape_of(x):
    """Of an array or a variable."""
    return list(x.shape() if callable(x.shape) else x.shape)


def dtype_of(x):
    return x.dtype.name if hasattr(x, "dtype") else x.type()


def _elementwise(name, *arrays):
    dtype = arrays[0].dtype
    if is_float(dtype) and name in {**MATH_UNARY, **MATH_BINARY, **COMPOSITES}:
        return convert(true_value(name, *arrays), dtype)
    result = np.asarray({**EXACT_UNARY, **EXACT_BINARY}[name][1](*map(widen, arrays)))
    return result if result.dtype == bool else result.astype(dtype)


def _binary(name, x, y, axis=-1):
    rank = max(x.ndim, y.ndim)
    if axis != -1:
        x, y = (
            v if v.ndim == rank else v.reshape(v.shape + (1,) * (rank - axis - v.ndim))
            for v in (x, y)
        )
    return _elementwise(name, x, y)


def _precise(x):
    return x.astype("float64") if is_float(x.dtype) else x


def _reduce(name, x, dim=(), keep_dim=False):
    wide = _precise(x)
    result = REDUCTIONS[name].reduce(wide, tuple(dim) or None, wide.dtype, keepdims=keep_dim)
    return np.atleast_1d(result).astype(x.dtype)


class Model:
    def __getattr__(self, name):
        if name in REDUCTIONS:
            return functools.partial(_reduce, name)
        if name in EXACT_BINARY or name in MATH_BINARY:
            return functools.partial(_binary, name)
        if name in EXACT_UNARY or name in MATH_UNARY or name in COMPOSITES:
            return functools.partial(_elementwise, name)
        raise AttributeError(name)

    def fill_constant(self, shape, value, name="", dtype="float32"):
        return np.full(shape, convert(value, dtype))

    def constant(self, value):
        return value

    def arange(self, start, stop, step, dtype):
        return convert(np.arange(start, stop, step), dtype)

    def cast(self, x, dtype):
        return convert(x, dtype)

    def select(self, condition, true_value, false_value):
        return np.where(condition, true_value, false_value)

    def scale(self, x, scale=1.0, bias=0.0, bias_after_scale=True):
        wide, scale, bias = (widen(convert(v, x.dtype)) for v in (x, scale, bias))
        if bias == 0:
            return np.asarray(wide * scale).astype(x.dtype)
        return np.asarray(
            wide * scale + bias if bias_after_scale else (wide + bias) * scale
        ).astype(x.dtype)

    def sum(self, inputs):
        return np.asarray(functools.reduce(np.add, map(widen, inputs))).astype(inputs[0].dtype)

    def reshape(self, x, shape):
        return x.reshape([x.shape[d] if length == 0 else length for d, length in enumerate(shape)])

    def transpose(self, x, axis):
        return x.transpose(axis)

    def squeeze(self, x, axes=()):
        return np.atleast_1d(x.squeeze(tuple(axes) or None))

    def expand_dims(self, x, axes):
        return np.expand_dims(x, tuple(axes))

    def broadcast_to(self, x, out_shape, broadcast_axes):
        padded = x.reshape(x.shape + (1,) * (len(out_shape) - x.ndim))
        return np.broadcast_to(np.moveaxis(padded, range(x.ndim), broadcast_axes), out_shape)

    def concat(self, xs, axis=0):
        return np.concatenate(xs, axis)

    def split(self, x, num_or_sections, axis=0):
        if len(num_or_sections) == 1:
            return np.split(x, num_or_sections[0], axis)
        rest = x.shape[axis] - sum(num_or_sections) - 1
        return np.split(x, np.cumsum([rest if n == -1 else n for n in num_or_sections])[:-1], axis)

    def reverse(self, x, axis):
        return np.flip(x, tuple(axis))

    flip = reverse

    def repeat(self, x, repeats, axis):
        return np.repeat(x, repeats, axis)

    def tile(self, x, repeats):
        return np.tile(x, repeats)

    def pad(self, x, paddings):
        return np.pad(x, paddings)

    def meshgrid(self, xs):
        return list(np.meshgrid(*xs, indexing="ij"))

    def slice(self, x, axes, starts, ends, infer_flags=(), strides=(), decrease_axis=()):
        index = [slice(None)] * x.ndim
        for i, axis in enumerate(axes or range(len(starts))):
            index[axis] = slice(starts[i], ends[i], strides[i] if strides else 1)
        return np.atleast_1d(x[tuple(index)].squeeze(tuple(decrease_axis)))

    def gather(self, x, index, axis=0):
        take = np.take_along_axis if index.ndim == x.ndim > 1 else np.take
        return np.asarray(take(x, index.astype("int64"), axis))

    def scatter_add(self, x, updates, index, axis=0):
        total = _precise(x).copy()
        np.add.at(np.moveaxis(total, axis, 0), index, np.moveaxis(_precise(updates), axis, 0))
        return total.astype(x.dtype)

    def sort(self, x, axis):
        return np.sort(widen(x), axis).astype(x.dtype)

    def cumsum(self, x, axis=-1):
        return np.cumsum(_precise(x), axis).astype(x.dtype)

    def matmul(self, x, y, transpose_x=False, transpose_y=False, alpha=1):
        left = x.swapaxes(-1, -2) if transpose_x else x
        right = y.swapaxes(-1, -2) if transpose_y else y
        return np.atleast_1d(_precise(left) @ _precise(right) * alpha).astype(x.dtype)

    def conv2d(self, x, w, strides=(), paddings=(), dilations=(), groups=1):
        ones, zeros = [1] * (x.ndim - 2), [0] * (x.ndim - 2)
        sides = [paddings or zeros] * 2
        convolution = Convolution(strides or ones, *sides, dilations or ones, groups)
        return convolution.forward(_precise(x), _precise(w)).astype(x.dtype)

    def pool2d(self, x, pooling_type, kernel_size, stride=(1, 1), padding=(0, 0)):
        axes = list(map(sliding, x.shape[2:], kernel_size, stride, padding, padding))
        return Pooling(pooling_type, axes).forward(x).astype(x.dtype)

    def layer_norm(self, x, epsilon=1e-5):
        wide = _precise(x)
        deviation = np.sqrt(wide.var(-1, keepdims=True) + epsilon)
        return ((wide - wide.mean(-1, keepdims=True)) / deviation).astype(x.dtype)

    def argmax(self, x, axis, keep_dim=False):
        return np.atleast_1d(widen(x).argmax(axis, keepdims=keep_dim)).astype("int32")

    def argmin(self, x, axis, keep_dim=False):
        return np.atleast_1d(widen(x).argmin(axis, keepdims=keep_dim)).astype("int32")

    def softmax(self, x, axes=(-1,), mode="fast"):
        shifted = x.astype("float64")
        shifted = shifted - shifted.max(tuple(axes), keepdims=True, initial=-np.inf)
        total = np.exp(shifted).sum(tuple(axes), keepdims=True)
        return (shifted - np.log(total) if mode == "log" else np.exp(shifted) / total).astype(
            x.dtype
        )

    def batchnorm(
        self,
        x,
        scale,
        bias,
        mean,
        variance,
        epsilon=1e-5,
        momentum=0.9,
        data_layout="NCHW",
        is_test=True,
    ):
        channel = 1 if data_layout == "NCHW" else -1
        wide = np.moveaxis(x.astype("float64"), channel, -1)
        statistics = []
        if not is_test:
            old = mean, variance
            columns = np.ascontiguousarray(wide.reshape(-1, wide.shape[-1]).T)
            mean, variance = columns.mean(1), columns.var(1)
            blended = [
                momentum * a + (1 - momentum) * b
                for a, b in zip(old, (mean, variance), strict=True)
            ]
            statistics = [v.astype(scale.dtype) for v in (mean, variance, *blended)]
        y = (wide - mean) / np.sqrt(variance + epsilon) * scale + bias
        return [np.moveaxis(y, -1, channel).astype(x.dtype), *statistics]
