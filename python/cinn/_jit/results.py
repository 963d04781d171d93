"""Traced values as the tree from which the dispatcher builds real ones, in each call.

cpp/bindings/jit/tree.h describes the nodes.
"""

import copy
import gc
import operator
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterator
from enum import Enum
from types import FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cinn._core import Tag, Variable
from cinn._jit.aliases import Location, may_overlap
from cinn._jit.context import UNBOUND, current
from cinn._jit.flow.iterating import Range
from cinn._jit.flow.lists import GrowingList, Queue
from cinn._jit.flow.numbers import as_class, classes_of
from cinn._jit.flow.twins import twins_of
from cinn._jit.known_arrays import adopted
from cinn._jit.outside import handles, instances
from cinn._jit.stand_ins import Deferred, Either, Reference, StandIn, is_a
from cinn._trace import Kind, TracedArray, refusals
from cinn._trace.memory import Path, conversions_to
from cinn._trace.primitives import (
    emit,
    imag_of,
    inverse_permutation,
    real_of,
    shape_array,
    transposed,
)
from cinn._trace.storage import Layout

Node: TypeAlias = tuple[Tag, int, Any]

_TAGS = {Kind.ARRAY: Tag.ARRAY, Kind.SCALAR: Tag.SCALAR, Kind.NUMBER: Tag.NUMBER}


class Delivery(Enum):
    """What the arrays in a tree may be."""

    NEW = "contiguous arrays of their own, as an Executable gives"
    ON_GPU = "those, the arguments themselves, or one array twice"
    ON_HOST = "those, views of them, or arrays in the order of an argument's memory"
    COPIED = "copies of a host step's operands"
    KEPT = "those, or the arguments themselves"


class Borrowed(NamedTuple):
    """An operand of a host step that is not copied."""

    array: TracedArray


class _Plain(NamedTuple):
    """An array or a number as its variable has it, whatever else it may be."""

    array: TracedArray


