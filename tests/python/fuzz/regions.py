"""Random programs with nested regions, writes, aliases and run-time sizes.

A program is the source of a function, which runs once on the builder and once on NumPy's arrays.
Its values are small whole numbers, so every order of a sum gives the same bits.
"""

import itertools
import pickle
import random
from dataclasses import dataclass

import numpy as np

import cinn
from support.compare import assert_same
from support.eager_builder import EagerBuilder

# The shape of each kind of value. A ragged one is a vector whose length only a call knows.
SHAPES = {"scalar": (), "column": ("N",), "row": ("M",), "matrix": ("N", "M"), "ragged": None}
INPUTS = {"s": "scalar", "u": "column", "v": "row", "x": "matrix", "y": "matrix"}
DEEPEST = 3


class Writer:
    """Writes the statements of one function. `values` has the kind of each name in scope."""

    def __init__(self, rng, values, positions, names, depth, is_large):
        self.rng, self.names, self.depth, self.is_large = rng, names, depth, is_large
        self.values, self.positions = dict(values), list(positions)
        self.lines = []

    def a(self, *kinds):
        """A value of one of these kinds. Recent ones are likelier, which makes chains of writes."""
        names = [name for name, kind in self.values.items() if kind in kinds]
        return names[-min(int(self.rng.expovariate(0.8)) + 1, len(names))]

    def within(self, length):
        """A position in [0, length). Some can be proved to be, and some only a call knows."""
        own = [text for text, limit in self.positions if limit == length]
        choice = self.rng.random()
        if own and choice < 0.65:
            return self.rng.choice([own[-1], *own, f"({length} - 1 - {own[-1]})"])
        if self.positions and choice < 0.8:
            return f"(({self.rng.choice(self.positions)[0]} * 3 + 1) % {length})"
        if choice < 0.9:
            return self.rng.choice(["0", f"({length} - 1)"])
        return self.let(None, f"b.size_of(b.mod(whole({self.a('scalar')}), b.value_of({length})))")

    def bound(self):
        """That of a slice, which may be negative or out of range."""
        if self.positions and self.rng.random() < 0.6:
            return f"{self.rng.choice(self.positions)[0]} + {self.rng.randint(-2, 2)}"
        if self.rng.random() < 0.3:
            return self.let(None, f"b.integer_of(whole({self.a('scalar')})) - 4")
        return str(self.rng.choice([0, 1, 2, -1, -2, 10**6]))

    def let(self, kind, text):
        name = f"t{next(self.names)}"
        self.lines.append(f"{name} = {text}")
        if kind:
            self.values[name] = kind
        return name

    def of_kind(self, kind):
        if kind == "ragged" and (kind not in self.values.values() or self.rng.random() < 0.3):
            self.ragged()
        return self.a(kind)

    def mixed(self, a, b):
        operation = self.rng.choice(["add", "subtract", "multiply", "max", "min"])
        return f"small(b.{operation}({a}, {b}))"

    def arithmetic(self):
        kind = self.rng.choice(list(SHAPES))
        a = self.of_kind(kind)
        others = {"ragged": ["scalar"], "matrix": ["matrix", "row", "scalar"]}
        b = self.a(*others.get(kind, [kind, "scalar"]))
        if self.rng.random() < 0.15:
            return self.let("scalar", f"number({self.rng.choice([1, 7])})")
        if self.positions and self.rng.random() < 0.3:
            b = f"b.value_of({self.rng.choice(self.positions)[0]} % 5, T)"
        return self.let(kind, self.mixed(a, b))

    def reduction(self):
        x, ragged = self.a("matrix"), self.of_kind("ragged")
        kind, text = self.rng.choice(
            [
                ("row", f"b.reduce_sum({x}, [0])"),
                ("column", f"b.reduce_sum({x}, [1])"),
                ("scalar", f"total({self.a('row', 'column')})"),
                ("scalar", f"total({ragged})"),
                ("column", f"b.matmul({x}, {self.a('row')})"),
                ("row", f"b.cumsum({self.a('row')})"),
            ]
        )
        self.let(kind, f"small({text})")

    def read(self):
        x, i, j = self.a("matrix"), self.within("N"), self.within("M")
        self.let(
            *self.rng.choice(
                [
                    ("scalar", f"b.pick({x}, [{i}, {j}])"),
                    ("row", f"b.pick({x}, [{i} - N])"),
                    ("column", f"b.pick(b.transpose({x}, [1, 0]), [{j}])"),
                    ("scalar", f"b.gather({self.a('row')}, b.value_of({j}))"),
                    ("scalar", f"b.pick({self.a('column')}, [{i}])"),
                    ("row", f"b.slice({self.a('row')}, [0], [2**62], [-(2**62)], strides=[-1])"),
                ]
            )
        )

    def ragged(self):
        line, choice = self.a("row", "column", "ragged"), self.rng.random()
        if choice < 0.45:
            text = f"b.slice({line}, [0], [{self.bound()}], [{self.bound()}])"
        elif choice < 0.65:
            text = (
                f"b.gather({line}, b.pick(b.nonzero(b.less_than({line}, {self.a('scalar')})), [0]))"
            )
        elif choice < 0.8:
            text = f"b.fill_constant([b.size_of(whole({self.a('scalar')}))], 2, dtype=T)"
        else:
            text = f"b.concat([{line}, b.reshape({self.a('scalar')}, [1])])"
        self.let("ragged", text)

    def write(self, x=None):
        x = x or self.a("matrix", "row", "column")
        kind, scalar = self.values[x], self.a("scalar")
        axis = self.rng.randrange(len(SHAPES[kind]))
        length, step = SHAPES[kind][axis], self.rng.choice([1, 1, 2, 3, -1])
        place = f"[{axis}], [{self.bound()}], [{self.bound()}], strides=[{step}]"
        index = ", ".join(map(self.within, SHAPES[kind]))
        choices = [
            f"b.update({x}, [{index}], {scalar})",
            f"b.update({x}, [{index}], {self.mixed(f'b.pick({x}, [{index}])', scalar)})",
            f"b.slice_assign({x}, {scalar}, {place})",
            f"b.slice_assign({x}, "
            f"{self.mixed(f'b.slice({self.a(kind)}, {place})', scalar)}, {place})",
            f"b.update({x}, [{'0, ' * axis}{length} - ({length} + 1) // 2], "
            f"b.slice({x}, [{axis}], [0], [({length} + 1) // 2]))",
        ]
        if kind == "matrix":
            i, other = self.within("N"), f"b.pick({x}, [{self.within('N')}])"
            shifted = self.mixed(f"b.slice({x}, [0], [0], [N - 1])", scalar)
            choices += [
                *[f"b.update({x}, [1], {shifted})"] * 2,
                f"b.update({x}, [{i}], {self.a('row')})",
                f"b.update({x}, [{i}], {self.mixed(f'b.pick({x}, [{i}])', other)})",
                f"b.update({x}, [0, {self.within('M')}], b.reshape({self.a('column')}, [N, 1]))",
            ]
        else:
            index = f"b.mod(whole({self.a(kind)}), b.value_of({length}))"
            choices.append(f"small(b.scatter_add({x}, {self.a(kind)}, {index}))")
        return self.let(kind, self.rng.choice(choices))

    def function(self, parameters, kinds, positions=(), result=None):
        """Defines one that gives values of these kinds, and gives its name."""
        inner = type(self)(
            self.rng,
            self.values | parameters,
            [*self.positions, *positions],
            self.names,
            self.depth + 1,
            self.is_large,
        )
        inner.statements(self.rng.randint(0, 3))
        results = [inner.successor(old, kind) for old, kind in kinds]
        name = f"f{next(self.names)}"
        signature = ", ".join([*(text for text, _ in positions[:1]), *parameters])
        lines = [*inner.lines, f"return {(result or '[{}]').format(', '.join(results))}"]
        self.lines += [f"def {name}({signature}):", *(f"    {line}" for line in lines)]
        return name

    def successor(self, old, kind):
        choice = self.rng.random()
        if choice < 0.1 and SHAPES[kind]:
            return self.write(self.write(old))
        if choice < 0.5 and SHAPES[kind]:
            return self.write(old)
        if choice < 0.6 and kind == "ragged":
            return self.let(kind, f"b.concat([{old}, b.reshape({self.a('scalar')}, [1])])")
        if choice < 0.58 and kind == "matrix":
            row = f"b.pick({old}, [{self.within('N')}])"
            return self.let(kind, f"b.max({old}, {self.mixed(row, self.a('matrix', 'row'))})")
        if choice < 0.7:
            return self.let(kind, self.mixed(old, self.a("scalar")))
        if choice < 0.75 and kind == "scalar":
            return "number(7)"
        return old if choice < 0.85 else self.a(kind)

    def some_values(self):
        kinds = self.rng.choices(list(SHAPES), k=self.rng.choice([1, 1, 2, 3]))
        return [(self.of_kind(kind), kind) for kind in kinds]

    def unpack(self, values, text, skipped=""):
        names = {f"t{next(self.names)}": kind for _, kind in values}
        self.lines.append(f"{skipped}{', '.join(names)}, = {text}")
        self.values |= names

    def for_loop(self):
        initial, i = self.some_values(), f"i{next(self.names)}"
        carried = {f"c{next(self.names)}": kind for _, kind in initial}
        length = self.rng.choice(["N", "M"])
        ranges = [("0", "3", "1"), ("4", self.bound().replace("1000000", "9"), "-2")]
        if not (self.is_large and self.depth) and self.depth < 2:
            ranges += [("0", length, "1"), ("0", length, "1"), (f"{length} - 1", "-1", "-1")]
            ranges.append((f"{self.within(length)} + 1", length, self.rng.choice("12")))
        number = self.rng.randrange(len(ranges))
        start, stop, step = ranges[number]
        body = self.function(carried, carried.items(), [(i, length if number > 1 else None)])
        names = ", ".join(name for name, _ in initial)
        self.unpack(initial, f"b.for_loop({start}, {stop}, {body}, [{names}], step={step})")

    def while_loop(self):
        initial, left = self.some_values(), f"c{next(self.names)}"
        carried = {f"c{next(self.names)}": kind for _, kind in initial}
        counted = f"[b.subtract({left}, number(3)), {{}}]"
        body = self.function({left: "scalar"} | carried, carried.items(), result=counted)
        names = ", ".join([self.a("scalar"), *(name for name, _ in initial)])
        test = "lambda left, *_: b.less_than(number(2), left)"
        self.unpack(initial, f"b.while_loop({test}, {body}, [{names}])", "_, ")

    def branch(self):
        values = self.some_values()
        test = self.test()
        self.unpack(
            values, f"b.cond({test}, {self.function({}, values)}, {self.function({}, values)})"
        )

    def test(self):
        """Some are known when the program compiles, and some are branches themselves."""
        first, second = (f"b.less_than({self.a('scalar')}, number({n}))" for n in (5, 8))
        return self.rng.choice(
            [
                *[first] * 3,
                f"b.logical_or(b.logical_not({first}), {second})",
                f"b.logical_and({first}, {second})",
                f"b.cond({first}, lambda: {second}, lambda: {first})",
            ]
        )

    def map(self):
        length, inner, outer = self.rng.choice(
            [("N", "row", "matrix"), ("N", "scalar", "column"), ("M", "scalar", "row")]
        )
        positions = [(f"i{next(self.names)}", length)]
        body = self.function({}, [(self.a(inner), inner)], positions, "{}")
        self.let(outer, f"b.map({length}, {body})")

    def plain_statements(self):
        return [self.arithmetic, self.reduction, self.read, self.read, self.ragged, self.write]

    def statements(self, count):
        nested = [self.for_loop, self.for_loop, self.for_loop, self.while_loop, self.branch]
        nested += [self.branch, *[self.map] * (self.depth == 0 or not self.is_large)]
        for _ in range(count):
            nests = self.depth < DEEPEST and self.rng.random() < 0.5 - 0.1 * self.depth
            self.rng.choice(nested if nests else self.plain_statements())()


