"""The steps by which a random program grows. Each says how it passes on its operands' errors."""

import contextlib

import numpy as np

from support.dtypes import DTYPES, epsilon, is_float, widen
from support.model import shape_of
from support.random_program import RandomProgram, UnsuitableError, require

LIKELY_DTYPES = ["float32"] * 10 + ["int32"] * 4 + ["float64"] * 2 + DTYPES
END = 2**31 - 1


def method(name, *arguments):
    return lambda b, *xs: getattr(b, name)(*xs, *arguments)


def random_length(p):
    return p.pick(p.symbols) if p.symbols and p.chance(0.45) else p.pick(p.lengths)


def with_an_axis(p):
    x = p.recent(lambda value: value.rank > 0)
    return x, p.integer(0, x.rank - 1)


def some_axes(p, x):
    return [int(d) for d in p.rng.permutation(x.rank)[: p.pick([1, 1, 1, 2, 2, 5])]]


def broadcast_together(p, x, y):
    pairs = list(zip(x.shape[::-1], y.shape[::-1], strict=False))
    return all(a == b or 1 in (a, b) for a, b in pairs) and all(
        np.prod(np.broadcast_shapes(a.shape, b.shape)) <= p.largest_size
        for a, b in zip(x.arrays, y.arrays, strict=True)
    )


def partner(p, x):
    """A value that can be the other operand beside `x`."""
    if p.chance(0.75):
        with contextlib.suppress(UnsuitableError):
            return p.recent(
                lambda y: y is not x and y.dtype == x.dtype and broadcast_together(p, x, y)
            )
    shape = [1 if p.chance(0.3) else length for length in x.shape]
    return p.add_input(shape[p.pick([0, 0, 1, 2]) :], x.dtype)


def new_input(p):
    p.add_input(
        [random_length(p) for _ in range(p.pick([0, 1, 2, 2, 2, 3, 3, 4]))], p.pick(LIKELY_DTYPES)
    )


def unary(p):
    x = p.recent(lambda value: value.dtype != "bool")
    names = ["abs", "negative", "relu", "identity"] + ["floor", "round", "sign"] * (x.error == 0)
    p.apply(method(p.pick(names)), x, error=x.error)


def math_function(p):
    x = p.recent(lambda value: is_float(value.dtype))
    name = p.pick(["tanh", "sin", "cos", "atan", "sigmoid", "asinh", "exp"])
    slope = np.exp(min(x.magnitude, 50)) if name == "exp" else 1
    p.apply(method(name), x, error=slope * x.error, inexact=True)


def scale(p):
    x = p.recent(lambda value: value.dtype != "bool")
    factor = p.pick([1, 2, 3] + [0.5, -0.25] * is_float(x.dtype))
    p.apply(method("scale", factor, p.pick([0, 1, 3])), x, error=abs(factor) * x.error)


def cast(p):
    x = p.recent()
    p.apply(method("cast", p.pick(LIKELY_DTYPES)), x, error=x.error)


def binary(p):
    x = p.recent()
    y = partner(p, x)
    names = ["add", "multiply", "max", "min"] + ["subtract"] * (x.dtype != "bool")
    if not is_float(x.dtype):
        names += ["bitwise_xor"] + ["floor_divide", "mod"] * (x.dtype != "bool")
    name = p.pick(names)
    error = (
        x.error * y.magnitude + y.error * x.magnitude if name == "multiply" else x.error + y.error
    )
    p.apply(method(name), *((x, y) if p.chance(0.5) else (y, x)), error=error)


def divide(p):
    x = p.recent(lambda value: is_float(value.dtype))
    y = partner(p, x)
    divisor = p.apply(lambda b, y: b.scale(b.abs(y), 1, 1), y, error=y.error)
    p.apply(method("divide"), x, divisor, error=x.error + x.magnitude * divisor.error)


def select(p):
    x = p.recent(lambda value: value.error == 0)
    y = partner(p, x)
    condition = p.apply(
        method(p.pick(["less_than", "greater_equal", "equal"])), x, y, error=y.error
    )
    chosen = p.recent(lambda value: value.shape == condition.shape)
    other = partner(p, chosen)
    p.apply(method("select"), condition, chosen, other, error=chosen.error + other.error)


def transpose(p):
    x = p.recent(lambda value: value.rank > 1)
    p.apply(method("transpose", p.rng.permutation(x.rank).tolist()), x, error=x.error)


def reshape(p):
    """Regroups a run of axes. Those before it are copied, and those after must be constants."""
    x, first = with_an_axis(p)
    last = p.integer(first, x.rank - 1)
    require(all(isinstance(length, int) for length in x.shape[last + 1 :]))
    count = int(
        np.prod([length for length in x.shape[first : last + 1] if isinstance(length, int)])
    )
    factor = p.pick([d for d in range(1, min(count, 300) + 1) if count % d == 0])
    shape = [0] * first + p.pick([[-1], [-1, factor], [factor, -1]]) + x.shape[last + 1 :]
    p.apply(method("reshape", shape), x, error=x.error)


