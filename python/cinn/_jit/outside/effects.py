"""Host steps that act on the outside as the program runs: prints, appends, draws and errors."""

import traceback
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cinn._errors import COUNTERPARTS, Error, without_place
from cinn._jit.context import current
from cinn._jit.flow.snapshots import seal
from cinn._jit.results import Borrowed, Delivery, Node, TracedResult
from cinn._jit.stand_ins import Deferred, is_run_time
from cinn._trace import TracedArray, refusals
from cinn._trace.array import Dtype
from cinn._trace.dtypes import BOOL
from cinn._trace.lengths import Shape
from cinn._trace.primitives import emit_all, filled, require
from cinn._trace.storage import Storage

FAMILY = "cinn.effect"  # cpp/bindings/jit/effects.cc has its function.
ARGUMENTS = "_cinn_arguments"
"""An exception that waits for its run-time arguments has them under this name."""


class Effects:
    def __init__(self, has_outside: bool, is_on_host: bool) -> None:
        self.trees: list[list[Node]] = []
        self.acts = False  # Whether a step does more than raise.
        self.is_mapping = False  # Whether the function of a `cinn.vmap` is being traced.
        self._has_outside, self._is_on_host = has_outside, is_on_host

    def perform(
        self,
        label: str,
        call: Deferred,
        results: Sequence[tuple[Shape, Dtype]] = (),
        keeps_arrays: bool = False,
        is_pure: bool = False,
        rule: Callable[..., Any] | None = None,
    ) -> list[TracedArray]:
        """With `keeps_arrays`, an array's later writes would show in what the call has kept.

        `rule` gives the gradient, as those of library steps do.
        """
        if not self._has_outside:
            raise no_outside(label)
        if self.is_mapping and not is_pure:
            raise refusals.refuse(*in_vmap(f"a call of {label}"))
        self.acts = True
        delivery = Delivery.KEPT if keeps_arrays else Delivery.COPIED
        step = TracedResult(delivery, call if results else None, [] if results else [call])
        if keeps_arrays:
            seal(
                call,
                "what is appended to a list that a loop or a branch appends to",
                "Append a copy of it.",
            )
        if keeps_arrays and step.copied:
            _watch_copies(step.copied)
        if rule:
            current().recording.host_rules[self._next_name(label)] = rule
        return self._emit(label, step, results=list(results))

    def _next_name(self, label: str) -> str:
        return f"{FAMILY}: {len(self.trees)} {label}"

    def _emit(self, label: str, step: TracedResult, **attributes: Any) -> list[TracedArray]:
        name = self._next_name(label)
        self.trees.append(step.tree)
        return emit_all("call_packed", *map(TracedArray, step.outputs), function=name, **attributes)

    def raise_later(self, error: Any) -> None:
        """Ends a call that comes here with `error`, and keeps what it has done before."""
        context = current()
        if any(isinstance(error, kinds()) for kinds in context.handlers):
            raise refusals.needs_unrolling(
                f"a {type(error).__name__} that only some calls raise, inside a try or a with",
                "Test for that case with an if, or put the try around the jitted function.",
            ) from error
        if not self._has_outside:
            kind = next((k for k in COUNTERPARTS if isinstance(error, k)), ValueError)
            text = "" if is_run_time(error.args) else without_place(error)
            require(
                filled(False, BOOL),
                text if isinstance(error, kind) else f"{type(error).__name__}: {text}",
                kind,
            )
            return
        written = context.outside.inputs.written().values() if self._is_on_host else ()
        kept = [
            *(Deferred(_write_back, x, Borrowed(x)) for x in written),
            *context.outside.stores(),
        ]
        step = TracedResult(Delivery.KEPT, Deferred(_raise, _recipe(error), _place_of(error)), kept)
        self._emit(f"raise {type(error).__name__}", step, never_returns=True)


def _watch_copies(arrays: list[TracedArray]) -> None:
    def check() -> None:
        if copies.doubt:
            raise refusal

    copies = Storage()
    copies.birth = 0
    for array in arrays:
        array.storage.maybe_shared.append(copies)
    refusal = refusals.prepared(
        "an array that is appended in a loop or a branch, and written to afterwards",
        "Append a copy of it: x.copy().",
    )
    current().final_checks.append(check)


def no_outside(what: str) -> Error:
    return refusals.refuse(
        f"{what} for compile(), since an Executable has no outside",
        "Call the jitted function itself, or take what it needs as arguments and return the rest.",
    )


def in_vmap(effect: str) -> tuple[str, str]:
    """What is refused, and the remedy."""
    return (
        f"{effect} under cinn.vmap, whose examples run in no order",
        "Do that before or after the mapped function, which takes what it needs as arguments and "
        "returns the rest. Or write a for loop.",
    )


def _write_back(argument: Any, values: Any) -> None:
    if not np.may_share_memory(argument, values):
        argument[...] = values


def _recipe(error: Exception) -> Deferred:
    if ARGUMENTS in vars(error):
        return Deferred(
            lambda kind, args, kwargs: kind(*args, **kwargs), type(error), *vars(error)[ARGUMENTS]
        )
    return Deferred(_copied, type(error), error.args, dict(vars(error)))


def _copied(kind: Any, args: tuple[Any, ...], attributes: dict[str, Any]) -> Any:
    error = kind(*args) if kind is SystemExit else kind.__new__(kind)
    error.args = args
    vars(error).update(attributes)
    return error


def _place_of(error: Exception) -> tuple[str, int, str]:
    frames = traceback.walk_tb(error.__traceback__)
    places = [
        (f.f_code.co_filename, line, f.f_code.co_name)
        for f, line in frames
        if hasattr(f.f_globals, "is_rewritten")
    ]
    return places[-1] if places else refusals.user_place()


def _raise(error: Exception, place: tuple[str, int, str]) -> None:
    """It raises from a frame that a traceback shows as the user's line."""
    file, line, name = place
    code = compile("raise error", file, "exec").replace(co_firstlineno=line, co_name=name)
    exec(code, {"error": error})
