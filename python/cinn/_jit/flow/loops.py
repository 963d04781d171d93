"""One loop, as a region or unrolled."""

import contextlib
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from cinn._errors import CinnUnknownValueError
from cinn._jit.context import UNBOUND, Restart, current
from cinn._jit.flow.bodies import Body, Widened
from cinn._jit.flow.branches import Flag, choose
from cinn._jit.flow.forms import Leaves
from cinn._jit.flow.numbers import is_number
from cinn._jit.flow.scopes import Scope
from cinn._jit.flow.slots import Slots
from cinn._jit.stand_ins import Either, is_a
from cinn._trace import TracedArray, refusals, regions
from cinn._trace.dtypes import BOOL
from cinn._trace.lengths import Length, provably_at_most
from cinn._trace.operands import as_traced
from cinn._trace.primitives import length_value

# A short loop is unrolled, so that its steps fuse and its index is a constant.
_MOST_UNROLLED_STEPS = 16
_MOST_UNROLLED_OPS = 600
_MOST_LISTED_STEPS = 64  # For one that builds a list, whose items then stay apart.
_MOST_PLAIN_STEPS = 256  # For one that touches no run-time value.
_MOST_PLAIN_WORK = 4000
# Where a region is refused, unrolling is the last resort. This much takes some seconds to trace.
_MOST_FORCED_STEPS = 20_000
_MOST_FORCED_WORK = 100_000
_MOST_PASSES = 16
_MOST_PEELED = 2


@dataclass
class _Findings:
    """They spare a loop within another the passes that found them."""

    regions: set[Hashable] = field(default_factory=set)  # The counts that were not unrolled.
    numbers: set[str] = field(default_factory=set)  # The names of what it changed.
    arrays: set[Hashable] = field(default_factory=set)


