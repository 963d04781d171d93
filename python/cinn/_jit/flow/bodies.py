"""One pass over the body of a loop's region."""

from collections.abc import Callable, Hashable

from cinn._jit.context import UNBOUND
from cinn._jit.flow import twins
from cinn._jit.flow.branches import Flag
from cinn._jit.flow.forms import Form, Leaves, Union
from cinn._jit.flow.scopes import Outcome, Run, Scope
from cinn._jit.flow.slots import Arrays, Slots
from cinn._trace import TracedArray
from cinn._trace.dtypes import BOOL
from cinn._trace.lengths import Length
from cinn._trace.operands import as_traced


class Widened(BaseException):
    """Drops the region that is being built, since its body needs more than it carries."""


class Body:
    def __init__(
        self,
        scope: Scope,
        slots: Slots,
        step: Callable[[Length], Flag],
        site: Hashable,
        fail: Callable[[Exception], None],
    ) -> None:
        self.scope, self.slots = scope, slots
        self._step, self._site, self._fail = step, (site, "within"), fail
        self.last_forms: dict[Hashable, Form] = {}  # Of what an iteration leaves in each place.
        self.swapped: list[int] = []  # The arrays that are written, and only change their names.

    def settles(self, key: Hashable, form: Form) -> bool:
        """Whether the place has several forms, and only one once an iteration has run."""
        options = [o for o in getattr(form, "options", ()) if not o.covers(UNBOUND)]
        return len(options) > 1 and not isinstance(self.last_forms.get(key, form), Union)

    def __call__(self, index: Length, carried: Leaves) -> Leaves:
        """Gives whether to go on, and then what to carry."""
        scope, slots = self.scope, self.slots
        results = []
        builder = scope.context.recording.builder
        instructions = builder.record(lambda: results.append(self._iterate(index, carried)))
        outcome, goes_on = results[0]
        for storage in (unwritten := slots.guessed):
            del slots.roots[storage], outcome.writes[storage]
        slots.guessed = set()
        self.last_forms = {place.identity: slots.form_of(new) for place, _, new in outcome.changes}
        if slots.cover([Outcome([], {}), outcome], is_loop=True) or unwritten:
            raise Widened
        with scope.entered():
            scope.replay(Run(instructions, outcome, None, []))
            return [goes_on, *(TracedArray(leaf.variable) for leaf in slots.leaves())]

    def _iterate(self, index: Length, carried: Leaves) -> tuple[Outcome, TracedArray]:
        scope, slots = self.scope, self.slots
        with scope.entered() as made:
            arrays = slots.assign(carried, self._site)
            versions = {storage: storage.version for storage in slots.guessed}
            flags: list[Flag] = [False]
            error = scope.attempt(lambda: flags.append(self._step(index)))
            slots.guessed = {s for s, version in versions.items() if s.version == version}
            if error:
                self._fail(error)
                scope.snapshot.restore()
                arrays = slots.assign(carried, self._site)
            twins.settle(self._apart_from_swapped(made, arrays))
            # A write that puts an array in doubt does so for the next iteration too.
            for storage in scope.context.recording.doubted:
                if storage.birth < scope.journal.start < storage.last_use:
                    storage.check_readable()
            return scope.outcome(), TracedArray(as_traced(flags[-1], BOOL).variable)

    def _apart_from_swapped(self, made: list[twins.Twin], before: Arrays) -> list[twins.Twin]:
        """Arrays whose names are only swapped stay apart, so their writes can wait for the end."""
        slots, values = self.slots, self.slots.values()
        if not all(form.covers(values[key]) for key, form in slots.forms.items()):
            return made
        positions = {id(x): i for i, x in enumerate(before)}
        moves = {
            i: positions[id(x)] for i, x in enumerate(slots.arrays(values)) if id(x) in positions
        }
        if sorted(moves) != sorted(moves.values()) or slots.are_twins(moves):
            return made
        storages = {x.storage for i, x in enumerate(before) if i in moves and x is not None}
        waiting = [twin for twin in made if twin.storage in storages and twin.site == self._site]
        for twin in waiting:
            twin.check()
        self.swapped = list(moves) if any(twin.written is not None for twin in waiting) else []
        return [twin for twin in made if twin not in waiting]
