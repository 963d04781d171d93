"""A traced function's result, as the tree from which the dispatcher builds that of each call."""

from collections import OrderedDict
from collections.abc import Callable
from enum import Enum
from typing import Any, TypeGuard, cast

import numpy as np

from cinn._core import Tag, Variable
from cinn._errors import CinnTypeError
from cinn._jit.aliases import Location, may_overlap
from cinn._jit.arguments import Node, TracedInput
from cinn._jit.escapes import holds_traced_array
from cinn._trace import Kind, Trace, TracedArray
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

_TAGS = {Kind.ARRAY: Tag.ARRAY, Kind.SCALAR: Tag.SCALAR, Kind.NUMBER: Tag.NUMBER}


def _is_traced_array(value: object) -> TypeGuard[TracedArray]:
    """A scalar is not one, since it shares memory with nothing."""
    return isinstance(value, TracedArray) and value.kind is Kind.ARRAY


def _converter(value: TracedArray) -> Callable[[np.ndarray], np.ndarray] | None:
    """What gives `value` from the elements of its root that lie under it."""
    if not (views := conversions_to(value)):
        return None
    read, dtype = views[0].read, value.dtype
    part: Any = np.real if read is real_of else np.imag if read is imag_of else np.asarray
    return lambda elements: part(elements).view(dtype)


class Form(Enum):
    """What the arrays in a result may be."""

    NEW = "contiguous arrays of their own, as an Executable gives"
    ON_GPU = "those, the arguments themselves, or one array twice"
    ON_HOST = "those, views of them, or arrays in the order of an argument's memory"


class TracedResult:
    def __init__(
        self, name: str, trace: Trace, result: object, inputs: list[TracedInput], form: Form
    ) -> None:
        self.has_aliases = (
            False  # Whether an array in it could share memory with an input or another.
        )
        self._inputs = inputs
        self._form = form
        self.tree: list[Node] = []
        self.outputs: list[Variable] = []
        self._name = name
        self._trace = trace
        self._parts: list[Node | TracedArray | np.ndarray] = []  # The tree, with its arrays.
        self._add(result)
        # The position of each array that results may be views of, by its id.
        self._bases = {id(x.array): i for i, x in reversed([*enumerate(inputs)])}
        self._add_shared()
        for part in self._parts:
            self.tree.append(part if isinstance(part, tuple) else self._node_for(part))

    def _add(self, value: object) -> None:
        real_class = type(value)  # A traced array claims to be of another.
        if issubclass(real_class, TracedArray) or real_class in (np.ndarray, np.memmap):
            self._parts.append(cast(TracedArray, value))
        elif isinstance(value, tuple) and (real_class is tuple or hasattr(value, "_fields")):
            self._add_container((Tag.TUPLE, len(value), real_class), list(value))
        elif type(value) is list:
            self._add_container((Tag.LIST, len(value), None), value)
        elif isinstance(value, dict) and real_class in (dict, OrderedDict):
            entries = [part for entry in value.items() for part in entry]
            self._add_container((Tag.DICT, len(value), real_class), entries)
        elif isinstance(value, np.ndarray) or holds_traced_array(value):
            raise CinnTypeError.here(
                f"{self._name}: cannot return arrays as a part of {real_class.__name__}: return "
                "plain ones, in a tuple, named tuple, list or dict"
            )
        else:
            self._parts.append((Tag.VALUE, 0, value))

    def _add_shared(self) -> None:
        """Makes a base of each new array through which one result could change another."""
        families: dict[int, list[TracedArray]] = {}
        for part in self._parts:
            if _is_traced_array(part):
                part.storage.check_readable()
                if id(root := Path.to(part).root) not in self._bases:
                    families.setdefault(id(root), []).append(part)
        related = [family for family in families.values() if len(family) > 1]
        self.has_aliases |= bool(related)
        roots = [Path.to(family[0]).root for family in related if self._must_share(family)]
        if roots:
            self.tree += [(Tag.SHARED, len(roots), None), *map(self._as_output, roots)]
            self._bases |= {id(root): i for i, root in enumerate(roots, len(self._inputs))}

    def _must_share(self, family: list[TracedArray]) -> bool:
        """Views that are apart stay arrays of their own, so the rest need not be computed."""
        if self._form is not Form.ON_HOST:
            return self._form is Form.ON_GPU and sum(not x.view_of for x in family) > 1
        may_be_flat = not Path.to(family[0]).root.order
        return may_overlap([found for x in family if (found := Location.of(x, may_be_flat))])

    def _node_for(self, value: Any) -> Node:
        return (_is_traced_array(value) and self._as_alias(value)) or self._as_output(value)

    def _as_output(self, value: Any) -> Node:
        variable, kind = self._trace.output(value)
        array, order = TracedArray(variable), None
        if _is_traced_array(value) and value.order:
            order = [*(d for d in range(value.ndim) if d not in value.order), *value.order]
            array = transposed(array, order)
        elif any(traced.array.storage.version for traced in self._inputs):
            array = emit("identity", array)  # The variable may be memory that a write changes.
        self.outputs.append(array.variable)
        return _TAGS[kind], 0, order and tuple(inverse_permutation(order))

    def _as_alias(self, value: TracedArray) -> Node | None:
        root, _, is_writable = Path.to(value)
        position = self._bases.get(id(root))
        self.has_aliases |= position is not None
        if position is None or self._form is Form.NEW:
            return None
        if value is root:
            return Tag.BASE, position, None
        if self._form is Form.ON_GPU:
            return None
        is_input = position < len(self._inputs)
        may_be_flat = root.layout is Layout.CONTIGUOUS if is_input else not root.order
        if not (location := Location.of(value, may_be_flat)):
            return None
        root.storage.expose()
        self.outputs.append(shape_array(location.numbers).variable)
        return Tag.VIEW, position, (is_writable, location.is_flat, value.ndim, _converter(value))

    def _add_container(self, node: Node, items: list[object]) -> None:
        self._parts.append(node)
        for item in items:
            self._add(item)
