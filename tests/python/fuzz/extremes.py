"""Random programs whose floats include infinities, NaN and the ends of the finite range.

Exact ops must give NumPy's bits. Any other op ends its branch, since a rounding of a huge value
could change all that follows. It is compared wherever its true result is finite.
"""

import functools
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from support import random_families as families
from support import random_layers as layers
from support import random_steps as steps
from support.compare import assert_within
from support.convolution import Convolution
from support.dtypes import edge_values, epsilon, is_float, sample, widen
from support.model import Model
from support.random_families import precise
from support.random_layers import image, weights
from support.random_program import RandomProgram, Value, require
from support.random_steps import method, some_axes, with_an_axis

# Scaling by a power of two may lose this much to underflow.
SMALLEST = {"float32": 1e-30, "float64": 1e-290}


@dataclass(eq=False)
class Bounded(Value):
    sizes: list = None  # For each element, the magnitude that its roundings are relative to.

    def check(self, got, binding):
        want, size = self.arrays[binding].astype("float64"), self.sizes[binding]
        assert (got.dtype, got.shape) == (self.dtype, want.shape)
        inner, info = widen(got).dtype, ml_dtypes.finfo(got.dtype)
        with np.errstate(all="ignore"):
            bound = 32 * epsilon(inner) * size + epsilon(got.dtype) * np.abs(want)
            bound = bound + float(info.smallest_subnormal) + SMALLEST[inner.name]
            counts = np.abs(want) + bound < float(info.max)
        assert_within(got[counts], want[counts], bound[counts])


def magnitudes(x):
    return np.abs(x.astype("float64")) if is_float(x.dtype) else x


def largest_sum(x):
    return float(np.finfo(widen(x).dtype).max)