def helpers(b, dtype):
    def number(value):
        return b.fill_constant([], value, dtype=dtype)

    return {
        "b": b,
        "T": dtype,
        "number": number,
        "small": lambda x: b.mod(x, number(11)),
        "whole": lambda x: b.cast(x, "int64"),
        "total": lambda x: b.reshape(b.reduce_sum(x, [0]), []),
    }


@dataclass(frozen=True)
class RegionCase:
    seed: int
    source: str
    dtype: str
    lengths: dict
    is_symbolic: bool
    passes: tuple
    is_reloaded: bool
    is_in_place: bool

    @classmethod
    def drawn(cls, seed, may_be_large=True):
        rng = random.Random(seed)
        is_large = rng.random() < 0.1 and may_be_large
        writer = Writer(rng, INPUTS, [], itertools.count(), 0, is_large)
        writer.statements(rng.randint(1, 4))
        results = [*list(writer.values)[-3:], writer.a(*SHAPES)]
        lines = [*writer.lines, f"return [{', '.join(results)}]"]
        source = f"def f(N, M, {', '.join(INPUTS)}):\n" + "".join(f"    {x}\n" for x in lines)
        choices = (
            [130, 257, 300] if is_large else [1, 2, 3, 5, 8, 9, 17, 33][: 8 if may_be_large else 5]
        )
        return cls(
            seed,
            source,
            rng.choice(["int32", "int64", "float32", "float64"]),
            {"N": rng.choice(choices), "M": rng.choice(choices)},
            is_symbolic=rng.random() < 0.4,
            passes=rng.choice(
                [()] * 6 + [("DCE",), ("Decomposer", "OpFusionPass", "FusionMergePass")]
            ),
            is_reloaded=rng.random() < 0.2,
            is_in_place=rng.random() < 0.5,
        )

    def __str__(self):
        return self.source + str({k: v for k, v in vars(self).items() if k != "source"})

    def _call(self, b, *arguments):
        scope = helpers(b, self.dtype)
        exec(self.source, scope)
        return scope["f"](*arguments)

    def compiled(self, target):
        b = cinn.frontend.NetBuilder()
        lengths = {n: cinn.frontend.Dim(n) for n in "NM"} if self.is_symbolic else self.lengths
        shapes = {name: [lengths[n] for n in SHAPES[kind]] for name, kind in INPUTS.items()}
        inputs = [b.create_input(self.dtype, shape, name) for name, shape in shapes.items()]
        outputs = self._call(b, *lengths.values(), *inputs)
        program = b.build()
        if not self.is_reloaded:
            return cinn.compile(program, outputs, target, self.passes)
        program = cinn.frontend.Program.parse(str(program))
        executable = cinn.compile(program, [y.id() for y in outputs], target, self.passes)
        return pickle.loads(pickle.dumps(executable))

    def check(self, target="cpu"):
        rng = np.random.default_rng(self.seed)
        shapes = ([self.lengths[n] for n in SHAPES[kind]] for kind in INPUTS.values())
        arrays = [np.array(rng.integers(0, 11, shape), self.dtype) for shape in shapes]
        wanted = [np.array(y) for y in self._call(EagerBuilder(), *self.lengths.values(), *arrays)]
        given = [x.copy() for x in arrays]
        free = list(given) if self.is_in_place else []
        out = [_taken(free, y.shape) for y in wanted]
        results = self.compiled(target)(*given, out=out)
        for got, want in zip(results, wanted, strict=True):
            assert_same(cinn._core.host_copy(got), want, signed_zeros=False)
        for x, before in zip(given, arrays, strict=True):
            assert any(x is y for y in out) or np.array_equal(x, before), "an input has changed"


def _taken(arrays, shape):
    """Removes the first of `arrays` that has this shape, and gives it. None if none has."""
    positions = [i for i, x in enumerate(arrays) if x.shape == shape]
    return arrays.pop(positions[0]) if positions else None