def broadcast(p):
    x = p.recent(lambda value: value.rank > 0)
    position, length = p.integer(0, x.rank), p.pick([2, 3, 8, 17])
    axes = [d + (d >= position) for d in range(x.rank)]

    def function(b, x):
        return b.broadcast_to(x, [*shape_of(x)[:position], length, *shape_of(x)[position:]], axes)

    p.apply(function, x, error=x.error)


def rearrange(p):
    x, axis = with_an_axis(p)
    options = [
        method("reverse", some_axes(p, x)),
        method("repeat", p.integer(1, 3), axis),
        method("expand_dims", [p.integer(0, x.rank)]),
    ]
    p.apply(p.pick(options), x, error=x.error)


def take_slice(p):
    x, axis = with_an_axis(p)
    length = x.arrays[0].shape[axis]
    low, high = p.pick([0, 1, length // 2, -2]), p.pick([END, END, -1, length // 2 + 1])
    stride = p.pick([1, 1, 1, 2, 3, -1, -2])
    start, end = (low, high) if stride > 0 else (high, low or -END)
    p.apply(lambda b, x: b.slice(x, [axis], [start], [end], strides=[stride]), x, error=x.error)


def split(p):
    x, axis = with_an_axis(p)
    shortest = min(array.shape[axis] for array in x.arrays)
    require(shortest > 1)
    sections, part = [p.integer(1, shortest - 1), -1], p.integer(0, 1)
    p.apply(lambda b, x: b.split(x, sections, axis)[part], x, error=x.error)


def concat(p):
    x, axis = with_an_axis(p)

    def fits(y):
        return (
            y.dtype == x.dtype
            and y.rank == x.rank
            and all(y.shape[d] == x.shape[d] for d in range(x.rank) if d != axis)
        )

    if p.chance(0.4):
        p.add_input([*x.shape[:axis], random_length(p), *x.shape[axis + 1 :]], x.dtype)
    pieces = [p.recent(fits) for _ in range(p.integer(1, 2))]
    pieces.insert(p.integer(0, 1), x)
    p.apply(
        lambda b, *xs: b.concat(list(xs), axis), *pieces, error=max(piece.error for piece in pieces)
    )


def gather(p):
    x, axis = with_an_axis(p)
    shape = [random_length(p)]
    if p.chance(0.3):
        shape = x.shape[:axis] + shape + x.shape[axis + 1 :]
    index = p.add_input(
        shape, p.pick(["int32", "int64"]), min(array.shape[axis] for array in x.arrays)
    )
    p.apply(method("gather", axis), x, index, error=x.error)


def reduce(p, keep_dim=None):
    x = p.recent(lambda value: value.rank > 0)
    axes = some_axes(p, x)
    name = p.pick(["reduce_sum", "reduce_sum", "reduce_max", "reduce_min"])
    error = x.error
    if name == "reduce_sum" and is_float(x.dtype):
        terms = [
            np.abs(array.astype("float64")) * (8 * epsilon(widen(array).dtype)) + x.error
            for array in x.arrays
        ]
        error = max(float(array.sum(tuple(axes)).max()) for array in terms)
    return x, p.apply(method(name, axes, keep_dim or p.chance(0.4)), x, error=error)


def reduce_and_broadcast_back(p):
    x, reduced = reduce(p, keep_dim=True)
    p.apply(
        method("add" if x.dtype == "bool" else "subtract"),
        x,
        reduced,
        error=x.error + reduced.error,
    )


def argmax(p):
    x, axis = with_an_axis(p)
    p.apply(method(p.pick(["argmax", "argmin"]), axis, p.chance(0.5)), x, error=x.error)


def softmax(p):
    x = p.recent(lambda value: is_float(value.dtype) and value.rank > 0)
    error = x.error + 4 * epsilon(widen(x.arrays[0]).dtype)
    p.apply(method("softmax", some_axes(p, x)), x, error=error, inexact=True)


STEPS = [new_input, unary, math_function, scale, cast, divide, select, broadcast, rearrange, split]
STEPS += [gather, argmax, softmax, *[transpose, reshape, take_slice, concat] * 2]
STEPS += [*[reduce, reduce_and_broadcast_back] * 2, *[binary] * 6]


def large_input(p):
    """Large enough for threads, tiles and reductions in several parts."""
    shape = [p.pick([1, 2, 3, 8, 17, 64, 100, 1000, 4099]) for _ in range(p.integer(0, 3))]
    shape.insert(p.integer(0, len(shape)), p.integer(60_000, 200_000) // int(np.prod(shape)) + 1)
    p.add_input(shape, p.pick(LIKELY_DTYPES))


def random_program(seed, symbolic=False, first_step=new_input, steps=STEPS):
    return RandomProgram(seed, symbolic).grow(first_step, steps)