class TracedResult:
    def __init__(self, delivery: Delivery, value: object, stores: list[Deferred]) -> None:
        """The tree makes the stores, and then gives the value."""
        self.tree: list[Node] = []
        self.outputs: list[Variable] = []
        self.has_aliases = False  # Whether an array in it could share memory with another.
        self.is_tagged = False  # Whether some output only says what another is.
        self.copied: list[TracedArray] = []
        self._delivery, self._outside = delivery, current().outside
        # The tree, with its arrays, and with the id of each object that is built or used again.
        self._parts: list[Any] = []
        self._built: dict[int, object] = {}
        for part in (*stores, value):
            self._is_storing = part is not value  # A store of no value is a deletion.
            self._add(part)
        # The position of each array or object that others may be, or be views of, by its id.
        self._bases = {id(x): i for i, x in reversed([*enumerate(self._outside.input_arrays())])}
        self._count = len(self._outside.inputs)
        shared = self._shared_arrays()
        self.tree += [(Tag.THEN, len(shared) + len(stores), None)] * bool(shared or stores)
        for root in shared:
            self.tree += [(Tag.KEEP, 0, None), self._as_output(root)]
            self._keep(id(root))
        self._finish()

    def _add(self, value: Any) -> None:
        kind = type(value)  # A stand-in claims to be of another class.
        position = value.position if kind is Reference else self._outside.position_of(value)
        is_new = self._delivery is Delivery.NEW
        if is_a(value, TracedArray) and not (position and value.known is not None and not is_new):
            self._add_array(value)
        elif position is not None:
            self._parts.append((Tag.OBJECT, position, None))
        elif kind in (_Plain, Borrowed):
            self._parts.append(value)
        elif is_a(value, Deferred):
            self._add_container((Tag.CALL, len(value.arguments), value.function), value.arguments)
        elif kind is tuple or (is_a(value, tuple) and hasattr(kind, "_fields")):
            self._add_container((Tag.TUPLE, len(value), kind), value)
        elif kind is np.ndarray and is_a(array := adopted(value), TracedArray):
            self._add_array(array)
        elif is_a(value, StandIn | list | dict):
            self._add_object(value)
        else:
            self._add_static(value)

    def _add_container(self, node: Node, items: Any) -> None:
        self._parts.append(node)
        for item in items:
            self._add(item)

    def _add_array(self, array: TracedArray) -> None:
        classes, own = classes_of(array) if array.kind is not Kind.ARRAY else ((), None)
        value: Any = _Plain(array)
        if self._delivery is not Delivery.NEW and own is not None:
            value = Deferred(as_class, classes, _number(own), value)
        for other, flag in twins_of(array) if self._delivery is Delivery.ON_HOST else ():
            if other.storage.memory and not array.view_of and not array.storage.memory:
                value = Deferred(operator.getitem, (value, _Plain(other)), _number(flag))
        self.is_tagged |= type(value) is not _Plain
        self._add(value)

    def _add_object(self, value: Any) -> None:
        """One that is reached twice is built once."""
        if id(value) in self._built:
            self._parts.append(("again", id(value)))
            return
        self._built[id(value)] = value
        self._parts.append(("begin", id(value)))
        if type(value) is list:
            self._add_container((Tag.LIST, len(value), None), value)
        elif type(value) in (dict, OrderedDict):
            entries = [part for entry in value.items() for part in entry]
            self._add_container((Tag.DICT, len(value), type(value)), entries)
        else:
            self._add(self._recipe(value))
        self._parts.append(("end", id(value)))

    def _recipe(self, value: Any) -> object:
        kind = type(value)
        if self._delivery is Delivery.NEW and kind in (Either, GrowingList):
            raise refusals.needs_unrolling(
                "a result for compile() whose class or length differs between calls",
                "Return arrays, with the same dtypes and ranks on every way.",
            )
        self.is_tagged |= kind in (Either, GrowingList)
        if kind is Either:
            pick = operator.getitem if self._is_storing else _bound_option
            return Deferred(pick, tuple(value.options), _number(value.selector))
        if kind is Queue:
            return Deferred(deque, tuple(value))
        if kind is Range:
            return Deferred(range, value.start, value.stop, value.step)
        if kind is GrowingList:
            return value.as_deferred()
        if is_a(value, instances.Instance):
            return instances.as_deferred(value)
        if is_a(value, handles.Handle):
            return value.real
        if kind is Counter or kind is defaultdict:
            return Deferred(
                kind, *[value.default_factory] if kind is defaultdict else [], dict(value)
            )
        raise _cannot_leave(value)

    def _add_static(self, value: Any) -> None:
        if is_a(value, Iterator) or _leads_to_traced(value):
            raise _cannot_leave(value)
        if is_a(value, set | deque | bytearray | np.ndarray):  # The caller may change it.
            self._parts.append((Tag.CALL, 1, copy.deepcopy))
        self._parts.append((Tag.VALUE, 0, value))

    def _shared_arrays(self) -> list[TracedArray]:
        """Each new array through which one result could change another."""
        families: dict[int, list[TracedArray]] = {}
        for array in (part.array for part in self._parts if type(part) is _Plain):
            array.storage.check_readable()
            if array.kind is Kind.ARRAY and id(array.root) not in self._bases:
                families.setdefault(id(array.root), []).append(array)
        related = [family for family in families.values() if len(family) > 1]
        self.has_aliases |= bool(related)
        return [family[0].root for family in related if self._must_share(family)]

    def _must_share(self, family: list[TracedArray]) -> bool:
        """Views that are apart stay arrays of their own, so the rest need not be computed."""
        if self._delivery is not Delivery.ON_HOST:
            return self._delivery is Delivery.ON_GPU and sum(not x.view_of for x in family) > 1
        may_be_flat = not family[0].root.order
        return may_overlap([found for x in family if (found := Location.of(x, may_be_flat))])

    def _keep(self, identity: int) -> None:
        self._bases[identity], self._count = self._count, self._count + 1

    def _finish(self) -> None:
        again = {part[1] for part in self._parts if type(part) is tuple and part[0] == "again"}
        for part in self._parts:
            if type(part) is Borrowed:
                self.outputs.append(part.array.variable)
                self.tree.append((Tag.ARRAY, 0, None))
            elif type(part) is _Plain:
                self.tree += self._nodes_for(part.array)
            elif type(part[0]) is Tag:
                self.tree.append(part)
            elif part[0] == "again":
                if part[1] not in self._bases:
                    raise refusals.refuse("a new object that holds itself", "Link it up outside.")
                self.tree.append((Tag.BASE, self._bases[part[1]], None))
            elif part[1] in again:
                self.tree.append((Tag.KEEP, 0, None)) if part[0] == "begin" else self._keep(part[1])

    def _nodes_for(self, value: TracedArray) -> list[Node]:
        if value.kind is Kind.ARRAY and (alias := self._as_alias(value)):
            return [alias]
        if self._delivery not in (Delivery.COPIED, Delivery.KEPT):
            return [self._as_output(value)]
        self.outputs.append(value.variable)
        self.copied += [value] * (value.kind is Kind.ARRAY)
        return [
            *[(Tag.CALL, 1, np.array)] * (value.kind is Kind.ARRAY),
            (_TAGS[value.kind], 0, None),
        ]

    def _as_output(self, value: TracedArray) -> Node:
        array, order = TracedArray(value.variable), None
        if value.kind is Kind.ARRAY and value.order:
            order = [*(d for d in range(value.ndim) if d not in value.order), *value.order]
            array = transposed(array, order)
        elif self._outside.inputs.written():
            array = emit("identity", array)  # The variable may be memory that a write changes.
        self.outputs.append(array.variable)
        return _TAGS[value.kind], 0, order and tuple(inverse_permutation(order))

    def _as_alias(self, value: TracedArray) -> Node | None:
        root, _, is_writable = Path.to(value)
        position = self._bases.get(id(root))
        self.has_aliases |= position is not None
        if position is None or self._delivery in (Delivery.NEW, Delivery.COPIED):
            return None
        if value is root:
            return Tag.BASE, position, None
        if self._delivery is Delivery.ON_GPU or current().choices.on_gpu:
            return None
        is_input = position < len(self._outside.inputs)
        may_be_flat = root.layout is Layout.CONTIGUOUS if is_input else not root.order
        if not (location := Location.of(value, may_be_flat)):
            return None
        root.storage.expose()
        self.outputs.append(shape_array(location.numbers).variable)
        return Tag.VIEW, position, (is_writable, location.is_flat, value.ndim, _converter(value))


