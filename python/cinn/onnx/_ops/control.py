"""Ops with subgraphs, which come as functions and become regions."""

from collections.abc import Callable, Sequence
from typing import Any

from cinn._errors import Error
from cinn._model.carrying import Carrier, Maybe, Value, carrying, either
from cinn._model.values import known_number, lengths_in, number_in
from cinn._trace import TracedArray
from cinn._trace.array import Dtype
from cinn._trace.dtypes import BOOL, INT64
from cinn._trace.functions.views import moveaxis
from cinn._trace.lengths import Length, Shape, greatest, is_run_time, replaced
from cinn._trace.operands import as_axis
from cinn._trace.primitives import conformed, emit, filled, length_value, reshaped
from cinn._trace.refusals import active_recording
from cinn._trace.regions import (
    Arrays,
    cond,
    for_loop,
    picked,
    rehearse,
    size_of,
    updated,
    while_loop,
    with_room,
)
from cinn.onnx._ops.draws import in_iteration
from cinn.onnx._ops.sequences import get_element
from cinn.onnx._ops.table import op

Subgraph = Callable[..., list[Any]]


def _tensors(values: Sequence[object]) -> list[TracedArray]:
    tensors = [x for x in values if isinstance(x, TracedArray)]
    if len(tensors) < len(values):
        raise TypeError("expected tensors to scan, got a sequence or an optional value")
    return tensors


@op("If")
def branch(condition: TracedArray, *, then_branch: Subgraph, else_branch: Subgraph) -> list[Value]:
    """Branches that cannot be one op, as when their ranks differ, each get code of their own."""
    if known_number(condition) is None:
        recording = active_recording()
        refusal = recording.refusal
        try:
            return either(condition, then_branch, else_branch)
        except (Error, NotImplementedError):
            recording.refusal = refusal
    return then_branch() if number_in(condition) else else_branch()


def _empty_stacks(count: Length, types: Sequence[tuple[Shape, Dtype]]) -> list[TracedArray]:
    return [
        filled(0, dtype, (count, *(0 if is_run_time(n) else n for n in shape)))
        for shape, dtype in types
    ]


def _stored(
    stack: TracedArray, position: Length, row: TracedArray, is_first: TracedArray
) -> TracedArray:
    """Where only the body knows the shape of the rows, the first row gives it to the stack."""
    if any(map(is_run_time, row.dims)):
        shape = (stack.dims[0], *row.dims)
        (stack,) = cond(is_first, lambda: [filled(0, row.dtype, shape)], lambda: [stack])
    return updated(stack, [position], conformed(row, stack.dims[1:]))


def _counted_loop(
    count: Length,
    step: Callable[[Length, Arrays], Arrays],
    initial: Arrays,
    backward: Sequence[int] = (),
) -> list[TracedArray]:
    """`step` gives the next state and then a row of each stack, which fill `backward` or not."""
    kept = len(initial)

    def numbered(i: Length, state: Arrays) -> Arrays:
        with in_iteration(length_value(i)):
            return _tensors(step(i, state))

    def body(i: Length, carried: Arrays) -> Arrays:
        results = numbered(i, carried[:kept])
        stacks = enumerate(zip(carried[kept:], results[kept:], strict=True))
        return [
            *results[:kept],
            *(
                _stored(x, count - 1 - i if _chosen(backward, k) else i, y, length_value(i) == 0)
                for k, (x, y) in stacks
            ),
        ]

    types = rehearse(count, lambda i, state: numbered(i, state)[kept:], initial)
    return for_loop(count, body, [*initial, *_empty_stacks(count, types)])


