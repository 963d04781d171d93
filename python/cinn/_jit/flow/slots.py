"""The values that a region carries or gives: one set for each place and array that it changes."""

import functools
import itertools
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from cinn._jit.flow.classifying import form_of
from cinn._jit.flow.forms import NOTHING, Form, Leaves, join, may_be_unbound
from cinn._jit.flow.lists import let_grow
from cinn._jit.flow.scopes import Outcome, Scope, held_by, let_hold
from cinn._jit.flow.snapshots import Place
from cinn._jit.flow.twins import make_twins, twin_flag, twins_of
from cinn._jit.stand_ins import is_a
from cinn._trace import TracedArray, refusals
from cinn._trace.dtypes import BOOL
from cinn._trace.primitives import filled
from cinn._trace.storage import Storage

Arrays = list[TracedArray | None]
_Other = int | Storage  # Another of the slots' arrays by its position, or an older array's storage.


class Slots:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.places: dict[Hashable, Place] = {}
        self.forms: dict[Hashable, Form] = {}
        self.roots: dict[Storage, TracedArray] = {}
        self.guessed: set[Storage] = set()  # Those of `roots` that may turn out not to be written.
        # What each array in the places may be, and what it may only overlap.
        self._twins: dict[tuple[int, _Other], Any] = {}
        self._doubts: dict[tuple[int, _Other], None] = {}

    def form_of(self, value: Any) -> Form:
        return form_of(value, self._scope.is_older)

    def cover(self, outcomes: list[Outcome], is_loop: bool) -> bool:
        """Widens the slots to hold the state after each outcome. Says whether that was needed."""
        before = dict(self.forms), len(self.roots)
        for outcome in outcomes:
            self.roots |= {storage: root for storage, (root, _) in outcome.writes.items()}
            self.places |= {place.identity: place for place, _, _ in outcome.changes}
        states = [self._values_after(outcome) for outcome in outcomes]
        for key, place in self.places.items():
            forms = (self.form_of(state[key]) for state in states)
            form = functools.reduce(join, forms, self.forms.get(key, NOTHING))
            self.forms[key] = form.widened() if is_loop else form
            if may_be_unbound(form) and is_a(place.holder, list | dict):
                raise self._refusal_to_grow(place, outcomes)
        if before[0] != self.forms:
            self._twins.clear()
            self._doubts.clear()
        count = len(self._twins) + len(self._doubts)
        for state in states:
            self._relate(self.arrays(state))
        return before != (self.forms, len(self.roots)) or count < len(self._twins) + len(
            self._doubts
        )

    def _values_after(self, outcome: Outcome) -> dict[Hashable, Any]:
        changed = {place.identity: new for place, _, new in outcome.changes}
        return {key: changed[key] if key in changed else p.get() for key, p in self.places.items()}

    def _refusal_to_grow(self, place: Place, outcomes: list[Outcome]) -> Exception:
        if is_a(place.holder, list):
            changes = (change for outcome in outcomes for change in outcome.changes)
            let_grow(place.holder, [c.new for c in changes if c.place.holder is place.holder])
        return refusals.needs_unrolling(
            f"{place.name}, an item that is there in only some calls or iterations",
            "Add the item before the loop or the branch, or collect numbers in a list made by [].",
        )

    def values(self) -> dict[Hashable, Any]:
        return {key: place.get() for key, place in self.places.items()}

    def arrays(self, values: dict[Hashable, Any]) -> Arrays:
        return [x for key, form in self.forms.items() for x in form.arrays(values[key])]

    def _relate(self, arrays: Arrays) -> None:
        present = [(i, x) for i, x in enumerate(arrays) if x is not None]
        same = {i: dict(_may_be(x)) for i, x in present}
        overlapping = {i: _may_overlap(x) for i, x in present}
        for i, _ in present:
            for storage in filter(self._is_older, overlapping[i]):
                if storage in same[i]:
                    self._twins[i, storage] = same[i][storage]
                else:
                    self._doubts[i, storage] = None
        for (i, x), (j, y) in itertools.combinations(present, 2):
            if not y.view_of and y.storage in same[i]:
                self._twins[i, j] = None
            elif y.storage in overlapping[i] or x.storage in overlapping[j]:
                self._doubts[i, j] = None

    def _is_older(self, storage: Storage) -> bool:
        return storage.birth < self._scope.start

    def are_twins(self, positions: Iterable[int]) -> bool:
        return any(pair in self._twins for pair in itertools.combinations(sorted(positions), 2))

    def leaves(self) -> Leaves:
        """The variables for the state as it is now."""
        values = self.values()
        arrays = self.arrays(values)
        flags = [
            _is_same(arrays[i], arrays[other] if isinstance(other, int) else root)
            for (i, other), root in self._twins.items()
        ]
        leaves = [x for key, form in self.forms.items() for x in form.leaves(values[key])]
        return [*map(held_by, self.roots.values()), *leaves, *flags]

    def assign(self, given: Leaves, site: Hashable) -> Arrays:
        """Makes these variables the state, and gives the new arrays."""
        leaves = iter(given)
        for root in self.roots.values():
            let_hold(root, next(leaves))
        values = {key: form.built(leaves) for key, form in self.forms.items()}
        for key, place in self.places.items():
            place.set(values[key])
        arrays: list[Any] = self.arrays(values)
        for (i, other), twin in self._twins.items():
            make_twins(
                arrays[i], arrays[other] if isinstance(other, int) else twin, next(leaves), site
            )
        for i, other in self._doubts:
            storage = arrays[other].storage if isinstance(other, int) else other
            arrays[i].storage.maybe_shares_with(storage)
        return arrays


def _may_be(array: TracedArray) -> Iterator[tuple[Storage, TracedArray]]:
    if not array.view_of:
        yield array.storage, array
        yield from ((other.storage, other) for other, _ in twins_of(array))


def _may_overlap(array: TracedArray) -> dict[Storage, None]:
    found = dict.fromkeys(storage for storage, _ in _may_be(array.root))
    pending = list(found)
    while pending:
        new = [storage for storage in pending.pop().maybe_shared if storage not in found]
        found |= dict.fromkeys(new)
        pending += new
    return found


def _is_same(x: TracedArray | None, y: TracedArray | None) -> TracedArray:
    if x is not None and y is not None and (flag := twin_flag(x, y)) is not None:
        return flag
    return filled(x is y and x is not None, BOOL)
