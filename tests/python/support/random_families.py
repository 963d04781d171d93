"""Steps for the families of ops that the other random steps leave out."""

import numpy as np

import cinn
from support import philox
from support.convolution import Convolution
from support.dtypes import DTYPES, INTEGERS, NUMBERS, convert, epsilon, is_float, sample, widen
from support.elementwise import EXACT_BINARY, EXACT_UNARY, MATH_UNARY
from support.pooling import Pooling, sliding
from support.random_layers import image, longest, sum_error, weights
from support.random_program import require
from support.random_steps import method, partner, random_length, some_axes, with_an_axis
from support.resizing import resized
from support.running_totals import running_totals

cinn.register_packed_func("fuzz.flip", override=True)(lambda x: np.flip(x).copy())


def exact(p, suits=lambda value: True):
    return p.recent(lambda value: value.error == 0 and suits(value))


def shortest(x, axis):
    return min(array.shape[axis] for array in x.arrays)


def precise(x):
    return x.astype("float64") if is_float(x.dtype) else x


def is_small(x, size=3000):
    return max(array.size for array in x.arrays) < size


def any_dtype(p):
    p.add_input([random_length(p) for _ in range(p.integer(1, 3))], p.pick(DTYPES))


def any_unary(p):
    name = p.pick(list(EXACT_UNARY))
    x = exact(p, lambda value: value.dtype in EXACT_UNARY[name][0] and is_small(value, 20_000))
    p.apply(method(name), x, inexact=name == "rsqrt")


def any_binary(p):
    name = p.pick(list(EXACT_BINARY))
    x = exact(p, lambda value: value.dtype in EXACT_BINARY[name][0] and is_small(value, 20_000))
    y = partner(p, x)
    require(y.error == 0 and is_small(y, 20_000))
    p.apply(method(name), x, y)


def any_math(p):
    x, name = exact(p, lambda value: is_float(value.dtype)), p.pick([*MATH_UNARY, "gelu", "pow"])
    require(name not in ("erf", "gelu") or is_small(x, 300 if x.dtype == "float64" else 20_000))
    if name in ("asin", "acos", "atanh"):
        x = p.apply(method("scale", 0.9 / max(x.magnitude, 1)), x)
    elif name in ("log", "log2", "log10", "acosh", "pow"):
        x = p.apply(lambda b, x: b.scale(b.abs(x), 1, 1), x)
    operands = [x, partner(p, x)] if name == "pow" else [x]
    require(operands[-1].error == 0)
    p.apply(method(name), *operands, error=(name == "gelu") * 1e-6 * x.magnitude, inexact=True)


def bitcast(p):
    """To integers, as floats could be NaN. The sign of a zero is not kept track of."""
    x = exact(p, lambda value: value.dtype in INTEGERS or value in p.inputs)
    require(x.dtype != "bool")
    dtype = p.pick([name for name in INTEGERS if np.dtype(name).itemsize <= x.arrays[0].itemsize])
    same_width = np.dtype(dtype).itemsize == x.arrays[0].itemsize

    def model(x):
        return x.view(dtype) if same_width else x.copy()[..., None].view(dtype)

    p.apply(method("bitcast_convert", dtype), x, model=model)


def other_reductions(p):
    x = exact(p, lambda value: value.rank > 0 and not is_float(value.dtype))
    name = p.pick(["reduce_all", "reduce_any"]) if x.dtype == "bool" else "reduce_prod"
    p.apply(method(name, some_axes(p, x), p.chance(0.5)), x)


def ranges(p):
    p.add_constant(method("arange", p.integer(0, 3), p.integer(20, 99), 3, p.pick(NUMBERS)))


def draw(p):
    shape, dtype = [p.pick([1, 3, 8, 17]) for _ in range(p.integer(1, 2))], p.pick(INTEGERS)
    number = len(p.values)
    attributes = {"min": 3, "max": 100, "seed": philox.SEED, "dtype": dtype, "draw": number}
    p.add_constant(
        lambda b: b._op("randint", shape=shape, **attributes),
        philox.integers(shape, 3, 100, number).astype(dtype),
    )