def _open_loop(
    limit: TracedArray | None, first_test: TracedArray, body: Subgraph, initial: Arrays
) -> list[TracedArray]:
    """Its stacks double whenever they are full, and are cut to their length at the end."""
    kept = len(initial)

    def step(i: TracedArray, test: TracedArray, state: Arrays) -> Arrays:
        with in_iteration(i):
            return _tensors(body(i, test, *state))

    def advance(carried: Arrays) -> Arrays:
        i, test, state, stacks = *carried[:2], carried[2 : 2 + kept], carried[2 + kept :]
        test, *results = step(i, test, state)
        if stacks:
            position = size_of(i)
            pairs = zip(stacks, results[kept:], strict=True)
            stacks = [
                _stored(with_room(stack, i + 1), position, row, i == 0) for stack, row in pairs
            ]
        return [i + 1, reshaped(test, ()), *results[:kept], *stacks]

    def goes_on(carried: Arrays) -> TracedArray:
        return carried[1] if limit is None else carried[1] & (carried[0] < reshaped(limit, ()))

    zero, first_test = filled(0, INT64), reshaped(first_test, ())
    types = rehearse(
        2**31, lambda i, state: step(length_value(i), first_test, state)[1 + kept :], initial
    )
    count, _, *results = while_loop(
        goes_on, advance, [zero, first_test, *initial, *_empty_stacks(16, types)]
    )
    length = size_of(count) if types else 0
    return results[:kept] + [
        conformed(emit("slice", x, starts=[0], ends=[length]), (length, *x.dims[1:]))
        for x in results[kept:]
    ]


def _loop_of_arrays(
    limit: TracedArray | None, test: TracedArray | None, body: Subgraph, state: Arrays
) -> list[TracedArray]:
    true = filled(True, BOOL)

    def always_goes_on() -> bool:
        """The test may rest on a carried length, which is known only in the first iteration."""

        def test_of(i: Length, carried: Arrays) -> Arrays:
            goes_on, *new = _tensors(body(length_value(i), true, *carried))
            keeps_shapes = all(x.dims == y.dims for x, y in zip(carried, new, strict=False))
            answers.append(keeps_shapes and known_number(goes_on))
            return []

        answers: list[bool | None] = []
        rehearse(2**31, test_of, state)
        return all(answers)

    if limit is None or not (test is None or (known_number(test) and always_goes_on())):
        return _open_loop(limit, true if test is None else test, body, state)
    count = greatest(lengths_in(limit)[0], 0)
    return _counted_loop(count, lambda i, old: body(length_value(i), true, *old)[1:], state)


@op("Loop")
def loop(
    limit: TracedArray | None = None,
    test: TracedArray | None = None,
    *initial: Value,
    body: Subgraph,
) -> list[Value]:
    if test is None and limit is None:
        raise ValueError("expected a trip count or a condition, or the loop would never end")
    kept, latest = len(initial), list(initial)

    def with_arrays(carrier: Carrier) -> list[Value]:
        def step(i: TracedArray, went_on: TracedArray, *carried: TracedArray) -> list[Any]:
            goes_on, *results = body(i, went_on, *carrier.values(carried))
            latest[:] = results[:kept]
            return [goes_on, *carrier.arrays(latest), *results[kept:]]

        state = carrier.arrays(initial)
        results = _loop_of_arrays(limit, test, step, state)
        return [*carrier.values(results[: len(state)]), *results[len(state) :]]

    results = carrying(with_arrays)
    # A result has the type that the body gives, which need not be optional as the first was.
    for k, value in enumerate(latest):
        results[k] = results[k] if isinstance(value, Maybe) else get_element(results[k])[0]
    return results


def _chosen(options: Sequence[int], i: int) -> int:
    return options[i] if options else 0


@op("Scan")
def scan(
    *operands: TracedArray,
    body: Subgraph,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
    opset: int,
) -> list[TracedArray]:
    if opset < 9:
        raise NotImplementedError(f"expected opset 9 or later, got {opset}")
    kept = len(operands) - num_scan_inputs
    inputs = [
        moveaxis(x, as_axis(_chosen(scan_input_axes, k), x.ndim), 0)
        for k, x in enumerate(operands[kept:])
    ]
    count = inputs[0].dims[0]
    inputs = [conformed(x, replaced(x.dims, 0, count)) for x in inputs]

    def step(i: Length, state: Arrays) -> Arrays:
        times = (
            count - 1 - i if _chosen(scan_input_directions, k) else i for k in range(len(inputs))
        )
        return body(*state, *map(picked, inputs, times))

    results = _counted_loop(count, step, operands[:kept], scan_output_directions)
    return results[:kept] + [
        moveaxis(y, 0, as_axis(_chosen(scan_output_axes, k), y.ndim))
        for k, y in enumerate(results[kept:])
    ]
