"""The steps that add layers of networks, in the patterns that passes look for."""

import contextlib

from support import random_steps
from support.dtypes import epsilon, is_float, widen
from support.random_program import UnsuitableError, require
from support.random_steps import LIKELY_DTYPES, method, partner, random_length, with_an_axis

LAYER_DTYPES = ["float32"] * 5 + ["float64", "float16", "int32"]


def weights(p, shape, dtype):
    """A constant, as far as the shape allows, or at times an input."""
    if p.chance(0.2) or not all(isinstance(length, int) for length in shape):
        return p.add_input(shape, dtype)
    return p.add_constant(method("constant", p.sample(shape, dtype)))


def recent_or_new(p, suits, shape):
    with contextlib.suppress(UnsuitableError):
        return p.recent(lambda value: value.dtype != "bool" and suits(value))
    return p.add_input(shape, p.pick(LAYER_DTYPES))


def sum_error(count, x, y=None):
    """Of a sum of `count` elements or products. A folded scale also leaves out a rounding."""
    if not is_float(x.dtype):
        return 0
    size, error = (y.magnitude, y.error) if y else (1, 0)
    rounding = 4 * epsilon(widen(x.arrays[0]).dtype) + epsilon(x.dtype)
    return count * (x.magnitude * (size * rounding + error) + size * x.error)


def longest(x, axis):
    return max(array.shape[axis] for array in x.arrays)


def constants(p):
    dtype, shape = p.pick(LIKELY_DTYPES), [p.pick([1, 3, 8]) for _ in range(p.integer(0, 2))]
    p.apply(method("abs"), weights(p, shape, dtype))


def fills(p):
    dtype, shape = p.pick(LIKELY_DTYPES), [p.pick([1, 3, 8]) for _ in range(p.integer(0, 2))]
    fill = method("fill_constant", shape, p.pick([0, 1, -3, 2.5]), "", dtype)
    for _ in range(2):
        p.add_constant(fill)
        p.pick([random_steps.scale, random_steps.cast, random_steps.rearrange])(p)


def around_a_product(p, x):
    """`x`, perhaps under ops that can fold into a matmul, and whether it is now transposed."""
    transposed = p.chance(0.4)
    if transposed:
        axes = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
        x = p.apply(method("transpose", axes), x, error=x.error)
    if p.chance(0.3):
        x = p.apply(p.pick([method("scale", 3), method("identity")]), x, error=3 * x.error)
    return x, transposed


def matmul(p):
    shape = [p.pick([1, 2]), random_length(p), p.pick([1, 3, 8, 17])][p.integer(0, 1) :]
    x = recent_or_new(p, lambda value: value.rank > 1 and longest(value, -1) < 40, shape)
    depth, columns = x.shape[-1], p.pick([1, 2, 5, 16])
    count = longest(x, -1)
    x, transpose_x = around_a_product(p, x)
    first, transpose_w = around_a_product(p, weights(p, [depth, columns], x.dtype))
    for is_sibling in range(p.integer(1, 2)):
        w = weights(p, first.shape, x.dtype) if is_sibling else first
        y = p.apply(method("matmul", transpose_x, transpose_w), x, w, error=sum_error(count, x, w))
        y, _ = around_a_product(p, y)
        if p.chance(0.5):
            bias = partner(p, y)
            p.apply(method("add"), y, bias, error=y.error + bias.error)


def batch_norm(p, x):
    require(is_float(x.dtype))
    dtype = widen(x.arrays[0]).dtype
    scale, bias, mean, variance = p.rng.uniform(0.5, 1, (4, x.shape[1])).astype(dtype)
    parameters = [p.add_constant(method("constant", v)) for v in (scale, bias, mean, variance)]
    error = 1.5 * x.error + 8 * epsilon(dtype) * (x.magnitude + 1)
    return p.apply(lambda b, *xs: b.batchnorm(*xs)[0], x, *parameters, error=error)


def image(p):
    def suits(value):
        is_small = max(array.size for array in value.arrays) < 3000
        return value.rank == 4 and is_small and isinstance(value.shape[1], int)

    return recent_or_new(p, suits, [p.pick([1, 2, *p.symbols]), p.pick([1, 2, 4]), 5, 6])


def convolution(p):
    x, size = image(p), p.pick([1, 3])
    channels = x.shape[1]
    require(channels < 20)
    groups = p.pick([1, 1, channels])
    w = weights(p, [groups * p.pick([1, 2, 4]), channels // groups, size, size], x.dtype)
    function = method("conv2d", [p.pick([1, 1, 2])] * 2, [size // 2] * 2, [1, 1], groups)
    y = p.apply(function, x, w, error=sum_error(w.shape[1] * size * size, x, w))
    if p.chance(0.6):
        batch_norm(p, y)
    p.pick([random_steps.unary, random_steps.binary, pool, pad, convolution])(p)


def pool(p):
    x = image(p)
    require(is_float(x.dtype))
    kind, stride = p.pick(["max", "avg"]), p.integer(1, 2)
    error = x.error if kind == "max" else sum_error(1, x)
    p.apply(method("pool2d", kind, [3, 2], [stride] * 2, [1, 1]), x, error=error)


def pad(p):
    x, _ = with_an_axis(p)
    p.apply(method("pad", p.rng.choice([0, 0, 1, 2], (x.rank, 2)).tolist()), x, error=x.error)


def tile(p):
    x, _ = with_an_axis(p)
    p.apply(method("tile", p.rng.choice([1, 1, 2, 3], x.rank).tolist()), x, error=x.error)


def cumsum(p):
    x, axis = with_an_axis(p)
    require(x.dtype != "bool")
    p.apply(method("cumsum", axis), x, error=sum_error(longest(x, axis), x))


def sort(p):
    x, axis = with_an_axis(p)
    p.apply(method("sort", axis), x, error=x.error)


def scatter(p):
    x, axis = with_an_axis(p)
    require(x.dtype != "bool")
    updates = p.add_input([*x.shape[:axis], 3, *x.shape[axis + 1 :]], x.dtype)
    index = p.add_input([3], "int32", min(array.shape[axis] for array in x.arrays))
    error = sum_error(1, x) + sum_error(3, updates)
    p.apply(method("scatter_add", axis), x, updates, index, error=error)


def layer_norm(p):
    """An epsilon of 1 bounds the slope."""
    x = p.recent(lambda value: is_float(value.dtype) and value.rank > 0)
    error = 4 * (x.error + 2 * epsilon(widen(x.arrays[0]).dtype) * x.magnitude)
    p.apply(lambda b, x: b.layer_norm(x, epsilon=1.0), x, error=error, inexact=True)


def tall_reduce(p):
    x = p.add_input([p.pick([33, 40]), 32, p.pick([1, 3, *p.symbols])], p.pick(LAYER_DTYPES))
    p.apply(method(p.pick(["reduce_max", "reduce_min"]), [0, 1], p.chance(0.5)), x)


LAYERS = [constants, fills, matmul, convolution, pool, pad, tile, cumsum, sort, scatter, layer_norm]


def layered_program(seed, symbolic=False, first_step=random_steps.new_input):
    """One step in four is a layer."""
    return random_steps.random_program(seed, symbolic, first_step, random_steps.STEPS + LAYERS)
