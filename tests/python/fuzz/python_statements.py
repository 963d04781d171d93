"""Random statements for the Python programs. Each method gives a list of lines."""

import itertools

from fuzz.python_expressions import INTEGERS, NUMBERS, Expressions

DEEPEST = 3
MOST_STEPS = 1500


def indented(lines):
    return [f"    {line}" for line in lines]


class Statements(Expressions):
    def __init__(self, style, variables, functions, result):
        """`result` gives the text of what a `return` returns."""
        super().__init__(style, variables, functions)
        self.result, self.counter = result, itertools.count()
        self.depth, self.loops, self.steps = 0, 0, 1

    def assignment(self):
        name = self.name(self.rng.choice([k for k in NUMBERS if self.names(k)]))
        kind = self.variables[name]
        other = self.rng.choice(self.names(kind))
        return self.one_of(
            (4, lambda: [f"{name} {self.rng.choice('++-')}= {self.number(kind, 1)} % 8"]),
            (2, lambda: [f"{name} += 1"]),
            (4, lambda: [f"{name} = {self.number(kind)} % 32"]),
            (1, lambda: [f"{name} = {self.atom(kind)}"]),
            (1, lambda: [f"{name} = max({name}, {self.number(kind, 0)} % 32)"]),
            (1, lambda: [f"{name}, {other} = {other}, ({name} + {other}) % 32"]),
            (bool(self.names("bool")), lambda: [f"{self.name('bool')} = bool({self.test()})"]),
        )

    def temporary(self):
        name, kind = f"t{next(self.counter)}", self.rng.choice([*NUMBERS, "vector", "vector"])
        if kind != "vector":
            text = f"{self.number(kind)} % 32"
        else:
            text = self.view() if self.has("views") and self.chance(0.6) else self.new_vector()
        if kind == "vector" and self.has("slices") and self.chance(0.6):
            kind, text = "part", f"{self.view()}[{self.span()}]"
        self.variables = {name: kind} | self.variables
        return [f"{name} = {text}"]

    def late_name(self):
        """Both branches define it."""
        name, kind = f"t{next(self.counter)}", self.rng.choice([*NUMBERS, "vector"])
        lines = []
        for head in (f"if {self.test()}:", "else:"):
            value = self.new_vector() if kind == "vector" else f"{self.number(kind, 1)} % 32"
            lines += [head, *self.block(), f"    {name} = {value}"]
        self.variables = {name: kind} | self.variables
        return lines

    def write(self):
        def value():
            return f"{self.number(self.rng.choice(NUMBERS))} % 16"

        x, span, slices, masks = self.view(), self.span(), self.has("slices"), self.has("masks")
        mask, first, second = self.mask(), self.position(), self.position()
        return self.one_of(
            (6, lambda: [f"{self.element()} = {value()}"]),
            (3, lambda: [f"{self.element()} += {self.rng.choice(['1', value()])}"]),
            (1.5, lambda: [f"k[{first}] = {self.number(self.rng.choice(INTEGERS))} % 9"]),
            (1, lambda: [f"{x}[{first}], {x}[{second}] = {x}[{second}], {x}[{first}]"]),
            (1.5, lambda: [f"{x}[:] = {self.new_vector()}"]),
            (0.5, lambda: [self.rng.choice([f"{x}[:] = {x}[::-1]", f"{x}[1:] = {x}[:-1]"])]),
            (1, lambda: [f"{self.name('vector')} += 0.5"]),
            (bool(self.names("matrix")), lambda: [f"m[{first}] = {self.new_vector()}"]),
            (2 * slices, lambda: [f"{x}[{span}] {self.rng.choice(['=', '+='])} {value()}"]),
            # Without the copy, NumPy misreads a column that crosses the row which it is written to.
            (2 * slices, lambda: [f"{x}[{span}] = {self.view()}[{span}].copy()"]),
            (slices, lambda: [f"{x}[1:] = ({x}[:-1] + {self.view()}[1:]) % 16"]),
            (2 * masks, lambda: [f"{x}[{mask}] {self.rng.choice(['=', '+='])} {value()}"]),
            (4 * bool(self.names("part")), lambda: [f"{self.name('part')}[:] += {value()}"]),
            (masks, lambda: [f"mask = {mask}", f"{x}[mask] = {self.view()}[mask] % 4"]),
        )

    def rebinding(self):
        a, b, aliases = self.name("vector"), self.name("vector"), self.has("aliases")
        holds = bool(self.names("holder"))
        return self.one_of(
            (2, lambda: [f"{a} = {self.new_vector()}"]),
            (2 * aliases * (a != b), lambda: [f"{a}, {b} = {b}, {a}"]),
            (aliases, lambda: [f"{a} = {self.view()}"]),
            (0.5 * aliases, lambda: [f"{a} = {b} if {self.test()} else {self.view()}"]),
            (self.has("outside arrays"), lambda: [f"box.data = {self.new_vector()}"]),
            (2 * holds, lambda: [f"{self.name('holder')} = {self.new_vector()}"]),
            (holds * aliases, lambda: ["{0}, {1} = {1}, {0}".format(self.name("holder"), a)]),
        )

    def optional(self):
        name, value = self.name("optional"), f"float({self.number('float64', 1)} % 16)"
        used = f"{self.element()} = {name} + 1"
        return self.one_of(
            (2, lambda: [f"{name} = {value}"]),
            (1, lambda: [f"{name} = None"]),
            (2, lambda: [f"if {name} is None or {name} < {value}:", f"    {name} = {value}"]),
            (2, lambda: [f"if {name} is not None:", f"    {used}"]),
        )

    def list_change(self):
        name, value = self.name("list"), f"{self.number('float', 1)} % 16"
        return self.one_of(
            (8, lambda: [f"{name}.append({value})"]),
            (1, lambda: [f"if {name}:", f"    {self.element()} = {name}.pop()"]),
            (0.5, lambda: [f"if {name}:", f"    {name}[0] = {value}"]),
            (0.5, lambda: [f"{name} = []"]),
        )

    def outside_list_change(self):
        number = self.number(self.rng.choice(NUMBERS), 1)
        item = self.rng.choice([number, number, f"({number}, 'at')", self.new_vector()])
        return self.one_of(
            (4, lambda: [f"{self.rng.choice(['LOG', 'box.history'])}.append({item})"]),
            (1, lambda: [f"SIZES[{self.rng.randrange(3)}] = {self.number('int', 1)} % 9"]),
        )

    def printing(self):
        text = self.number(self.rng.choice(NUMBERS), 1)
        # A sum has no negative zero, and a float prints alike whatever class a path gave it.
        text = f"{text} + 0.0" if self.has("mixed classes") else f"{text} + 0"
        forms = ["print({})", "print('at', {}, end=';')", 'print(f"value {{{}:.1f}}")']
        return [self.rng.choice(forms).format(text)]

    def raising(self):
        test, number = self.rare_test(), self.atom("int")
        return self.rng.choice(
            [
                [f"assert not {test}, 'mine'"],
                [f"if {test}:", "    raise ValueError('mine')"],
                [f"if {test}:", f'    raise Failure(f"mine {{{number}}}")'],
            ]
        )

    def jump(self):
        returns, jumps = self.has("returns"), self.has("jumps") and self.loops > 0
        return self.one_of(
            (2 * jumps, lambda: ["break"]),
            (2 * jumps, lambda: ["continue"]),
            (returns, lambda: [f"return {self.result(self)}"]),
            (not (jumps or returns), list),
        )

    def block(self, names=(), positions=(), steps=None, may_jump=False):
        """The names that it defines end with it. A loop's has `steps`."""
        saved = self.variables, self.constants, self.positions, self.depth, self.loops, self.steps
        self.constants = self.constants | dict(names)
        self.positions = [*self.positions, *positions]
        self.depth += 1
        if steps:
            self.loops, self.steps = self.loops + 1, self.steps * steps
        lines = self.statements(self.rng.choice([1, 1, 2, 2, 3] if steps else [1, 1, 2]))
        if may_jump and self.chance(0.45):
            lines += self.jump()
        self.variables, self.constants, self.positions, self.depth, self.loops, self.steps = saved
        return indented(lines)

    def branch(self):
        lines = [f"if {self.test()}:", *self.block(may_jump=True)]
        if self.chance(0.15):
            lines += [f"elif {self.test()}:", *self.block(may_jump=True)]
        return [*lines, "else:", *self.block(may_jump=True)] if self.chance(0.4) else lines

    def _otherwise(self):
        has_one = self.has("jumps") and self.chance(0.25)
        return ["else:", *self.block(may_jump=True)] if has_one else []

    def for_loop(self):
        i, v = f"i{next(self.counter)}", f"v{next(self.counter)}"
        length, count = self.style.length, self.rng.choice([2, 3, 5, 17, 20, 40])
        index, value, whole = {i: "int"}, {v: "float64"}, self.atom(self.rng.choice(INTEGERS))
        ranges = ["N", "N", "N", "1, N", "N - 1, -1, -1", "0, N, 2", f"{whole} % N"]
        ranges += [form.format(j) for j in self.positions for form in ("{}", "{} + 1, N")]
        head, names, positions, steps = self.rng.choices(
            [
                (f"{i} in range({self.rng.choice(ranges)})", index, [i], length),
                (f"{i} in range({count})", index, [], count),
                (f"{i} in range({self.rng.choice(['n', f'{whole} % 20'])})", index, [], 20),
                (f"{v} in {self.view()}", value, [], length),
                (f"{v} in {self.view()}[{self.span()}]", value, [], length),
                (f"{i}, {v} in enumerate({self.view()})", index | value, [i], length),
                (f"{v}, {i} in zip({self.view()}, k)", value | {i: "int64"}, [], length),
            ],
            [8, 4, 2, 1, self.has("slices"), 1, 0.7],
        )[0]
        lines = [f"for {head}:", *self.block(names, positions, steps), *self._otherwise()]
        if head.endswith(("range(N)", f"range({count})")) and self.chance(0.3):
            self.constants = self.constants | names
        return lines

    def while_loop(self):
        """Its counter comes first, so that `continue` cannot make it endless."""
        w, most = f"w{next(self.counter)}", self.rng.choice(["3", "20", "N", "n"])
        head = self.rng.choice(
            [
                [f"while {w} < {most}:"],
                [f"while {w} < {most} and {self.test()}:"],
                ["while True:", f"    if {w} >= {most}:", "        break"],
            ]
        )
        step = self.rng.choice(["1", "1", f"1 + {self.number('int', 0)} % 3"])
        body = self.block({w: "int"}, steps=20)
        self.constants = self.constants | {w: "int"}
        return [f"{w} = 0", *head, f"    {w} += {step}", *body, *self._otherwise()]

    def statements(self, count):
        lines = []
        for _ in range(count):
            nests = self.depth < DEEPEST
            loops = (nests and self.steps * 20 < MOST_STEPS) * [8, 2, 1, 0][self.depth]
            lines += self.one_of(
                (5, self.assignment),
                (1, self.temporary),
                (4 * self.has("writes"), self.write),
                (3 * (self.has("rebinding") or self.has("aliases")), self.rebinding),
                (3 * bool(self.names("optional")), self.optional),
                (3 * bool(self.names("list")), self.list_change),
                (2 * self.has("outside lists"), self.outside_list_change),
                (2 * self.has("prints"), self.printing),
                (1.5 * self.has("raises"), self.raising),
                (2 * bool(self.functions), lambda: [self.call(self.rng.choice([*self.functions]))]),
                (nests * (6 if self.loops else 3), self.branch),
                (nests * 0.7, self.late_name),
                (loops, self.for_loop),
                (loops / 3, self.while_loop),
            )
        return lines