def meshgrid(p):
    x = p.recent(lambda value: value.rank == 1)
    y, part = p.add_input([random_length(p)], x.dtype), p.integer(0, 1)
    p.apply(lambda b, *xs: b.meshgrid(list(xs))[part], x, y, error=x.error)


def pad_by_mode(p):
    x, _ = with_an_axis(p)
    mode = p.pick(["edge", "reflect", "wrap"])
    amounts = [[p.integer(0, min(2, shortest(x, d) - 1)) for _ in "ab"] for d in range(x.rank)]
    function = method("pad", amounts, 0, mode)
    p.apply(function, x, error=x.error, model=lambda x: np.pad(x, amounts, mode))


def slice_assign(p):
    x, axis = with_an_axis(p)
    count = p.integer(1, shortest(x, axis))
    new = p.add_input([*x.shape[:axis], count, *x.shape[axis + 1 :]], x.dtype)
    start = p.integer(0, shortest(x, axis) - count)

    def model(x, new):
        x = x.copy()
        np.moveaxis(x, axis, 0)[start : start + count] = np.moveaxis(new, axis, 0)
        return x

    function = method("slice_assign", [axis], [start], [start + count])
    p.apply(function, x, new, error=x.error, model=model)


def gather_nd(p):
    x = p.recent(lambda value: value.rank > 1)
    index = p.add_input([random_length(p), 2], "int64", min(shortest(x, 0), shortest(x, 1)))
    p.apply(method("gather_nd"), x, index, error=x.error, model=lambda x, i: x[i[:, 0], i[:, 1]])


def one_hot(p):
    index, dtype = p.add_input([random_length(p)], "int32", 7), p.pick(NUMBERS)

    def function(b, index):
        on, off = (b.fill_constant([1], value, "", dtype) for value in (5, 2))
        return b.one_hot(index, on, off, 6, -1, dtype)

    p.apply(function, index, model=lambda i: convert(2 + 3 * (i[:, None] == range(6)), dtype))


def scatter_assign(p):
    x, axis = with_an_axis(p)
    updates = p.add_input([*x.shape[:axis], 4, *x.shape[axis + 1 :]], x.dtype)
    index = p.add_input([4], "int64", shortest(x, axis))

    def model(x, updates, index):
        x = x.copy()
        for i, update in zip(index, np.moveaxis(updates, axis, 0), strict=True):
            np.moveaxis(x, axis, 0)[i] = update
        return x

    p.apply(method("scatter_assign", axis), x, updates, index, error=x.error, model=model)


def order(p):
    x = exact(p, lambda value: value.rank > 0)
    axis = p.integer(0, x.rank - 1)
    k = p.integer(1, shortest(x, axis))

    def positions(x):
        return np.argsort(widen(x), axis, stable=True)

    if p.chance(0.5):
        p.apply(lambda b, x: b.argsort(x, axis)[0], x, model=lambda x: positions(x).astype("int32"))
    else:
        p.apply(
            lambda b, x: b.top_k(x, k, axis, False)[1],
            x,
            model=lambda x: positions(x).take(range(k), axis),
        )


def large_matmul(p):
    """With weights that are packed, and tiles with ragged edges."""
    depth, columns = p.pick([7, 64, 130, 600]), p.pick([7, 16, 50, 129])
    x = p.add_input([*[2] * p.chance(0.3), random_length(p), depth], p.pick(NUMBERS))
    transposed = p.chance(0.5)
    w = weights(p, [columns, depth] if transposed else [depth, columns], x.dtype)
    error = sum_error(1, x, w) * depth**0.5
    p.apply(method("matmul", False, transposed), x, w, error=error)


def solve(p):
    size, dtype = p.pick([1, 3, 8, 37]), p.pick(["float32", "float64"])
    root = sample(p.rng, [size, size], "float64") / size
    matrix = (root @ root.T + np.eye(size)).astype(dtype)
    a, error = p.add_constant(method("constant", matrix)), 4 * size * epsilon(dtype)
    factor = p.apply(method("cholesky"), a, error=error, model=np.linalg.cholesky)
    y = p.add_input([size, random_length(p)], dtype)
    error = 4 * error * y.magnitude
    p.apply(method("triangular_solve"), factor, y, error=error, model=np.linalg.solve)


