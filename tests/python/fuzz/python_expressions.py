"""Random expressions for the Python programs.

Their values are small multiples of a half, so that arithmetic is exact in any order. A number's
kind is its class: int, float, int64 or float64. Every vector has the same length, `N`.
"""

import random
from dataclasses import dataclass

INTEGERS, FLOATS = ("int", "int64"), ("float", "float64")
NUMBERS = INTEGERS + FLOATS
# For each feature, the places that it gives to numbers.
PLACES = {
    "globals": {"COUNT": "int", "LEVEL": "float"},
    "attributes": {"box.count": "int", "box.level": "float", "box.inner.total": "float64"},
    "items": {"STATE['count']": "int", "STATE['level']": "float"},
}


@dataclass
class Style:
    """What all the functions of one program share."""

    rng: random.Random
    features: set
    length: int


class Expressions:
    def __init__(self, style, variables, functions):
        self.style, self.rng = style, style.rng
        self.variables = dict(variables)  # The kind of each name or place that may be assigned.
        self.constants = {}  # The same for those that may not.
        self.positions = []  # The loop indices that are less than `N`.
        self.functions = dict(functions)  # The kind of each one's result.

    def has(self, feature):
        return feature in self.style.features

    def chance(self, probability):
        return self.rng.random() < probability

    def one_of(self, *options):
        """Each option is a weight and a function. Only the chosen one is called."""
        weights, functions = zip(*options, strict=True)
        return self.rng.choices(functions, weights)[0]()

    def names(self, *kinds):
        return [name for name, kind in self.variables.items() if kind in kinds]

    def name(self, *kinds):
        """The first ones are likelier, so that statements depend on each other."""
        names = self.names(*kinds)
        return self.rng.choice(names[: self.rng.choice([1, 2, 99, 99])])

    def position(self):
        own = self.positions
        return self.one_of(
            (12 * bool(own), lambda: self.rng.choice([own[-1], *own])),
            (3 * bool(own), lambda: self.rng.choice(["{} - 1", "N - 1 - {}"]).format(own[-1])),
            (3, lambda: self.rng.choice(["0", "1", "-1", "2"])),
            (3, lambda: f"{self.atom(self.rng.choice(INTEGERS))} % N"),
            (0.5 * self.has("errors"), lambda: self.atom("int")),
        )

    def bound(self):
        return self.one_of((3, self.position), (1, lambda: f"{self.atom('int')} % 9 - 2"))

    def span(self):
        form = self.rng.choice(["{}:", ":{}", ":{}", "{}:{}", "{}::2", "{}::-1"])
        return form.format(self.bound(), self.bound())

    def view(self):
        """A vector that may be written to."""
        has_rows = bool(self.names("matrix"))
        return self.one_of(
            (8, lambda: self.name("vector")),
            (1.5 * has_rows, lambda: f"m[{self.position()}]"),
            (0.7 * has_rows, lambda: f"m[:, {self.position()}]"),
            (0.7 * self.has("views"), lambda: f"{self.name('vector')}[::-1]"),
            (2 * bool(self.names("table")), lambda: f"grid[{self.position()}]"),
            (2 * bool(self.names("holder")), lambda: self.name("holder")),
            (1.5 * self.has("outside arrays"), lambda: self.rng.choice(["box.data", "TABLE"])),
        )

    def new_vector(self):
        return self.one_of(
            (3, lambda: f"({self.view()} + {self.view()}) % 16"),
            (3, lambda: f"({self.view()} - {self.atom(self.rng.choice(NUMBERS))}) % 16"),
            (2, lambda: f"{self.view()}.copy()"),
            (1, lambda: f"np.full(N, {self.atom('float')} % 8)"),
            (1, lambda: f"np.where({self.mask()}, {self.view()}, 1.5)"),
            (0.5, lambda: f"np.cumsum({self.view()}) % 16"),
            (2 * self.has("draws"), lambda: "rng.integers(0, 9, N) * 0.5"),
        )

    def mask(self):
        return f"{self.view()} {self.rng.choice('<>')} {self.atom(self.rng.choice(NUMBERS))} % 9"

    def element(self):
        return self.one_of(
            (4, lambda: f"{self.view()}[{self.position()}]"),
            (bool(self.names("matrix")), lambda: f"m[{self.position()}, {self.position()}]"),
        )

    def atom(self, kind):
        """A name, a place or a literal."""
        names = self.names(kind) + [name for name, k in self.constants.items() if k == kind]
        if names and self.chance(0.8):
            return self.rng.choice([names[0], names[-1], *names])
        if kind in ("int", "float"):
            return str(self.rng.randint(0, 7) * (1 if kind == "int" else 0.5))
        return f"k[{self.rng.choice(self.positions or '01')}]" + " * 0.5" * (kind == "float64")

    def _read(self, kind):
        slices, masks, lists = self.has("slices"), self.has("masks"), bool(self.names("list"))
        if kind == "int":
            return self.one_of(
                (3, lambda: f"int({self._read(self.rng.choice(['int64', 'float64']))})"),
                (slices, lambda: f"len({self.view()}[{self.span()}])"),
                (2 * lists, lambda: f"len({self.name('list')})"),
                (self.has("outside lists"), lambda: f"SIZES[{self.atom('int')} % 3]"),
                (self.has("draws"), lambda: "int(rng.integers(0, 9))"),
            )
        if kind == "float":
            return self.one_of(
                (3, lambda: f"float({self._read('float64')})"),
                (lists, lambda: f"sum({self.name('list')}, 0.0) % 32"),
                (lists, lambda: "({0}[-1] if {0} else 0.5)".format(self.name("list"))),
                (self.has("draws"), lambda: "(rng.random() * 8 // 1)"),
            )
        if kind == "int64":
            return self.one_of(
                (5, lambda: f"k[{self.position()}]"),
                (slices, lambda: f"k[{self.span()}].sum()"),
                (masks, lambda: f"({self.mask()}).sum()"),
                (0.3, lambda: f"np.argmax({self.view()})"),
                (self.has("draws"), lambda: "rng.integers(0, 9)"),
            )
        return self.one_of(
            (8, self.element),
            (1, lambda: f"{self.view()}.{self.rng.choice(['sum', 'max'])}()"),
            (2 * slices, lambda: f"{self.view()}[{self.span()}].sum()"),
            (slices, lambda: "({0}[{1}] @ k[{1}])".format(self.view(), self.span())),
            (2 * masks, lambda: f"{self.view()}[{self.mask()}].sum()"),
            (4 * bool(self.names("part")), lambda: f"{self.name('part')}.sum()"),
            (2 * self.has("comprehensions"), self._comprehension),
        )

    def _comprehension(self):
        inner = Expressions(self.style, self.variables, {})
        inner.constants, inner.positions = self.constants | {"e": "int"}, [*self.positions, "e"]
        items = f"{inner.element()} for e in range(N)"
        forms = ["max({0})", "sum([{0}])", "np.array([{0}])[1]", "sum(({0} if {1}), x[0])"]
        return self.rng.choice(forms[: 3 + ("x" in self.variables)]).format(items, inner.test(0))

    def number(self, kind, depth=2):
        if self.has("mixed classes") and self.chance(0.3):
            kind = self.rng.choice(INTEGERS if kind in INTEGERS else FLOATS)
        if depth == 0 or self.chance(0.3):
            return self.atom(kind) if self.chance(0.55) else self._read(kind)

        def same():
            return self.number(kind, depth - 1)

        def whole():
            return self.number("int", depth - 1)

        choices, is_whole = self.has("choices"), kind in INTEGERS
        mixes = choices and self.has("mixed classes") and not is_whole
        may_divide = kind == "int" and self.has("errors") and not self.has("mixed classes")
        callees = [name for name, result in self.functions.items() if result == kind]
        return self.one_of(
            (4, lambda: f"({same()} {self.rng.choice('+-')} {same()})"),
            (1, lambda: f"({same()} + {whole()})"),
            (1.5, lambda: f"({same()} * ({whole()} % 4))"),
            (1, lambda: f"({same()} {self.rng.choice(['//', '%'])} {self.rng.randint(2, 5)})"),
            (0.5, lambda: f"abs({same()})"),
            (0.7 * is_whole, lambda: f"({same()} {self.rng.choice('&|^')} {whole()})"),
            (may_divide, lambda: f"({same()} // ({whole()} % 11))"),
            (2 * choices, lambda: f"({same()} if {self.test(depth - 1)} else {same()})"),
            (2 * choices, lambda: f"{self.rng.choice(['min', 'max'])}({same()}, {same()})"),
            (choices, lambda: f"({same()} {self.rng.choice(['or', 'and'])} {same()})"),
            (mixes, lambda: f"max(0, {same()})"),
            (5 * bool(callees), lambda: self.call(self.rng.choice(callees))),
        )

    def call(self, function):
        return f"{function}({self.view()}, {self.atom('int')})"

    def test(self, depth=1):
        def compared():
            first, second = (self.number(self.rng.choice(NUMBERS), d) for d in (depth, 0))
            return f"{first} {self.rng.choice(['<', '>', '<=', '>=', '!='])} {second}"

        def inner():
            return self.test(depth - 1)

        logic = self.has("choices") and depth > 0
        return self.one_of(
            (4, compared),
            (4, lambda: f"{self.element()} {self.rng.choice('<>')} {self.rng.randint(2, 7)}"),
            (2, lambda: f"{self.number(self.rng.choice(INTEGERS), 0)} % 3 == 0"),
            (0.5, lambda: f"1 < {self.number(self.rng.choice(NUMBERS), 0)} <= 5"),
            (0.5, lambda: f"({self.atom('int')} & 1)"),
            (2 * bool(self.names("bool")), lambda: self.name("bool")),
            (self.has("masks"), lambda: f"({self.mask()}).{self.rng.choice(['any', 'all'])}()"),
            (4 * logic, lambda: f"({inner()} {self.rng.choice(['and', 'or'])} {inner()})"),
            (logic, lambda: f"(not {inner()})"),
        )

    def rare_test(self):
        return f"{self.number(self.rng.choice(NUMBERS), 1)} % 11 == {self.rng.randint(3, 10)}"
