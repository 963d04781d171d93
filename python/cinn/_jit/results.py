"""A traced function's result, as the tree from which the dispatcher builds that of each call."""

from collections import OrderedDict
from enum import Enum
from typing import Any

import numpy as np

from cinn._core import Tag, Variable
from cinn._errors import CinnTypeError
from cinn._jit.arguments import Node, TracedInput
from cinn._jit.escapes import holds_traced_array
from cinn._trace import Kind, Trace, TracedArray
from cinn._trace.memory import Path, placement_in
from cinn._trace.primitives import emit, inverse_permutation, shape_array, transposed
from cinn._trace.storage import Layout

_TAGS = {Kind.ARRAY: Tag.ARRAY, Kind.SCALAR: Tag.SCALAR, Kind.NUMBER: Tag.NUMBER}


class Form(Enum):
    """What the arrays in a result may be."""

    NEW = "contiguous arrays of their own, as an Executable gives"
    ON_GPU = "those, or the arguments themselves"
    ON_HOST = "those, views of them, or arrays in the order of an argument's memory"


class TracedResult:
    def __init__(
        self, name: str, trace: Trace, result: object, inputs: list[TracedInput], form: Form
    ) -> None:
        self.has_aliases = False  # Whether an array in it is, or could be, an input or a view.
        self._inputs = inputs
        self._form = form
        self.tree: list[Node] = []
        self.outputs: list[Variable] = []
        self._name = name
        self._trace = trace
        self._add(result)

    def _add(self, value: object) -> None:
        real_class = type(value)  # A traced array claims to be of another.
        if issubclass(real_class, TracedArray) or real_class in (np.ndarray, np.memmap):
            self._add_array(value)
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
            self.tree.append((Tag.VALUE, 0, value))

    def _add_array(self, value: Any) -> None:
        variable, kind = self._trace.output(value)
        order = None
        if isinstance(value, TracedArray) and kind is Kind.ARRAY:
            if alias := self._as_alias(value):
                self.tree.append(alias)
                return
            if value.order:
                order = [*(d for d in range(value.ndim) if d not in value.order), *value.order]
        array = TracedArray(variable)
        if order:
            array = transposed(array, order)
        elif any(traced.array.storage.version for traced in self._inputs):
            array = emit("identity", array)  # The variable may be memory that a write changes.
        self.outputs.append(array.variable)
        self.tree.append((_TAGS[kind], 0, order and tuple(inverse_permutation(order))))

    def _as_alias(self, value: TracedArray) -> Node | None:
        path = Path.to(value, locating=True)
        root = path.root
        position = next((i for i, x in enumerate(self._inputs) if x.array is root), None)
        self.has_aliases |= position is not None
        if position is None or self._form is Form.NEW:
            return None
        if value is root:
            return Tag.INPUT, position, None
        if self._form is Form.ON_GPU or value.dtype != root.dtype:
            return None
        if not (placement := placement_in(root, path.follow(root))):
            return None
        if placement["seen_as"] and root.layout is not Layout.CONTIGUOUS:
            return None
        root.storage.expose()
        numbers = [*placement["starts"], *value.dims, *placement["steps"]]
        self.outputs.append(shape_array(numbers).variable)
        details = path.is_writable, bool(placement["seen_as"]), tuple(placement["axes"])
        return Tag.VIEW, position, details

    def _add_container(self, node: Node, items: list[object]) -> None:
        self.tree.append(node)
        for item in items:
            self._add(item)
