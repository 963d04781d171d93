"""Effects of a traced function that later calls, which run no Python, would not have."""

import gc
from collections.abc import Iterable
from types import FrameType, FunctionType, ModuleType
from typing import Any

from cinn._core import Dispatcher, Tag
from cinn._errors import CinnValueError
from cinn._jit.arguments import Part
from cinn._trace import TracedArray

# The whole program can be reached through these.
_NOT_SEARCHED = (type, ModuleType, FrameType, Dispatcher)


def holds_traced_array(root: object) -> bool:
    seen = {id(root)}
    pending = [root]
    while pending:
        value: Any = pending.pop()
        if issubclass(type(value), TracedArray):
            return True
        if issubclass(type(value), _NOT_SEARCHED):
            continue
        is_function = type(value) is FunctionType
        held = [value.__closure__, value.__defaults__] if is_function else gc.get_referents(value)
        pending += [item for item in held if id(item) not in seen]
        seen.update(map(id, held))
    return False


class Snapshot:
    """The items of the lists and dicts among some arguments, and the attributes of the objects."""

    def __init__(self, name: str, parts: Iterable[Part]) -> None:
        self._name = name
        self._containers = [(p, _items(p.value)) for p in parts if p.tag in (Tag.LIST, Tag.DICT)]
        self._objects = [
            (part, dict(vars(part.value)))
            for part in parts
            if part.tag == Tag.IDENTITY and type(getattr(part.value, "__dict__", None)) is dict
        ]

    def restore_attributes(self) -> list[str]:
        """Takes traced arrays out of the caller's own objects again, and says where they were."""
        paths = []
        for part, before in self._objects:
            attributes = vars(part.value)
            for name, value in list(attributes.items()):
                if value is before.get(name) or not holds_traced_array(value):
                    continue
                paths.append(f"{part.path}.{name}")
                if name in before:
                    attributes[name] = before[name]
                else:
                    del attributes[name]
        return paths

    def expect_unchanged(self) -> None:
        if paths := self.restore_attributes():
            raise CinnValueError.here(
                f"{self._name}: the function stores an array in {paths[0]}, which a compiled call "
                "cannot do: return the array, and store it outside"
            )
        for part, before in self._containers:
            if list(map(id, _items(part.value))) != list(map(id, before)):
                raise CinnValueError.here(
                    f"{self._name}: the function adds, removes or rebinds items of {part.path}, "
                    "which the caller would not see: change an array in place, as with += or "
                    "[...] =, or work on a copy of the container and return that"
                )


def _items(container: list[object] | dict[object, object]) -> list[object]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)