def _number(x: TracedArray) -> _Plain:
    return _Plain(TracedArray(x.variable, Kind.NUMBER))


def _bound_option(options: tuple[Any, ...], selector: int) -> Any:
    if options[selector] is UNBOUND:
        raise UnboundLocalError("a variable or attribute has no value on this way through")
    return options[selector]


def _converter(value: TracedArray) -> Callable[[np.ndarray], np.ndarray] | None:
    """What gives `value` from the elements of its root that lie under it."""
    if not (views := conversions_to(value)):
        return None
    read, dtype = views[0].read, value.dtype
    part: Any = np.real if read is real_of else np.imag if read is imag_of else np.asarray
    return lambda elements: part(elements).view(dtype)


def _cannot_leave(value: object) -> Exception:
    return refusals.refuse(
        f"a {value.__class__.__name__} as a result, or as what is stored or printed",
        "Put its values in a tuple, a list, a dict or an instance of a plain class.",
    )


def _leads_to_traced(root: object) -> bool:
    seen, pending = {id(root)}, [root]
    while pending:
        value: Any = pending.pop()
        is_function = type(value) is FunctionType
        if is_a(value, TracedArray | StandIn) or (
            is_function and hasattr(value.__globals__, "is_rewritten")
        ):
            return True
        # The whole program can be reached through these.
        if not is_function and not is_a(value, type | ModuleType | FrameType | Enum):
            held = gc.get_referents(value)
            pending += [item for item in held if id(item) not in seen]
            seen.update(map(id, held))
    return False
