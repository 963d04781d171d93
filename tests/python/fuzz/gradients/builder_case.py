"""Random programs for `NetBuilder.gradients`: those of `fuzz.regions`, with layers among them."""

import itertools
import re

import numpy as np
import torch
from torch.nn import functional

import cinn
from fuzz import regions
from fuzz.gradients.builder_steps import DERIVED, EXACT, ROUNDING
from fuzz.gradients.case import GradientCase, weighted
from fuzz.regions import INPUTS, SHAPES
from support.eager_builder import EagerBuilder, key_of

STEPS = EXACT | ROUNDING


class Writer(regions.Writer):
    STEPS = STEPS

    def step(self, steps):
        operands = ", ".join(self.a(kind) for kind in INPUTS.values())
        return f"step({self.rng.choice(list(steps))!r}, {operands})"

    def layer(self):
        scalar = self.let("scalar", f"small(weighted({self.step(self.STEPS)}))")
        kind = self.rng.choice(["scalar", "row", "matrix"])
        self.let(kind, self.mixed(self.a(kind), scalar))

    def plain_statements(self):
        return [*super().plain_statements(), self.layer, self.layer]


class ExactWriter(Writer):
    STEPS = EXACT


class TorchBuilder(EagerBuilder):
    """The builder's methods on PyTorch's tensors."""

    add, subtract, multiply, mod = torch.add, torch.sub, torch.mul, torch.remainder
    max, min, less_than = torch.maximum, torch.minimum, torch.lt
    logical_and, logical_or, logical_not = torch.logical_and, torch.logical_or, torch.logical_not
    reduce_sum, reshape, transpose, concat = torch.sum, torch.reshape, torch.permute, torch.cat

    def cast(self, x, dtype):
        return x.to(getattr(torch, dtype))

    def fill_constant(self, shape, value, dtype):
        return torch.full(shape, value, dtype=getattr(torch, dtype))

    def value_of(self, size, dtype="int64"):
        return self.fill_constant([], size, dtype)

    def cumsum(self, x):
        return x.cumsum(-1)

    def nonzero(self, x):
        return x.nonzero().T

    def slice(self, x, *place, **strides):
        return x.reshape(-1)[self._positions(x, *place, **strides)]

    def slice_assign(self, x, values, *place, **strides):
        return self._written(x, self._positions(x, *place, **strides), values)

    def scatter_add(self, x, updates, index):
        return x.index_add(0, index, updates)

    def update(self, x, starts, values):
        """NumPy finds the places, since it checks them."""
        numbers = np.arange(values.numel()).reshape(values.shape)
        sources = torch.tensor(super().update(np.full(x.shape, -1), starts, numbers))
        return torch.cat([values.reshape(-1), x.new_zeros(1)])[sources].where(sources >= 0, x)

    def map(self, count, body):
        return torch.stack([body(i) for i in range(count)])

    def _positions(self, x, axes, starts, ends, strides=()):
        """PyTorch's slices cannot run backwards."""
        positions = np.arange(x.numel()).reshape(x.shape)[key_of(axes, starts, ends, strides)]
        return torch.tensor(positions.copy())

    def _written(self, x, positions, values):
        return x.reshape(-1).index_put((positions,), values).reshape(x.shape)


def _assigned(x, index, rows):
    for position, row in zip(index.tolist(), rows, strict=True):
        x = x.select_scatter(row, 0, position)
    return x


def _builder_names(b):
    def iota(shape, axis):
        return b._op("iota", shape=shape, axis=axis, dtype="float64")

    def weighted(x):
        flat = b.reshape(x, [-1])
        weights = b.scale(iota(flat.shape(), 0), 1.0, -1.5)
        return b.reshape(b.reduce_sum(b.multiply(flat, weights)), [])

    def identity(n):
        return b.cast(b.equal(iota([n, n], 0), iota([n, n], 1)), "float64")

    def small(x):
        """The remainder by 11, in a form that compiles faster than `mod`."""
        return b.subtract(x, b.scale(b.floor(b.divide(x, b.fill_constant([], 11.0))), 11.0))

    return {"weighted": weighted, "identity": identity, "small": small}


TORCH_NAMES = {
    "torch": torch,
    "F": functional,
    "weighted": weighted,
    "assigned": _assigned,
    "solve": torch.linalg.solve_triangular,
}


class BuilderCase(GradientCase):
    @staticmethod
    def written(rng, has_ties):
        writer = (ExactWriter if has_ties else Writer)(rng, INPUTS, [], itertools.count(), 1, False)
        writer.statements(rng.choice([1, 1, 2]))
        first, second, *_ = (f"weighted({name})" for name in reversed(writer.values))
        loss = f"b.add(b.multiply({first}, {second}), weighted({writer.step(STEPS)}))"
        lines = [*writer.lines, f"return {loss}"]
        return f"def f(N, M, {', '.join(INPUTS)}):\n" + "".join(f"    {x}\n" for x in lines)

    def inputs(self):
        rng = np.random.default_rng(self.seed)
        lengths = dict(zip("NM", rng.choice([2, 3, 4, 5, 9], 2), strict=True))
        shapes = ([lengths[n] for n in SHAPES[kind]] for kind in INPUTS.values())
        return [self.values(rng, shape, 0, 11) for shape in shapes]

    def _loss(self, b, names, lengths, inputs):
        scope = regions.helpers(b, "float64") | names | dict(zip("NM", lengths, strict=True))
        is_torch = isinstance(b, TorchBuilder)

        def step(text, *operands):
            own = scope | dict(zip(INPUTS, operands, strict=True))
            used = DERIVED.keys() & set(re.findall(r"\w+", text))
            own |= {name: eval(DERIVED[name][is_torch], own) for name in sorted(used)}
            return eval(STEPS[text] if is_torch else text, own)

        scope["step"] = step
        exec(self.source, scope)
        return scope["f"](*lengths, *inputs)

    def torch_loss(self, *tensors):
        return self._loss(TorchBuilder(), TORCH_NAMES, tensors[-1].shape, tensors)

    def compiled(self, target, *arrays):
        b = cinn.frontend.NetBuilder()
        lengths = list(map(cinn.frontend.Dim, "NM")) if self.is_dynamic else arrays[-1].shape
        shapes = ([lengths["NM".index(n)] for n in SHAPES[kind]] for kind in INPUTS.values())
        inputs = [b.create_input("float64", *pair) for pair in zip(shapes, INPUTS, strict=True)]
        names = _builder_names(b)
        loss = self._loss(b, names, lengths, inputs)
        if self.is_second:
            loss = b.sum(list(map(names["weighted"], b.gradients(loss, inputs))))
        outputs = [loss, *b.gradients(loss, inputs)]
        return list(map(cinn._core.host_copy, cinn.compile(b.build(), outputs, target)(*arrays)))
