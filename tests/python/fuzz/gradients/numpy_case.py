"""Random NumPy functions for `cinn.grad`. PyTorch runs the same source."""

import functools
import itertools
import re

import numpy as np
import scipy.special
import torch

import cinn
from cinn._errors import CinnTraceError
from fuzz.gradients import numpy_on_torch
from fuzz.gradients.case import GradientCase, Unsettled
from fuzz.gradients.numpy_steps import EXACT, ROUNDING, WRITES
from fuzz.python_case import executed
from fuzz.python_statements import indented

MODULES = {
    "np": np,
    "special": scipy.special,
    "sliding_window_view": np.lib.stride_tricks.sliding_window_view,
}
NAMES = ["st", "xy", "ma"]  # These are the variables of each rank.
STARTS = {"s": "S * 1", "t": "X[0] * 1", "x": "X.copy()", "y": "Y.copy()"}
STARTS |= {"m": "M.copy()", "a": "M.T + Y"}
DYNAMIC = {"X": {0: "N"}, "Y": {0: "N"}, "M": {0: "N", 1: "N"}, "k": {0: "N"}}
FLOATS = (0, 1, 2, 3)
# These are one module for all programs, so that cinn.jit rewrites them once. `B` bounds a value.
HELPERS = """\
def weighted(z):
    flat = np.ravel(z)
    return (flat * (np.arange(len(flat)) - 1.5)).sum()
def wrapped(z):
    return z - 7 * np.floor(z / 7) - 3
def squeezed(z):
    return 3 * z / (1 + z * z)
def second(f, *arguments):
    return sum([weighted(gradient) for gradient in cinn.grad(f, FLOATS)(*arguments)])
"""
SECOND = "def g(S, X, Y, M, k):\n    return second(f, S, X, Y, M, k)\n"


@functools.cache
def _helpers(on_torch):
    modules = numpy_on_torch.MODULES if on_torch else MODULES
    return executed(HELPERS, {"cinn": cinn, "FLOATS": FLOATS, **modules})


@functools.cache
def rank_of(step):
    """That of the variables which can hold its result. None if there are none."""
    length = 7
    ranks = {name: rank for rank, names in enumerate(NAMES) for name in names}
    scope = {name: np.ones((length,) * rank) for name, rank in ranks.items()}
    scope |= {"N": length, "i": 2, "j": 3, "k": np.arange(length), **MODULES}
    shape = np.shape(eval(step, scope))
    is_ragged = re.search(r"\[\w > \w\]|nonzero", step)
    return len(shape) if shape == (length,) * len(shape[:2]) and not is_ragged else None


