"""Random loops of scalar code, whose iterations are independent or very nearly so.

They reach the threads and the vector lanes. Some fail, and must raise what the first iteration to
fail raises.
"""

import functools
import itertools
import random
from dataclasses import dataclass

import numpy as np

import cinn
from fuzz.regions import helpers
from support.compare import assert_same
from support.eager_builder import EagerBuilder

COLUMNS = 12


class RaisedError(Exception):
    pass


@functools.cache
def _thrower(number):
    def throw():
        raise RaisedError(number)

    name = f"fuzz.throw{number}"
    cinn.ir.register_packed_func(name, override=True)(throw)
    return name


class Writer:
    """Writes one block of an iteration `i`. It gives a scalar, and `y, z, count`."""

    def __init__(self, rng, names, scalars, columns, depth, habits):
        self.rng, self.names, self.depth, self.habits = rng, names, depth, habits
        self.scalars, self.columns = list(scalars), list(columns)
        self.lines = []

    def scalar(self):
        return self.scalars[-min(int(self.rng.expovariate(0.5)) + 1, len(self.scalars))]

    def let(self, text):
        self.scalars.append(f"t{next(self.names)}")
        self.lines.append(f"{self.scalars[-1]} = {text}")

    @property
    def combiners(self):
        largest = ["larger({}, count)", "b.max(count, {})"]
        kinds = [
            ["b.add(count, {})"],
            largest,
            ["b.min({}, count)"],
            [*largest, "b.add({}, count)"],
        ]
        return kinds[2 * ("lowest" in self.habits) + ("largest" in self.habits)]

    def row(self):
        return "(i + 1) % N" if "meets" in self.habits and self.rng.random() < 0.2 else "i"

    def column(self):
        if self.rng.random() < 0.15:
            return f"b.size_of(whole({self.scalar()}))"
        return self.rng.choice([str(self.rng.randrange(COLUMNS)), *self.columns])

    def test(self):
        return f"b.less_than({self.scalar()}, {self.rng.choice([self.scalar(), 'number(5)'])})"

    def arithmetic(self):
        operation = self.rng.choice(["add", "subtract", "multiply", "max"])
        self.let(f"small(b.{operation}({self.scalar()}, {self.scalar()}))")

    def read(self):
        short = f"b.slice(b.pick(x, [i]), [0], [0], [{self.rng.choice([3, 4])}])"
        choices = [
            f"b.pick(x, [i, {self.column()}])",
            f"b.pick(y, [{self.row()}, {self.column()}])",
            f"b.pick(z, [{self.row()}])",
            f"b.gather(b.pick(x, [0]), whole({self.scalar()}))",
            f"small(total(b.multiply({short}, {self.scalar()})))",
            f"b.gather(b.pick(x, [i]), b.subtract(whole({self.scalar()}), whole(number(4))))",
            "b.value_of(i % 7, T)",
        ]
        if "arrays" in self.habits:
            ragged = f"b.slice(b.pick(y, [i]), [0], [0], [{self.column()}])"
            choices += [f"small(total({ragged}))", f"small(total(b.cumsum({ragged})))"]
        if "meets" in self.habits:
            choices.append("small(b.cast(count, T))")
        self.let(self.rng.choice(choices))

    def write(self):
        choices = [
            f"y = b.update(y, [{self.row()}, {self.column()}], {self.scalar()})",
            f"z = b.update(z, [{self.row()}], {self.scalar()})",
            f"count = {self.rng.choice(self.combiners)}".format(f"whole({self.scalar()})"),
        ]
        if "arrays" in self.habits:
            choices.append(f"y = b.update(y, [i], small(b.add(b.pick(y, [i]), {self.scalar()})))")
        self.lines.append(self.rng.choice(choices))

    def check(self):
        rare = f"b.less_than(b.add({self.scalar()}, {self.scalar()}), number(20))"
        number = next(self.names)
        if "throws" in self.habits:
            self.lines.append(f"b.cond({rare}, lambda: [], lambda: throw({number}))")
        elif "asserts" in self.habits:
            self.lines.append(f"b._append('assert_true', [{rare}], message='rare')")

    def block(self, parameters, columns=(), first=""):
        """Defines a function, and gives its name."""
        inner = Writer(
            self.rng,
            self.names,
            [*self.scalars, "a"],
            [*self.columns, *columns],
            self.depth + 1,
            self.habits,
        )
        inner.statements(self.rng.randint(0, 4))
        name = f"f{next(self.names)}"
        lines = [*inner.lines, f"return [{first}{inner.scalar()}, y, z, count]"]
        self.lines += [f"def {name}({parameters}):", *(f"    {line}" for line in lines)]
        return name

    def nested(self):
        choice, start, own = self.rng.random(), self.scalar(), f"j{next(self.names)}"
        state, skipped = f"{start}, y, z, count", ""
        if choice < 0.5:
            given = f"a={start}, y=y, z=z, count=count"
            text = f"b.cond({self.test()}, {self.block(given)}, {self.block(given)})"
        elif choice < 0.75:
            body = self.block(f"{own}, a, y, z, count", [own])
            text = f"b.for_loop(0, {self.rng.choice(['3', self.column()])}, {body}, [{state}])"
        else:
            body = self.block(f"{own}, a, y, z, count", first=f"b.subtract({own}, number(3)), ")
            test = "lambda left, *_: b.less_than(number(2), left)"
            text, skipped = f"b.while_loop({test}, {body}, [{self.scalar()}, {state}])", "_, "
        self.scalars.append(f"t{next(self.names)}")
        self.lines.append(f"{skipped}{self.scalars[-1]}, y, z, count = {text}")

    def statements(self, count):
        kinds = [self.arithmetic, self.arithmetic, self.read, self.write, self.write, self.check]
        for _ in range(count):
            self.rng.choice(kinds + [self.nested] * (3 - self.depth))()


