"""Draws NumPy programs, with views and writes, by running each statement as it is drawn."""

import random

import numpy as np

from support.dtypes import DTYPES
from support.numpy_code import NAMES, plainly

NUMPYS_OWN = [dtype for dtype in DTYPES if dtype != "bfloat16"]

# {a} and {b} are values, {o} is a value or a number, and {d} an axis of {a}. Adding 0 hides the
# sign of a zero where NumPy's own depends on the machine.
EXPRESSIONS = """
{a} {arithmetic} {o} | {o} {arithmetic} {a} | {a} {arithmetic} {b} | {a} {comparison} {o}
{a} {bitwise} {o} | -{a} | ~{a} | abs({a}) | {a} ** 2 | np.sqrt(abs({a})) | np.floor({a})
np.maximum({a}, {o}) + 0 | np.clip({a}, -2, {o}) + 0 | np.where({a} > 0, {b}, {o}) | np.isnan({a})
np.nan_to_num(np.clip({a}, 0, 100)).astype('{dtype}') + 0 | {a}.astype('{wide}') | np.sign({a})
{a}[{key}] | {a}[{key}] | {a}[{key}] | {a}[{fancy}] | {a}[{fancy}] | {a}.T | {a}.copy()
{a}.transpose({permutation}) | {a}.copy().reshape({shape}) | np.expand_dims({a}, {d})
np.flip({a}, {d}) | np.roll({a}, {small}, {d}) | np.repeat({a}, 2, {d}) | np.tile({a}, 2)
np.concatenate([{a}, {b}], {d}) | np.stack([{a}, {b}], {d}) | np.pad({a}, (1, 2), '{mode}')
window({a}, 2, {d}) | np.broadcast_to({a}, (2, *{a}.shape)) | np.tril({a}, {small})
{a}.max({axes}, keepdims={flag}) + 0 | {a}.argmin({d}) | {a}.any({axes}) | np.sort({a}, {d}) + 0
({a} > 0).sum({axes}, keepdims={flag}) | ({a} < 1).cumsum({d}) | np.argsort({a}, {d}, stable=True)
np.take_along_axis({a}, {a}.argmax({d}, keepdims=True), {d}) | np.zeros_like({a}, '{dtype}')
({a} > 0).astype('int16') @ np.swapaxes({a} < 2, -1, -2) | {a}.diagonal({small})
np.diff({a}, axis={d})
"""
WRITES = """
{a}[{key}] = {small} | {a}[{key}] = {b} > 0 | {a}[{key}] += {o} | {a} *= {o} | {a} -= {b}
{a}[{fancy}] = {small} | {a}[{fancy}] += 1 | {a}[{a} > 1] = {small} | {a}[...] = np.flip({a})
np.add({a}, {o}, out={b}) | np.subtract({b}, 1, out={a}, where={a} > 0)
"""
# Their rounding differs from NumPy's, so nothing else is computed from them.
ENDINGS = """
{t}.sum({axes}) | {t}.mean({axes}, keepdims={flag}) | {t}.var({axes}) | {t}.cumsum({d})
np.exp({t}) | np.arctan2({t}, {b}) | np.linalg.norm({t}, axis={d})
np.tensordot({t}, {t}, ({d}, {d}))
"""
EXPRESSIONS, WRITES, ENDINGS = (
    text.strip().replace("\n", " | ").split(" | ") for text in (EXPRESSIONS, WRITES, ENDINGS)
)


def draw_arguments(draw, rng):
    shape = [draw.choice([1, 2, 3, 4, 5, 9, 17]) for _ in range(draw.randint(1, 3))]
    if draw.random() < 0.05:
        shape[0] = 0

    def array():
        own = [n if draw.random() < 0.85 else 1 for n in shape[draw.choice([0, 0, 0, 1, 3]) :]]
        dtype = np.dtype(draw.choice([*NUMPYS_OWN, "float32", "float32", "float64"]))
        values = np.asarray(rng.standard_normal(own) * 3)
        return np.asarray(abs(values) if dtype.kind == "u" else values).astype(dtype)

    return [array(), array(), array(), draw.choice([0.3, -2.0, np.float32(1.5), np.int16(3)])]


