"""The source of a random function `f` for `cinn.jit`, with its helpers and closures."""

import re

from fuzz.python_expressions import NUMBERS, PLACES
from fuzz.python_statements import Statements, indented

# The share of programs that have each. With few at once, one fault does not hide the others.
FEATURES = {
    "writes": 0.8,
    "jumps": 0.6,
    "choices": 0.5,
    **dict.fromkeys(["returns", "slices", "views", "mixed classes", "rebinding"], 0.3),
    **dict.fromkeys(["masks", "helpers", "closures", "raises", "globals", "attributes"], 0.2),
    **dict.fromkeys(["aliases", "optionals", "lists", "dicts", "items", "prints"], 0.15),
    **dict.fromkeys(["outside arrays", "outside lists", "draws", "objects"], 0.15),
    **dict.fromkeys(["local tables", "held arrays", "comprehensions"], 0.15),
    "errors": 0.08,
}
VECTORS = ["np.zeros(N)", "np.ones_like(x)", "x.copy()", "y + 1", "np.arange(N) * 0.5"]
VIEWS = ["x", "m[1]", "y[::-1]", "m.T[0]"]


def _mentions(name, lines):
    return re.search(rf"(?<![\w.']){name}\b", "\n".join(lines)) is not None


def _definition(head, body, free=()):
    """It declares the globals that it names, and those of `free`."""
    declarations = [
        f"{keyword} {', '.join(used)}"
        for keyword, names in (("global", PLACES["globals"]), ("nonlocal", free))
        if (used := [name for name in names if _mentions(name, body)])
    ]
    return [f"def {head}:", *indented(declarations + body)]


def _initial_values(starts, body):
    return [f"{name} = {text}" for name, text in starts.items() if _mentions(name, body)]


def _outside_places(style):
    return {
        k: v for name, places in PLACES.items() if name in style.features for k, v in places.items()
    }


def _callee(style, name, variables, functions, free=()):
    """It takes a vector and an int. Gives its lines, and the kind of its result."""
    kind = style.rng.choice(NUMBERS)
    own = {"z": "vector", "j": "int", "r": "float64"}
    writer = Statements(style, own | variables, functions, lambda w: f"{w.number(kind, 1)} % 32")
    writer.depth, writer.steps = 1, 20
    body = [*writer.statements(style.rng.randint(1, 3)), f"return {writer.result(writer)}"]
    starts = _initial_values({"N": "len(z)", "r": "z[0]", "k": "KEYS", "n": "j % 22"}, body)
    return _definition(f"{name}(z, j)", starts + body, free), kind


def _locals(style):
    """The kind of each variable of `f`, and the first value of each that is not a parameter."""
    rng, features = style.rng, style.features
    vectors = VECTORS + VIEWS * ("views" in features)
    table = {
        "p": ("int", rng.choice(["0", "1", "n"])),
        "q": ("int", rng.choice(["0", "3", "int(k[0])"])),
        "s": ("float64", "0.0" if "mixed classes" in features else "x[0]"),
        "u": ("float", rng.choice(["0.0", "1.5", "t"])),
        "c": ("int64", "0" if "mixed classes" in features else "k[1]"),
        "flag": ("bool", rng.choice(["False", "True"])),
        "a": ("vector", rng.choice(vectors)),
        "b": ("vector", rng.choice(vectors)),
    }
    if "optionals" in features:
        table["best"] = ("optional", "None")
    if "lists" in features:
        table["items"] = ("list", rng.choice(["[]", "[]", "[1.0, t]"]))
    kinds = {name: kind for name, (kind, _) in table.items()}
    kinds |= {"x": "vector", "y": "vector", "m": "matrix", "t": "float"}
    starts = {"N": "len(x)"} | {name: text for name, (_, text) in table.items()}
    if "dicts" in features:
        kinds |= {"d['hits']": "int", "d['sum']": "float64"}
        starts["d"] = "{'hits': 0, 'sum': y[0]}"
    if "local tables" in features:
        kinds["grid"], starts["grid"] = "table", rng.choice(["np.zeros((N, N))", "m + 1"])
    if "held arrays" in features:
        kinds |= {"pair[0]": "holder", "pair[1]": "holder", "o.data": "holder"}
        starts["pair"] = "[np.zeros(N), y + 2]"
    if "objects" in features:
        kinds |= {"o.count": "int", "o.level": "float"}
    return kinds, starts


def source(style):
    rng, outside, lines, functions = style.rng, _outside_places(style), [], {}
    for name in ["first", "second"][: rng.randint(1, 2) * ("helpers" in style.features)]:
        helper, functions[name] = _callee(style, name, outside, functions)
        lines += helper
    kinds, starts = _locals(style)
    variables, closure = kinds | outside, []
    if "closures" in style.features:
        free = [name for name in kinds if name.isidentifier()]
        closure, functions["inner"] = _callee(style, "inner", variables, {}, free)
    writer = Statements(style, variables, functions, lambda _: "RESULT")
    writer.constants["n"] = "int"
    body = closure + writer.statements(rng.randint(1, 4))
    used = [name for name in [*starts, "x"] if name != "N" and _mentions(name, body)]
    result = ", ".join(name for name in used if rng.random() < 0.75) or "None"
    body = [line.replace("RESULT", result) for line in [*body, "return RESULT"]]
    starts = _initial_values({**starts}, [*body, "N"])
    return "\n".join(lines + _definition("f(x, y, m, k, n, t, o)", starts + body)) + "\n"
