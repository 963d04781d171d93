"""Ops with subgraphs, which come as functions. A branch is chosen, and a scan is unrolled."""

from collections.abc import Callable, Sequence

from cinn._model.values import fixed_now, number_in
from cinn._trace import TracedArray
from cinn._trace.dtypes import BOOL
from cinn._trace.lengths import replaced
from cinn._trace.operands import as_axis, key_along
from cinn._trace.primitives import conformed, filled, stacked
from cinn.onnx._ops.table import op

Subgraph = Callable[..., list[TracedArray]]


@op("If")
def branch(
    condition: TracedArray, *, then_branch: Subgraph, else_branch: Subgraph
) -> list[TracedArray]:
    return then_branch() if number_in(condition) else else_branch()


@op("OptionalHasElement")
def has_element(x: TracedArray | None = None) -> TracedArray:
    return filled(x is not None, BOOL)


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

    def chosen(options: Sequence[int], i: int) -> int:
        return options[i] if options else 0

    state = list(operands[: len(operands) - num_scan_inputs])
    inputs = operands[len(state) :]
    axes = [as_axis(chosen(scan_input_axes, i), x.ndim) for i, x in enumerate(inputs)]
    if (count := fixed_now(inputs[0].dims[axes[0]])) == 0:
        raise NotImplementedError("a scan of no steps is not supported")
    inputs = tuple(
        conformed(x, replaced(x.dims, d, count)) for x, d in zip(inputs, axes, strict=True)
    )
    steps = []
    for t in range(count):
        elements = [
            x[key_along(d, -1 - t if chosen(scan_input_directions, i) else t)]
            for i, (x, d) in enumerate(zip(inputs, axes, strict=True))
        ]
        results = body(*state, *elements)
        state = results[: len(state)]
        steps.append(results[len(state) :])
    return state + [
        stacked(
            column[::-1] if chosen(scan_output_directions, i) else column,
            as_axis(chosen(scan_output_axes, i), column[0].ndim + 1),
        )
        for i, column in enumerate(zip(*steps, strict=True))
    ]