def convolution_gradient(p):
    dy, stride = image(p), p.integer(1, 2)
    require(all(isinstance(length, int) for length in dy.shape[1:]))
    w = weights(p, [dy.shape[1], p.pick([1, 3]), 3, 3], dy.dtype)
    convolution = Convolution([stride] * 2, [1, 1], [1, 1], [1, 1])

    def model(dy, w):
        shape = [len(dy), w.shape[1], *[(length - 1) * stride + 1 for length in dy.shape[2:]]]
        return convolution.backward_data(precise(w), precise(dy), shape).astype(dy.dtype)

    function = method("conv2d_transpose", [stride] * 2, [1, 1])
    p.apply(function, dy, w, error=sum_error(9 * dy.shape[1], dy, w), model=model)


def pool_gradient(p):
    x, kind = image(p), p.pick(["max", "avg"])
    require(x.error == 0 and is_float(x.dtype) and is_small(x, 500))
    window = kind, [3, 3], [1, 1], [1, 1]
    dy = p.add_input(x.shape, x.dtype)

    def model(x, dy):
        pooling = Pooling(kind, [sliding(length, 3, 1, 1, 1) for length in x.shape[2:]])
        return pooling.backward(x, dy).astype(x.dtype)

    def function(b, x, dy):
        return b.pool2d_grad(x, b.pool2d(x, *window), dy, *window)

    p.apply(function, x, dy, error=sum_error(9, dy), model=model)


def relu_gradient(p):
    x = exact(p, lambda value: value.dtype != "bool")
    dy = p.add_input(x.shape, x.dtype)
    p.apply(method("relu_grad"), dy, x, model=lambda dy, x: np.where(x > 0, dy, np.zeros_like(dy)))


def resize(p):
    x, mode = image(p), p.pick(["nearest", "bilinear", "bicubic"])
    require(is_float(x.dtype) and max(longest(x, 2), longest(x, 3)) < 40)
    lengths = [p.pick([1, 4, 9, 17]) for _ in range(2)]
    p.apply(
        method("resize", lengths, mode),
        x,
        error=x.error if mode == "nearest" else sum_error(8, x),
        model=lambda x: resized(x, lengths, mode).astype(x.dtype),
    )


def rms_norm(p):
    """An epsilon of 1 bounds the slope."""
    x = p.recent(lambda value: is_float(value.dtype) and value.rank > 0)

    def model(x):
        return (precise(x) / np.sqrt((precise(x) ** 2).mean(-1, keepdims=True) + 1)).astype(x.dtype)

    error = 4 * (x.error + 2 * epsilon(widen(x.arrays[0]).dtype) * x.magnitude)
    p.apply(lambda b, x: b.rms_norm(x, epsilon=1.0), x, error=error, inexact=True, model=model)


def recurrence(p):
    x = p.recent(lambda value: value.dtype in INTEGERS and value.rank == 2)
    first = p.add_input(x.shape[1:], x.dtype)

    def model(state, x):
        return np.stack([state := state * 3 + item for item in x])

    p.apply(lambda b, *xs: running_totals(b, *xs, factor=3), first, x, model=model)


def callback(p):
    def function(b, x):
        return b.call_packed("fuzz.flip", [x], [(x.shape(), x.type())])[0]

    x = p.recent(lambda value: value.rank > 0)
    p.apply(function, x, error=x.error, model=np.flip)


FAMILIES = [any_dtype, any_unary, any_unary, any_binary, any_binary, any_math, bitcast, ranges]
FAMILIES += [other_reductions, draw, meshgrid, pad_by_mode, slice_assign, gather_nd, one_hot]
FAMILIES += [scatter_assign, order, large_matmul, solve, convolution_gradient, pool_gradient]
FAMILIES += [relu_gradient, resize, rms_norm, recurrence, callback]