@dataclass(frozen=True)
class IndependentCase:
    seed: int
    source: str
    dtype: str
    length: int
    is_symbolic: bool

    @classmethod
    def drawn(cls, seed):
        rng = random.Random(seed)
        names = "meets", "arrays", "throws", "asserts", "largest", "lowest"
        habits = {name for name in names if rng.random() < 0.25}
        writer = Writer(rng, itertools.count(), [], [], 0, habits)
        writer.let("b.pick(x, [i, 0])")
        writer.let("b.pick(x, [i, 1])")
        writer.statements(rng.randint(1, 6))
        writer.lines.append(f"z = b.update(z, [i], {writer.scalar()})")
        lines = [
            "def f(N, x):",
            "    def body(i, y, z, count):",
            *(f"        {line}" for line in writer.lines),
            "        return [y, z, count]",
            "    def sweep(_, *state):",
            "        return b.for_loop(0, N, body, list(state))",
            "    z = b.fill_constant([N], 1, dtype=T)",
            "    state = [small(b.add(x, x)), z, whole(number(3))]",
            f"    return {rng.choice(['sweep(0, *state)', 'b.for_loop(0, 2, sweep, state)'])}",
        ]
        dtype = rng.choice(["int32", "int64", "float32", "float64"])
        return cls(seed, "\n".join(lines), dtype, rng.choice([1, 9, 40, 333]), rng.random() < 0.6)

    def __str__(self):
        return f"{self.source}\n{ {k: v for k, v in vars(self).items() if k != 'source'} }"

    def _call(self, b, throw, *arguments):
        scope = helpers(b, self.dtype) | {"throw": throw}
        scope["larger"] = lambda x, y: b.select(b.less_than(y, x), x, y)
        exec(self.source, scope)
        return scope["f"](*arguments)

    def compiled(self, target="cpu"):
        b = cinn.frontend.NetBuilder()
        length = cinn.frontend.Dim("N") if self.is_symbolic else self.length
        x = b.create_input(self.dtype, [length, COLUMNS], "x")

        def throw(number):

            name = _thrower(number)
            return b._append("call_packed", [], function=name, results=[], never_returns=True)

        outputs = self._call(b, throw, length, x)
        return cinn.compile(b.build(), outputs, target)

    def check(self, target="cpu"):
        def throw(number):
            raise RaisedError(number)

        x = np.random.default_rng(self.seed).integers(0, 11, (self.length, COLUMNS))
        x = x.astype(self.dtype)
        executable = self.compiled(target)
        wanted = outcome_of(lambda: self._call(EagerBuilder(), throw, self.length, x))
        got = outcome_of(lambda: executable(x))
        if isinstance(wanted, str) or isinstance(got, str):
            assert got == wanted, f"expected {wanted}, got {got}"
            return
        for result, want in zip(got, wanted, strict=True):
            assert_same(cinn._core.host_copy(result), np.array(want), signed_zeros=False)


def outcome_of(call):
    try:
        return call()
    except RaisedError as error:
        return repr(error)
    except ValueError as error:
        if "assert_true: rare" not in str(error):
            raise
        return "the assertion"
