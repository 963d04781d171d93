"""A traced function's result, as the tree from which the dispatcher builds that of each call."""

from collections import OrderedDict

import numpy as np

from cinn._core import Tag, Variable
from cinn._errors import CinnTypeError
from cinn._jit.arguments import Node
from cinn._jit.escapes import holds_traced_array
from cinn._trace import Kind, Trace, TracedArray

_TAGS = {Kind.ARRAY: Tag.ARRAY, Kind.SCALAR: Tag.SCALAR, Kind.NUMBER: Tag.NUMBER}


class TracedResult:
    def __init__(self, name: str, trace: Trace, result: object) -> None:
        self.tree: list[Node] = []
        self.outputs: list[Variable] = []
        self._name = name
        self._trace = trace
        self._add(result)

    def _add(self, value: object) -> None:
        real_class = type(value)  # A traced array claims to be of another.
        if issubclass(real_class, TracedArray) or real_class in (np.ndarray, np.memmap):
            variable, kind = self._trace.output(value)
            self.outputs.append(variable)
            self.tree.append((_TAGS[kind], 0, None))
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

    def _add_container(self, node: Node, items: list[object]) -> None:
        self.tree.append(node)
        for item in items:
            self._add(item)
