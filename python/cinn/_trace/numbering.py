"""Value numbering, so that a size which is computed twice from the same data is one symbol.

In `x[x > 0] = x[x > 0] * 2` the masks are two variables. Only with one symbol for both are the two
sides known to have one length.
"""

from collections.abc import Callable, Hashable
from weakref import WeakKeyDictionary

from cinn._core import Builder, Variable
from cinn._trace.array import TracedArray
from cinn._trace.lengths import Length
from cinn._trace.primitives import length_value
from cinn._trace.recording import Recording
from cinn._trace.refusals import active_recording
from cinn._trace.regions import size_of


class _Numbering:
    def __init__(self) -> None:
        self.of_variables: dict[str, int] = {}
        self.of_definitions: dict[Hashable, int] = {}
        self.remembered: dict[Hashable, Variable] = {}

    def number(self, builder: Builder, variable: Variable) -> int:
        known, waiting = self.of_variables, [variable]
        while waiting:
            if (name := waiting[-1].id()) in known:
                waiting.pop()
                continue
            op = builder.producer(waiting[-1])
            definition: Hashable = name
            # The text of a constant array leaves elements out.
            if op is not None and op.is_pure() and op.op_type() != "assign_value":
                if unseen := [x for x in op.inputs() if x.id() not in known]:
                    waiting += unseen
                    continue
                operands = tuple(known[x.id()] for x in op.inputs())
                place = op.outputs().index(waiting[-1])
                definition = op.op_type(), repr(op.attributes()), operands, place
            known[name] = self.of_definitions.setdefault(definition, len(self.of_definitions))
        return known[variable.id()]


_NUMBERINGS: WeakKeyDictionary[Recording, _Numbering] = WeakKeyDictionary()


def _numbering() -> _Numbering:
    return _NUMBERINGS.setdefault(active_recording(), _Numbering())


def number_of(x: TracedArray) -> int:
    """Arrays that have the same number hold the same values."""
    return _numbering().number(active_recording().builder, x.variable)


def recall(key: Hashable) -> TracedArray | None:
    """What was remembered, unless that was in a region which has ended or was dropped."""
    variable = _numbering().remembered.get(key)
    if variable is None or active_recording().builder.producer(variable) is None:
        return None
    return TracedArray(variable)


def remember(key: Hashable, make: Callable[[], TracedArray]) -> TracedArray:
    """`make` is called only if `recall` finds nothing."""
    if (found := recall(key)) is None:
        found = make()
        _numbering().remembered[key] = found.variable
    return found


def shared_size(x: TracedArray, most: Length | None = None) -> Length:
    """As `size_of`, with one symbol for all arrays of the same number."""
    value = remember(("size", number_of(x), most), lambda: length_value(size_of(x, most)))
    return active_recording().builder.integer_of(value.variable)