class ExtremeProgram(RandomProgram):
    largest_value = None

    def sample(self, shape, dtype):
        x = sample(self.rng, shape, dtype)
        if is_float(dtype) and self.chance(0.7):
            edges = edge_values(dtype)
            limit = edges[np.isfinite(edges)].max()
            kinds = self.pick([edges, edges, [limit, -limit], [np.inf], [-np.inf], [-limit]])
            count = self.pick([1, 2, 5, x.size // 10 + 1])
            x.flat[self.rng.integers(x.size, size=count)] = self.rng.choice(kinds, count)
        return x

    def _turns_on_the_sign_of_a_zero(self, model, operands):
        """That sign is not defined after a maximum, and dividing would make it an infinity's."""
        if all(value in self.inputs or not is_float(value.dtype) for value in operands):
            return False

        def with_other_zeros(*xs):
            return model(*[np.where(x == 0, -x, x) if is_float(x.dtype) else x for x in xs])

        pairs = zip(*(self.modelled(f, operands) for f in (model, with_other_zeros)), strict=True)
        return not all(np.array_equal(widen(a), widen(b), equal_nan=True) for a, b in pairs)

    def apply(self, function, *operands, error=0.0, inexact=False, model=None, sizes=None):
        """`sizes` bounds each element. By default, an op that rounds is a sum of products."""
        require(not any(isinstance(value, Bounded) for value in operands))
        model = model or functools.partial(function, Model())
        if not (error or inexact or sizes):
            require(not self._turns_on_the_sign_of_a_zero(model, operands))
            return super().apply(function, *operands, model=model)
        arrays = self.modelled(model, operands)

        def sums_of_magnitudes(*xs):
            # Past the largest float, a sum may overflow in one order and not in another.
            total = np.asarray(model(*map(magnitudes, xs)))
            return np.where(total < largest_sum(xs[0]), total, np.inf)

        sizes = sizes or ((lambda *xs: magnitudes(model(*xs))) if inexact else sums_of_magnitudes)
        with np.errstate(all="ignore"):
            each = [sizes(*xs) for xs in zip(*[value.arrays for value in operands], strict=True)]
        value = Bounded(self.built(function, operands), arrays, 0, function, operands, each)
        self.leaves.append(value)
        return value


def floats(p, suits=lambda value: True):
    return p.recent(lambda value: is_float(value.dtype) and value.rank > 0 and suits(value))


def float_input(p):
    shape = [steps.random_length(p) for _ in range(p.integer(1, 3))]
    p.add_input(shape, p.pick(["float32"] * 4 + ["float64", "float16", "bfloat16"]))


def product(p):
    """Products keep the plain order, so they are exact."""
    x = floats(p)
    axes = sorted(some_axes(p, x))

    def total(x):
        rows = np.moveaxis(widen(x), axes, range(len(axes)))
        rows = rows.reshape(-1, *rows.shape[len(axes) :])
        return np.expand_dims(np.multiply.accumulate(rows)[-1], axes).astype(x.dtype)

    if p.chance(0.6):
        p.apply(method("reduce_prod", axes, True), x, model=total)
    else:
        p.apply(
            lambda b, x: b._op("cumprod", x, axis=axes[0]),
            x,
            model=lambda x: np.cumprod(widen(x), axes[0]).astype(x.dtype),
        )


def total(p):
    x = floats(p)
    p.apply(p.pick([method("reduce_sum", some_axes(p, x), True), method("cumsum")]), x, error=1)


def pool(p):
    x, kind = image(p), p.pick(["max", "avg"])
    require(is_float(x.dtype))
    function = method("pool2d", kind, [3, 2], [p.integer(1, 2)] * 2, [1, 1])

    def sizes(x):
        mean = function(Model(), magnitudes(x))
        return np.where(6 * mean < largest_sum(x), mean, np.inf)

    p.apply(function, x, sizes=sizes if kind == "avg" else None)


def softmax(p):
    x, axis = with_an_axis(p)
    require(is_float(x.dtype))
    p.apply(method("softmax", [axis]), x, sizes=lambda x: np.ones(x.shape))


def matmul(p):
    x = floats(p, lambda value: value.rank > 1)
    w = weights(p, [x.shape[-1], p.pick([1, 5, 16, 50])], x.dtype)
    p.apply(method("matmul"), x, w, error=1)


def convolution_and_norm(p):
    """The larger image takes Winograd's way, whose error goes by the largest weight."""
    if is_large := p.chance(0.15):
        x = p.add_input([p.pick([1, *p.symbols[:1]]), 32, 14, p.pick([14, 15])], "float32")
        require(layers.longest(x, 0) < 4)
    else:
        x = image(p)
        require(is_float(x.dtype))
    outputs, stride = (32, 1) if is_large else (p.pick([1, 4]), p.integer(1, 2))
    w = sample(p.rng, [outputs, x.shape[1], 3, 3], "float32") * p.pick([0.01, 0.2, 5])
    w, has_norm = w.astype(x.dtype), p.chance(0.5) and x.dtype in SMALLEST
    norm = p.rng.uniform(0.1, 3, (4, outputs)).astype(x.dtype)

    def convolved(b, x, w):
        return b.conv2d(x, b.constant(w), [stride] * 2, [1, 1])

    def function(b, x):
        y = convolved(b, x, w)
        return b.batchnorm(y, *map(b.constant, norm))[0] if has_norm else y

    def sizes(x):
        fits = convolved(Model(), magnitudes(x), magnitudes(w)) < largest_sum(x)
        bound = convolved(Model(), magnitudes(x), np.full(w.shape, magnitudes(w).max()))
        return np.where(fits, 10 * (bound + 3) if has_norm else bound, np.inf)

    p.apply(function, x, sizes=sizes)


def transposed_convolution(p):
    x = image(p)
    require(is_float(x.dtype) and all(isinstance(length, int) for length in x.shape[1:]))
    size, stride, dilation, padding = (p.integer(low, 3) for low in (1, 1, 1, 0))
    w = weights(p, [x.shape[1], p.pick([1, 3]), size, size], x.dtype)
    lengths = [(n - 1) * stride + (size - 1) * dilation + 1 - 2 * padding for n in x.shape[2:]]
    require(min(lengths) > 0)
    convolution = Convolution([stride] * 2, [padding] * 2, [padding] * 2, [dilation] * 2)

    def model(x, w):
        shape = [len(x), w.shape[1], *lengths]
        return convolution.backward_data(precise(w), precise(x), shape).astype(x.dtype)

    function = method("conv2d_transpose", [stride] * 2, [padding] * 2, [dilation] * 2)
    p.apply(function, x, w, error=1, model=model)


EXTREME_STEPS = [float_input, product, product, total, softmax, matmul, convolution_and_norm]
EXTREME_STEPS += [transposed_convolution, pool, layers.pad, layers.sort, layers.scatter]
EXTREME_STEPS += [steps.unary, steps.math_function, steps.scale, steps.cast, steps.divide]
EXTREME_STEPS += [steps.select, steps.broadcast, steps.rearrange, steps.gather, steps.argmax]
EXTREME_STEPS += [steps.transpose, steps.reshape, steps.take_slice, steps.concat, steps.reduce]
EXTREME_STEPS += [families.any_unary, families.any_binary, families.pad_by_mode, families.order]
EXTREME_STEPS += [families.relu_gradient, families.slice_assign, *[steps.binary] * 4]
