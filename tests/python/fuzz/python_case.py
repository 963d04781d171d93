"""Calls a random Python program three times, plain and jitted, and compares all that it does."""

import contextlib
import io
import linecache
import random
import zlib
from dataclasses import dataclass

import numpy as np

import cinn
from cinn._errors import CinnTraceError
from fuzz.python_expressions import Style
from fuzz.python_source import FEATURES, source

CALLS = 3
MOST_REFUSED = 0.05  # This is a share of the programs.
OUTSIDE = ["COUNT", "LEVEL", "TABLE", "KEYS", "STATE", "SIZES", "LOG", "box"]
DYNAMIC = {"x": {0: "N"}, "y": {0: "N"}, "k": {0: "N"}, "m": {0: "N", 1: "N"}}
# Arithmetic on a number whose class differs between paths may give one of these.
PROMOTED = {int: (np.int64, float, np.float64), float: (np.float64,), np.int64: (np.float64,)}


class Refusal(Exception):
    """cinn has said that it cannot compile the program."""


class Failure(Exception):
    """The programs raise it."""


class Box:
    def __init__(self, **attributes):
        vars(self).update(attributes)


def _halves(rng, *shape):
    return rng.integers(0, 18, shape) / 2


def executed(text, names):
    """The globals of a module that starts with these names. cinn.jit can read its source."""
    scope, name = {"__name__": "drawn", **names}, f"<program {zlib.crc32(text.encode())}>"
    linecache.cache[name] = (len(text), None, text.splitlines(True), name)
    exec(compile(text, name, "exec"), scope)
    return scope


class World:
    """One copy of the program's module, with its own outside state."""

    def __init__(self, case):
        self.data = np.random.default_rng(case.seed)
        self.scope = executed(case.source, {"np": np, "Failure": Failure})
        self.function = self.scope["f"]

    def reset(self, length):
        data = self.data
        box = Box(count=1, level=0.5, data=_halves(data, length), history=[])
        box.inner = Box(total=np.float64(2))
        self.scope.update(COUNT=2, LEVEL=1.5, STATE={"count": 0, "level": 1.0}, box=box)
        self.scope.update(TABLE=_halves(data, length), KEYS=data.integers(0, 9, length))
        self.scope.update(SIZES=[1, 4, 2], LOG=[], rng=np.random.default_rng(data.integers(99)))
        self.instance = Box(count=3, level=2.0, data=np.arange(length) % 7 / 2)

    def change(self):
        scope, data = self.scope, self.data
        steps = (data.integers(1, 4, 6) * (data.random(6) < 0.6)).tolist()
        scope["COUNT"] += steps[0]
        scope["LEVEL"] += steps[1] / 2
        scope["box"].count += steps[2]
        scope["STATE"]["level"] += steps[3]
        scope["SIZES"][1] += steps[4]
        self.instance.count += steps[5]
        scope["TABLE"][0] += 1
        if data.random() < 0.3:
            scope["box"] = Box(**vars(scope["box"]) | {"data": scope["box"].data + 1})

    def call(self, length):
        """The error or None, and all else that can be seen."""
        data, result, error = self.data, None, None
        arrays = [_halves(data, length), _halves(data, length), _halves(data, length, length)]
        arrays.append(data.integers(0, 9, length))
        if arrays[0][0] in (4, 5):  # Some calls have other strides.
            arrays[1:3] = np.repeat(arrays[1], 2)[::2], np.asfortranarray(arrays[2])
        numbers = int(data.choice([0, 1, 2, 5, 18, 21])), int(data.integers(9)) / 2
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            try:
                result = self.function(*arrays, *numbers, self.instance)
            except CinnTraceError as refusal:
                raise Refusal(refusal) from refusal
            except Exception as raised:
                error = raised
        named = dict(zip("xymk", arrays, strict=True))
        held = named | {"TABLE": self.scope["TABLE"], "box.data": self.scope["box"].data}
        results = result if isinstance(result, tuple) else [result]
        return error, {
            "result": result,
            **named,
            "o": self.instance,
            **{name: self.scope[name] for name in OUTSIDE},
            "printed": printed.getvalue(),
            "generator": self.scope["rng"].bit_generator.state,
            "aliases": [
                " ".join(name for name, x in held.items() if np.shares_memory(x, y))
                for y in results
                if isinstance(y, np.ndarray)
            ],
        }


def _compare(got, wanted, where, may_promote):
    def expect(is_same):
        assert is_same, f"{where}: expected {wanted!r:.300}, got {got!r:.300}"

    expect(
        type(got) is type(wanted) or (may_promote and type(got) in PROMOTED.get(type(wanted), ()))
    )
    if isinstance(wanted, Box):
        _compare(vars(got), vars(wanted), where, may_promote)
    elif isinstance(wanted, dict):
        expect(list(got) == list(wanted))
        for key in wanted:
            _compare(got[key], wanted[key], f"{where} {key}", may_promote)
    elif isinstance(wanted, list | tuple):
        expect(len(got) == len(wanted))
        for i, pair in enumerate(zip(got, wanted, strict=True)):
            _compare(*pair, f"{where}[{i}]", may_promote)
    elif isinstance(wanted, np.ndarray):
        expect(got.dtype == wanted.dtype and np.array_equal(got, wanted))
    else:
        expect(got == wanted)


@dataclass(frozen=True)
class PythonCase:
    seed: int
    length: int
    is_dynamic: bool
    may_promote: bool
    source: str
    may_copy: bool = False  # A view that a loop or a branch has named is returned as a copy.

    @classmethod
    def drawn(cls, seed):
        rng = random.Random(seed)
        features = {name for name, share in FEATURES.items() if rng.random() < share}
        length = rng.choice([3, 5, 8, 17, 19, 24])
        text = source(Style(rng, features, length))
        is_dynamic, may_promote = rng.random() < 0.3, "mixed classes" in features
        return cls(seed, length, is_dynamic, may_promote, text, "aliases" in features)

    def __str__(self):
        settings = ", ".join(f"{k}={v}" for k, v in vars(self).items() if k != "source")
        return f"PythonCase({settings}, source='''\\\n{self.source}''').check()"

    def check(self):
        """Raises `Refusal` if cinn refuses the program."""
        plain, jitted = worlds = World(self), World(self)
        jitted.function = cinn.jit(jitted.function, dynamic=DYNAMIC if self.is_dynamic else None)
        is_known = False
        for call in range(CALLS):
            grows = self.is_dynamic and call == CALLS - 1
            length = self.length + 2 * grows
            for world in worlds:
                world.change() if is_known and not grows else world.reset(length)
            (error, wanted), (raised, got) = plain.call(length), jitted.call(length)
            # After an error that is not the program's own, earlier writes may be missing.
            is_known = error is None or str(error).startswith("mine")
            if raised is not None and error is None:
                raise raised
            is_alike = isinstance(raised, type(error)) and (
                not is_known or str(raised) == str(error)
            )
            assert is_alike, f"call {call} error: expected {error!r}, got {raised!r}"
            if self.may_copy and not any(got["aliases"]):
                del got["aliases"], wanted["aliases"]
            if is_known:
                _compare(got, wanted, f"call {call}", self.may_promote)

    def runs_plain(self):
        """Whether it makes sense, which one that has been shrunk may not."""
        world = World(self)
        for _ in range(CALLS):
            world.reset(self.length)
            error = world.call(self.length)[0]
            if isinstance(error, NameError | TypeError | AttributeError):
                return False
        return True
