"""All the state of Python's that a block can reach, so that its changes can be found and undone."""

import contextlib
import copy
import functools
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from types import BuiltinMethodType, CellType, FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from cinn._jit.context import UNBOUND, current
from cinn._jit.stand_ins import Fields, StandIn, is_a, leaves_of
from cinn._trace import Kind, TracedArray, refusals

_UNTRACKED = (set, deque, bytearray, np.ndarray)  # A region may read these, and change none.
_WITHOUT_STATE = {type(None), bool, int, float, complex, str, bytes, range, type}


class Place(NamedTuple):
    """A variable, an item or an attribute. To be absent is to hold `UNBOUND`."""

    holder: Any
    key: Any
    name: str

    @property
    def identity(self) -> Hashable:
        return id(self.holder), self.key

    def get(self) -> Any:
        with contextlib.suppress(ValueError, IndexError):
            if type(self.holder) is CellType:
                return self.holder.cell_contents
            is_dict = is_a(self.holder, dict)
            return self.holder.get(self.key, UNBOUND) if is_dict else self.holder[self.key]
        return UNBOUND

    def set(self, value: Any) -> None:
        holder, key = self.holder, self.key
        if type(holder) is CellType:
            holder.cell_contents = value
            if value is UNBOUND:
                del holder.cell_contents
        elif is_a(holder, list):
            holder[key : None if value is UNBOUND else key + 1] = [value] * (value is not UNBOUND)
        elif value is UNBOUND and is_a(holder, dict):
            holder.pop(key, None)
        else:
            holder[key] = value


class Change(NamedTuple):
    place: Place
    old: Any
    new: Any


def _state_of(holder: Any) -> dict[Any, Any]:
    if type(holder) is CellType:
        return {None: Place(holder, None, "").get()}
    return dict(enumerate(holder) if is_a(holder, list) else getattr(holder, "stored", holder))


class Snapshot:
    def __init__(
        self,
        roots: Iterable[object],
        ignored: Iterable[str],
        is_passed_over: Callable[[object], bool] = lambda value: False,
    ) -> None:
        """`ignored` names the variables of the functions among `roots` that nothing reads later."""
        self.arrays: dict[str, TracedArray] = {}
        self._is_passed_over = is_passed_over
        self._seen: dict[int, object] = {}
        self._holders: list[tuple[str, Any, dict[Any, Any]]] = []
        self._untracked: list[tuple[str, Any, Any]] = []
        roots = list(roots)
        self._ignored = {
            id(cell)
            for root in leaves_of(roots)
            if type(root) is FunctionType
            for name, cell in _cells_of(root)
            if name in ignored
        }
        for root in roots:
            self.add("", root)

    @property
    def size(self) -> int:
        return len(self._seen) + sum(len(state) for _, _, state in self._holders)

    def has(self, value: object) -> bool:
        return id(value) in self._seen

    def add(self, name: str, root: object) -> None:
        pending: list[tuple[str, Any]] = [(name, root)]
        while pending:
            name, value = pending.pop()
            if (
                type(value) in _WITHOUT_STATE
                or id(value) in self._seen
                or self._is_passed_over(value)
            ):
                continue
            self._seen[id(value)] = value
            if is_a(value, TracedArray):
                if value.kind is Kind.ARRAY:
                    self.arrays[name] = value.root
                continue
            if is_a(value, CellType | list | dict | Fields):
                self._holders.append((name, value, _state_of(value)))
            elif is_a(value, _UNTRACKED):
                self._untracked.append((name, value, copy.copy(value)))
            pending += _parts_of(name, value)

    def changes(self) -> list[Change]:
        found = []
        for name, holder, before in self._holders:
            if id(holder) in self._ignored:
                continue
            after = _state_of(holder)
            for key in {**before, **after}:
                if before.get(key, self) is not after.get(key, self):
                    absent = holder.read if is_a(holder, Fields) else lambda key: UNBOUND
                    old, new = (s[key] if key in s else absent(key) for s in (before, after))
                    place = Place(holder, key, _name_of(name, holder, key))
                    found += [Change(place, old, new)] * (old is not new)
        for name, value, before in self._untracked:
            if _differs(value, before):
                raise refusals.needs_unrolling(
                    f"a change to {name}, a {type(value).__name__}, in a loop or a branch",
                    "Use a list of numbers, or an array of a dtype of numbers.",
                )
        return found

    def restore(self) -> None:
        for _, holder, before in self._holders:
            if type(holder) is CellType:
                Place(holder, None, "").set(before[None])
            elif is_a(holder, list):
                holder[:] = before.values()
            else:
                entries = getattr(holder, "stored", holder)
                entries.clear()
                for key, value in before.items():  # A Counter's update would add.
                    entries[key] = value

    def places(self) -> Iterator[Place]:
        for name, holder, state in self._holders:
            if id(holder) not in self._ignored:
                yield from (Place(holder, key, _name_of(name, holder, key)) for key in state)


def seal(value: object, what: str, remedy: str) -> None:
    """Refuses any later change to the new containers in `value`, of which there is now a copy."""

    def check() -> None:
        if snapshot.changes():
            raise refusal

    context = current()
    snapshot = Snapshot([value], (), is_passed_over=context.outside.owns)
    if snapshot._holders:
        refusal = refusals.prepared(f"a later change to {what}", remedy)
        context.final_checks.append(check)


def _differs(value: Any, before: Any) -> bool:
    if is_a(value, np.ndarray):
        return bool(value.tobytes() != before.tobytes())
    return list(map(id, value)) != list(map(id, before)) if is_a(value, deque) else value != before


def _name_of(name: str, holder: Any, key: Any) -> str:
    if is_a(holder, Fields):
        return str(holder.name.replace("{}", str(key)).replace("{!r}", repr(key)))
    return name if type(holder) is CellType else f"{name}[{key!r}]"


def _cells_of(function: FunctionType) -> Iterator[tuple[str, CellType]]:
    return zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)


def _parts_of(name: str, value: Any) -> Iterable[tuple[str, object]]:
    kind = type(value)
    if kind is CellType:
        return [(name, Place(value, None, "").get())]
    if kind is FunctionType:
        # The closures of the tracer's own functions are not the user's state.
        is_users = hasattr(value.__globals__, "is_rewritten")
        return [*_cells_of(value), (name, value.__defaults__)] if is_users else []
    if is_a(value, StandIn):
        return [(name + end, part) for end, part in kind.parts(value)]
    if is_a(value, tuple | list | dict | deque):
        entries = value.items() if is_a(value, dict) else enumerate(value)
        return [(f"{name}[{k!r}]", v) for k, v in entries if type(v) not in _WITHOUT_STATE]
    if kind is functools.partial:
        return [(name, part) for part in (value.func, value.args, value.keywords)]
    if kind in (MethodType, BuiltinMethodType):
        return [(name, value.__self__), (name, getattr(value, "__func__", None))]
    return []