class Loop:
    def __init__(
        self,
        roots: list[Any],
        ignored: Iterable[str],
        count: Length | None,
        step: Callable[[Length], Flag],
        may_stop: bool,
    ) -> None:
        """`step` makes an iteration and says whether to go on. The first root is the body."""
        self._context = current()
        self._site = getattr(roots[0], "__code__", None)
        self._roots, self._ignored = roots, ignored
        self._count, self._step, self._may_stop = count, step, may_stop
        self._findings: _Findings = self._context.loops.setdefault(self._site, _Findings())
        self._done, self._is_short = 0, False
        self._goes_on: Flag = True

    def run(self, starts: Flag = True) -> None:
        self._goes_on = starts
        choices = self._context.choices
        if choices.unrolls_all or self._site in choices.unrolled:
            self._unroll_by_force()
        elif self._count not in self._findings.regions:
            self._unroll_if_cheap()
        for peeled in range(_MOST_PEELED + 1):
            if self._is_over():
                return
            try:
                if self._as_region(may_peel=peeled < _MOST_PEELED and self._surely_runs()):
                    return
            except CinnUnknownValueError:
                if self._can_unroll():
                    left = self._left() or _MOST_FORCED_STEPS
                    self._context.suspects.append((left, self._site))
                raise
            self._iterate()

    def _left(self) -> int | None:
        return self._count - self._done if isinstance(self._count, int) else None

    def _is_over(self) -> bool:
        left = self._left()
        return self._goes_on is False or (left is not None and left <= 0)

    def _surely_runs(self) -> bool:
        has_more = self._count is None or provably_at_most(self._done + 1, self._count)
        return self._goes_on is True and has_more

    def _can_unroll(self) -> bool:
        if (left := self._left()) is None:
            return self._count is None and self._goes_on is True
        return left <= _MOST_FORCED_STEPS

    def _iterate(self) -> None:
        index = self._done
        self._context.work += 1
        self._goes_on = choose(
            self._goes_on, lambda: self._step(index), lambda: False, self._ignored, self._roots
        )
        self._done += 1

    def _unroll_by_force(self) -> None:
        context = self._context
        spent_before = context.spent()
        while not self._is_over() and self._can_unroll():
            spent = context.spent()
            still_to_spend = (spent - spent_before) * (self._left() or 0) // max(self._done, 1)
            if spent + (still_to_spend if self._done > 1 else 0) > _MOST_FORCED_WORK:
                context.is_out_of_steps = True
                raise refusals.refuse("a loop that is too long to unroll", "Shorten it.")
            self._iterate()

    def _unroll_if_cheap(self) -> None:
        context, builder = self._context, self._context.recording.builder
        left = self._left()
        if left == 1:
            self._iterate()
        ops_at_start, work_at_start = builder.op_count(), context.work
        while not self._is_over() and self._goes_on is True and self._done < _MOST_PLAIN_STEPS:
            if self._count is not None and (left is None or left > _MOST_PLAIN_STEPS):
                break
            ops, work = builder.op_count() - ops_at_start, context.work - work_at_start
            if work > _MOST_PLAIN_WORK or ops > _MOST_UNROLLED_OPS * (1 + (left or 0) // 8):
                break
            # A first step may be plain only by chance, as when an inner `range(i)` is empty.
            if self._is_short or (left is not None and self._done and not ops):
                self._iterate()
            elif not self._iterate_if_cheap(self._left()):
                break
        if not self._is_over():
            self._findings.regions.add(self._count)

    def _iterate_if_cheap(self, left: int | None) -> bool:
        context = self._context
        scope, loops, work = Scope(self._roots), context.loop_count, context.work
        sizes = []

        def measured() -> Flag:
            before = context.recording.builder.op_count()
            goes_on = self._step(self._done)
            sizes.append(context.recording.builder.op_count() - before)
            return goes_on

        run = scope.record(measured, defers_errors=False)
        if not run.error:
            places = (change.place for change in run.outcome.changes if change.old is UNBOUND)
            lists = any(is_a(place.holder, list | dict) for place in places)
            most = _MOST_LISTED_STEPS if lists else _MOST_UNROLLED_STEPS
            is_plain = not sizes[0] and (context.work - work + 1) * (left or 1) <= _MOST_PLAIN_WORK
            is_short = left is not None and left <= most and loops == context.loop_count
            ops = sizes[0] * (left or 0) * _MOST_UNROLLED_STEPS // most
            goes_on = next(c.new for c in run.outcome.changes if c.place.holder is scope.result)
            if not (is_plain or (is_short and ops <= _MOST_UNROLLED_OPS and type(goes_on) is bool)):
                return False
            self._is_short = is_short and bool(sizes[0])
        scope.replay(run)
        if run.error:
            raise run.error
        self._context.work += 1
        self._goes_on, self._done = scope.take_result(), self._done + 1
        return True

    def _as_region(self, may_peel: bool) -> bool:
        """False if the first iteration changes a class, a dtype or a rank, so it must be peeled."""
        scope = Scope(self._roots, self._ignored)
        slots = Slots(scope)
        self._recall(scope, slots)
        for _ in range(_MOST_PASSES):
            body = Body(scope, slots, self._step, self._site, self._fail)
            with contextlib.suppress(Widened):
                self._finish(body, self._build(body))
                return True
            if may_peel and any(body.settles(key, form) for key, form in slots.forms.items()):
                return False
        raise refusals.needs_unrolling(
            "a loop whose variables take a new form in every iteration",
            "Collect values in a list with append, or in an array.",
        )

    def _recall(self, scope: Scope, slots: Slots) -> None:
        for place in scope.snapshot.places() if self._findings.numbers else ():
            if place.name in self._findings.numbers and is_number(value := place.get()):
                slots.places[place.identity] = place
                slots.forms[place.identity] = slots.form_of(value).opened().widened()
        inputs = {x.storage: x for x in self._context.outside.input_arrays()}
        for name, root in [*scope.snapshot.arrays.items(), *inputs.items()]:
            if name in self._findings.arrays:
                slots.roots[root.storage] = root
        slots.guessed = set(slots.roots)

    def _fail(self, error: Exception) -> None:
        """An error in every iteration may be one that only run-time values cause."""
        choices = self._context.choices
        if self._can_unroll() and self._site not in choices.unrolled:
            choices.unrolled.add(self._site)
            raise Restart
        self._context.effects.raise_later(error)

    def _build(self, body: Body) -> Leaves:
        first, count, initial = self._done, self._count, body.slots.leaves()
        if not self._may_stop and count is not None:
            return regions.for_loop(count - first, lambda i, x: body(i + first, x)[1:], initial)

        def has_more(goes_on: TracedArray, index: TracedArray) -> TracedArray:
            return goes_on if count is None else goes_on & (index < length_value(count))

        def iterate(carried: Leaves) -> Leaves:
            index = regions.size_of(carried[1], None if count is None else count - 1)
            goes_on, *leaves = body(index, carried[2:])
            return [has_more(goes_on, following := carried[1] + 1), following, *leaves]

        start = length_value(first)
        initial = [has_more(as_traced(self._goes_on, BOOL), start), start, *initial]
        return regions.while_loop(lambda carried: carried[0], iterate, initial)[2:]

    def _finish(self, body: Body, results: Leaves) -> None:
        slots, surely_runs = body.slots, self._surely_runs()
        self._context.loop_count += 1
        arrays = slots.assign(results, (self._site, "after"))
        for x in (arrays[i] for i in body.swapped):
            for watcher in x.storage.watchers if x is not None else ():
                watcher(x)  # type: ignore[arg-type]
        for key, place in slots.places.items():
            if surely_runs and type(value := place.get()) is Either and key in body.last_forms:
                options = [x for x in value.options if body.last_forms[key].covers(x)]
                place.set(options[0] if len(options) == 1 else value)
        names = {root.storage: name for name, root in body.scope.snapshot.arrays.items()}
        self._findings.numbers = {place.name for place in slots.places.values()}
        self._findings.arrays = {s if s.memory else names.get(s) for s in slots.roots}
