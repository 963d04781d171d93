"""Numbers and arrays from outside. Each is an input of the program, or a constant that is checked.

A number starts as a constant, and becomes an input once it is seen to change. An array starts as
an input. Either is pinned as a constant for good if the trace needs its value.
"""

import functools
import hashlib
import re
import weakref
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from cinn import _core
from cinn._core import Check, Fetch
from cinn._errors import Error, without_place
from cinn._jit.context import Restart, current
from cinn._jit.inputs import Input, Inputs
from cinn._jit.known_arrays import adopted
from cinn._jit.outside.reads import Reads, Source
from cinn._trace import Kind, TracedArray, refusals
from cinn._trace.integers import ROOMY
from cinn._trace.regions import formula_of
from cinn._trace.sizes import as_size

_REGIONS = ("for", "while", "if", "map")
_MOST_AXES = 8  # An array of no more elements that gives a shape is pinned.


class Mode(Enum):
    LIVE = "Arrays are read in each call."
    FROZEN = "freeze=True has made it a constant"
    COMPILED = "an Executable has it as a constant"


@dataclass
class History:
    """What a function's traces have seen, by the names of the values."""

    numbers: dict[Hashable, str] = field(default_factory=dict)
    promoted: set[str] = field(default_factory=set)
    pinned: set[str] = field(default_factory=set)


def fingerprint(array: Any) -> tuple[Any, ...]:
    plain = array if isinstance(array, np.ndarray) else np.from_dlpack(array)
    digest = hashlib.sha256(np.ascontiguousarray(plain).reshape(-1).view(np.uint8).data).digest()
    return plain.dtype, plain.shape, digest