class Writer:
    def __init__(self, rng, has_ties):
        self.rng, self.has_ties, self.numbers = rng, has_ties, itertools.count()
        self.counters, self.loops, self.depth = [], 0, 0
        self.changed = []  # Later statements prefer these variables, which makes chains.

    def a(self, rank):
        recent = [name for name in self.changed[-2:] if name in NAMES[rank]]
        return self.rng.choice([*NAMES[rank], *recent * 2])

    def target(self, rank):
        self.changed.append(self.a(rank))
        return self.changed[-1]

    def position(self):
        own = [f"{name} % N" for name in self.counters]
        others = ["0", "1", "N - 1", "k[1]", f"np.argmax({self.a(1)})"]
        return f"({self.rng.choice(own if own and self.rng.random() < 0.8 else others)})"

    def filled(self, step):
        names = {name: self.a(rank) for rank, names in enumerate(NAMES) for name in names}
        names |= {"i": self.position(), "j": self.position()}
        for name, rank in ("X", 1), ("M", 2):
            names[name] = self.target(rank) if re.search(rf"\b{name}\b", step) else name
        return re.sub(r"\b[stxymaijXM]\b", lambda match: names[match[0]], step)

    def assignment(self):
        step = self.rng.choice(EXACT if self.has_ties or self.rng.random() < 0.55 else ROUNDING)
        text, rank = self.filled(step), rank_of(step)
        if rank is None:
            text, rank = f"2 * weighted({text})", 0
        name = self.target(rank)
        return [f"{name} = B({self.rng.choice(['', '', f'{name} + '])}{text})"]

    def write(self):
        return [self.filled(self.rng.choice(WRITES))]

    def exchange(self):
        first, second = names = self.rng.choice(NAMES)
        self.changed += names
        return [f"{first}, {second} = {second}, {first}"]

    def test(self):
        counted = [f"{name} % 3 == 1" for name in self.counters]
        tests = ["s > 0", "s < t", "x[i] > y[j]", "x.sum() > 0.5", "k[i] > 1", "s > 0 or t > 0"]
        return self.filled(self.rng.choice(tests + counted * 2))

    def jump(self):
        jumps = ["break", "continue"] * self.loops + [f"return weighted({self.a(1)}) * s"]
        return [f"if {self.test()}:", f"    {self.rng.choice(jumps)}"]

    def block(self, counter=None):
        self.depth += 1
        self.loops += counter is not None
        self.counters += [counter] * (counter is not None)
        lines = self.statements(self.rng.choice([1, 1, 2]))
        self.depth -= 1
        self.loops -= counter is not None
        self.counters = [name for name in self.counters if name != counter]
        return indented(lines)

    def for_loop(self):
        counter = f"i{next(self.numbers)}"
        ranges = ["N", "N", "1, N", "N - 1, -1, -1", "2", "k[0]", "0, k[1] + 2, 2"]
        ranges += [*self.counters[-1:], "20"][:1]
        return [f"for {counter} in range({self.rng.choice(ranges)}):", *self.block(counter)]

    def while_loop(self):
        counter = f"i{next(self.numbers)}"
        head = f"while {counter} < 2 or ({counter} < 5 and ({self.test()})):"
        return [f"{counter} = 0", head, f"    {counter} += 1", *self.block(counter)]

    def collection(self):
        counter, items = f"i{next(self.numbers)}", f"items{next(self.numbers)}"
        lines = [f"{items} = []", f"for {counter} in range(N):"]
        lines += [f"    {items}.append({self.a(self.rng.randrange(2))} * 1)", *self.block(counter)]
        return [*lines, f"{self.target(0)} = B(2 * weighted(np.array({items})))"]

    def branch(self):
        lines = [f"if {self.test()}:", *self.block()]
        return lines if self.rng.random() < 0.4 else [*lines, "else:", *self.block()]

    def statements(self, count):
        plain = [self.assignment] * 10 + [self.write] * 7 + [self.exchange]
        plain += [self.jump] * self.depth
        nested = [self.for_loop] * 5 + [self.while_loop, self.branch] * 2 + [self.collection]
        lines = []
        for _ in range(count):
            nests = self.rng.random() < [0.4, 0.25, 0][self.depth]
            lines += self.rng.choice(nested if nests else plain)()
        return lines

    def source(self):
        lines = self.statements(self.rng.choice([1, 1, 1, 2, 2, 3]))
        last = self.filled(self.rng.choice(EXACT + ROUNDING))
        changed = " * ".join(f"weighted({name})" for name in dict.fromkeys(self.changed[-2:]))
        lines.append(f"return weighted({last}) + {changed or 0}")
        used = set(re.findall(r"\b\w\b", "\n".join(lines)))
        starts = [f"{name} = {text}" for name, text in STARTS.items() if name in used]
        body = indented(["N = len(X)", *starts, *lines])
        return "\n".join(["def f(S, X, Y, M, k):", *body]) + "\n"


class NumpyCase(GradientCase):
    @staticmethod
    def written(rng, has_ties):
        return Writer(rng, has_ties).source()

    def inputs(self):
        rng = np.random.default_rng(self.seed)
        length = rng.choice([3] * 5 + [4] * 4 + [5, 9])
        floats = [self.values(rng, (length,) * rank, -2, 3) for rank in (0, 1, 1, 2)]
        return [*floats, rng.integers(length, size=length)]

    def _scope(self, on_torch):
        helpers = _helpers(on_torch)
        bound = helpers["wrapped" if self.has_ties else "squeezed"]
        return executed(self.source + SECOND, helpers | {"B": bound})

    def torch_loss(self, *tensors):
        loss = self._scope(on_torch=True)["f"](*map(torch._numpy.ndarray, tensors)).tensor
        assert loss.ndim == 0 and loss.dtype == torch.float64
        return loss

    def compiled(self, target, *arrays):
        scope = self._scope(on_torch=False)
        jit = functools.partial(
            cinn.jit, target=target, dynamic=DYNAMIC if self.is_dynamic else None
        )
        function = cinn.value_and_grad(scope["g" if self.is_second else "f"], FLOATS)
        try:
            value, gradients = jit(function)(*arrays)
        except CinnTraceError:
            try:
                jit(scope["f"])(*arrays)
            except CinnTraceError:
                raise Unsettled("cinn.jit refuses the function without its gradient too") from None
            raise
        return [np.asarray(x) if target == "cpu" else x.numpy() for x in (value, *gradients)]