def _key(draw, shape, fancy):
    def bound(n):
        return draw.choice(["", "", draw.randint(-n - 1, n + 1)])

    def basic(n):
        if n and draw.random() < 0.25:
            return str(draw.randrange(-n, n))
        return f"{bound(n)}:{bound(n)}:{draw.choice(['', '', '', 2, -1, -2])}"

    def indices(n):
        positions = [draw.randrange(-n, n) if n else 0 for _ in range(3)]
        return draw.choice([f"{positions}", f"np.array({positions})[:, None]"])

    items = [indices(n) if fancy and draw.random() < 0.6 else basic(n) for n in shape]
    start = draw.randint(0, len(items))
    if draw.random() < 0.4:
        items[start : draw.randint(start, len(items))] = ["..."]
    if draw.random() < 0.25:
        items.insert(draw.randint(0, len(items)), "None")
    return ", ".join(items) or "()"


def _fill_in(template, draw, values):
    a, b = (draw.choice(list(values)[draw.choice([0, -3]) :]) for _ in range(2))
    shape = np.shape(values[a])
    rank = len(shape)
    return template.format(
        a=a,
        b=b,
        t=f"np.clip({a}, -9, 9)",
        o=draw.choice([b, b, "2", "(-3)", "0.7", "True", "np.float32(0.3)", "np.uint8(5)"]),
        d=draw.randrange(-rank, rank) if rank else 0,
        axes=draw.choice([None, -1, tuple(draw.sample(range(rank), draw.randint(0, rank)))]),
        permutation=draw.sample(range(rank), rank),
        shape=draw.choice([-1, shape[::-1], (-1, *shape[-1:])]),
        key=_key(draw, shape, fancy=False),
        fancy=_key(draw, shape, fancy=True),
        arithmetic=draw.choice(["+", "-", "*", "/", "//", "%"]),
        comparison=draw.choice(["<", "<=", "==", "!=", ">", ">="]),
        bitwise=draw.choice(["&", "^", "<<", ">>"]),
        dtype=draw.choice(NUMPYS_OWN),
        wide=draw.choice(["bool", "float32", "float64"]),
        mode=draw.choice(["constant", "edge", "reflect", "wrap", "symmetric"]),
        small=draw.randint(-2, 3),
        flag=draw.random() < 0.5,
    )


def draw_program(seed, steps=14):
    """Gives the source of a body that returns (exact results, rounded ones), and its arguments."""
    draw = random.Random(seed)
    arguments = draw_arguments(draw, np.random.default_rng(seed))
    values = {f"x{i}": np.copy(x) if type(x) is np.ndarray else x for i, x in enumerate(arguments)}
    lines = []

    def attempt(template, name=None):
        """NumPy refuses many statements, and changes nothing when it does."""
        statement = (f"{name} = " if name else "") + _fill_in(template, draw, values)
        scope = dict(values)
        try:
            plainly(exec, statement, dict(NAMES), scope)
        except (ValueError, TypeError, IndexError, ArithmeticError, AttributeError):
            return
        if name is None or (np.size(scope[name]) <= 5000 and np.ndim(scope[name]) <= 5):
            values.update(scope)
            lines.append(statement)

    while len(lines) < steps:
        if draw.random() < 0.3:
            attempt(draw.choice(WRITES))
        else:
            attempt(draw.choice(EXPRESSIONS), f"x{len(values)}")
    exact = list(values)
    while len(values) == len(exact):
        attempt(draw.choice(ENDINGS), "rounded")
    return "\n".join([*lines, f"[{', '.join(exact)}], rounded"]), arguments