class Values:
    def __init__(
        self, reads: Reads, inputs: Inputs, history: History, mode: Mode, signature: Hashable
    ) -> None:
        """`signature` stands for the shapes of the arguments. A number that changes only along
        with those, as a length does, stays a constant."""
        self._reads, self._inputs, self._history = reads, inputs, history
        self._mode, self._signature = mode, signature
        self.promoted_integers: set[str] = set()
        self.constants: dict[str, str] = {}  # What each is like, for the warning on recompiles.
        self.has_constant_arrays = False
        self.is_hopeless = False  # Whether a value was needed that follows from the arguments.
        self._pinnable: dict[str, tuple[str, int]] = {}  # Names and sizes, by variable or symbol.

    def number(self, source: Source, is_static: bool) -> Any:
        history, name, value = self._history, source.name, source.value
        if history.numbers.setdefault((self._signature, name), repr(value)) != repr(value):
            history.promoted.add(name)
        is_free = name in history.promoted - history.pinned and self._mode is not Mode.COMPILED
        if is_static or not is_free or (type(value) is int and abs(value) >= ROOMY):
            self._reads.check(source, Check.VALUE, value)
            self.constants[name] = repr(value)
            return value
        kind = Kind.SCALAR if isinstance(value, np.generic) else Kind.NUMBER
        number = self._input(source, kind, {})
        if type(value) is int:
            self.promoted_integers.add(name)
            length = current().recording.builder.outermost(lambda: formula_of(number.variable))
            self._pinnable[repr(length)] = name, 0
            number = current().recording.builder.outermost(lambda: as_size(length))
            number.storage.birth = 0
        return number

    def array(self, source: Source, axes: Mapping[int, str]) -> tuple[Any, int]:
        """Gives the stand-in, and the position of the array among the objects."""
        value, position = source.value, len(self._reads.objects)
        is_plain = type(value) is np.ndarray and value.dtype.kind in "SUMm"
        if self._mode is Mode.LIVE and source.name not in self._history.pinned and not is_plain:
            return self._input(source, Kind.ARRAY, axes), position
        if not is_plain and self._describe(source)[1].is_on_gpu:
            raise refusals.refuse(
                f"{source.name} as a constant, since it is on a GPU", "Pass it as an argument."
            )
        if self._mode is Mode.FROZEN:
            self._reads.check(source, Check.REFERENT, weakref.ref(value))
        else:
            self._reads.check(source, Check.CLASS, type(value))
            self.constants[source.name] = repr(self._reads.fix(position, Fetch.APPLY, fingerprint))
        self.has_constant_arrays = True
        plain = np.asarray(value if isinstance(value, np.ndarray) else np.from_dlpack(value)).view()
        plain.flags.writeable = False
        if isinstance(array := adopted(plain), TracedArray):
            array.storage.birth = 0
            array.storage.watchers.append(functools.partial(self._refuse_write, source.name))
        return array, position

    def _refuse_write(self, name: str, _: object) -> None:
        reason = (
            "its values are needed while tracing" if self._mode is Mode.LIVE else self._mode.value
        )
        raise refusals.refuse(f"a write to {name}, since {reason}", "Pass it as an argument.")

    def _describe(self, source: Source) -> tuple[int, Input]:
        try:
            kind, fields = _core.describe_input(source.value)
        except Error as error:
            raise refusals.refuse(
                f"{source.name}: {without_place(error)}", "Pass a plain array of numbers."
            ) from None
        return kind, Input(*fields)._replace(same_as=len(self._inputs))

    def _input(self, source: Source, kind: Kind, axes: Mapping[int, str]) -> TracedArray:
        context, (code, given) = current(), self._describe(source)
        if given.is_on_gpu and not context.choices.on_gpu:
            context.choices.on_gpu = True
            raise Restart
        self._reads.check(source, Check.INPUT, detail=code)
        builder = context.recording.builder
        array: TracedArray = builder.outermost(
            lambda: self._inputs.add(source.name, given, kind, axes)
        )
        size = int(np.prod(given.shape)) if kind is Kind.ARRAY else 0
        self._pinnable[array.variable.id()] = source.name, size
        return array

    def on_need(self, array: TracedArray, is_length: bool) -> None:
        """Starts again with constants in the place of the inputs that `array` follows from."""
        found, has_arguments, has_regions = self._sources_of(array)
        if has_arguments and not has_regions:
            self.is_hopeless |= not is_length
            return
        most = 0 if has_regions or has_arguments else _MOST_AXES if is_length else ROOMY
        if names := {name for name, size in found if size <= most}:
            self._history.pinned |= names
            raise Restart

    def follows_a_loop(self, array: TracedArray) -> bool:
        """Whether unrolling could make it a constant."""
        return not self._sources_of(array)[1] and bool(current().scopes)

    def pin_if_enough(self, arrays: list[TracedArray]) -> None:
        """The same, if that leaves no run-time value among `arrays`."""
        sources = list(map(self._sources_of, arrays))
        if sources and all(found and not any(others) for found, *others in sources):
            self._history.pinned |= {name for found, _, _ in sources for name, _ in found}
            raise Restart

    def _sources_of(self, array: TracedArray) -> tuple[set[tuple[str, int]], bool, bool]:
        builder = current().recording.builder
        arguments = {x.array._variable.id() for x in self._inputs} - self._pinnable.keys()
        found, has_arguments, has_regions = set(), False, False
        pending, seen = [array.variable], set()
        while pending:
            if (name := pending[-1].id()) in seen:
                pending.pop()
                continue
            seen.add(name)
            op = builder.producer(pending.pop())
            symbols = (
                re.findall(r"\$\w+", str(op)) if op and op.op_type() == "element_count" else []
            )
            found |= {self._pinnable[key] for key in (name, *symbols) if key in self._pinnable}
            has_arguments |= name in arguments
            is_carried = not op and name not in arguments and name not in self._pinnable
            has_regions |= is_carried or bool(op and op.op_type() in _REGIONS)
            pending += op.inputs() if op and name not in self._pinnable else []
        return found, has_arguments, has_regions
