"""Runs the ops of a PIR program on traced arrays."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

from cinn import _core
from cinn._errors import CinnValueError
from cinn._model.refusals import blaming, refuse_all
from cinn._model.symbols import Symbols
from cinn._model.values import constant
from cinn._trace import Trace, TracedArray
from cinn._trace.primitives import cast, conformed, filled, reshaped, stretched
from cinn._typing import Array
from cinn.paddle._files import read_model
from cinn.paddle._ops import TABLE, dtype_of

_SOURCES = ("pd_op.data", "pd_op.feed", "builtin.parameter")
# Any other op writes to its first operand if its name ends in "_".
_WRITTEN_OPERAND = {
    "pd_op.array_pop": 0,
    "pd_op.assign_out_": 1,
    "pd_op.batch_norm_": None,
    "pd_op.rnn_": None,
}


Weights: TypeAlias = Callable[[str], Array | None]
"""Gives a parameter's value by its name, if it has one."""
Traced: TypeAlias = tuple[_core.Program, list[_core.Variable]]


def traced_from(prefix: str | os.PathLike[str]) -> Traced:
    program, fetched, weights = read_model(prefix)
    return traced(program, fetched, weights.get)


def traced(program: Any, fetched: Sequence[Any], weights: Weights) -> Traced:
    block = program.global_block()
    ops = _needed(block.ops, {value.hash() for value in fetched})
    refuse_all(_lacking(ops))
    with Trace("paddle") as trace:
        tracer = _Tracer(trace)
        # What is fed comes before the parameters that are.
        for op in sorted(block.ops, key=lambda op: op.name() == "builtin.parameter"):
            if op.name() in _SOURCES and (op.name() != "builtin.parameter" or op in ops):
                tracer.add_source(op, weights)
        tracer.run(ops)
        outputs = [tracer.read(value) for value in fetched]
        if not all(isinstance(output, TracedArray) for output in outputs):
            raise CinnValueError.here("from_program: expected tensors to fetch, got another value")
        variables = [output.variable for output in outputs]
        return trace.build(), variables


def _name_of(op: Any) -> str:
    """In the table, where an op that works in place is the same as one that does not."""
    return str(op.name()).removeprefix("pd_op.").removesuffix("_")


def _label_of(op: Any) -> str:
    return f"{op.attrs().get('struct_name', '')}{_name_of(op)}_{op.id()}"


def _written_by(op: Any) -> list[Any]:
    if blocks := list(op.blocks()):
        return [value for block in blocks for inner in block.ops for value in _written_by(inner)]
    position = _WRITTEN_OPERAND.get(op.name(), 0 if op.name().endswith("_") else None)
    return [] if position is None else [op.operand_source(position)]


def _needed(ops: Sequence[Any], wanted: set[int]) -> list[Any]:
    needed = []
    for op in reversed(ops):
        if any(value.hash() in wanted for value in (*op.results(), *_written_by(op))):
            needed.append(op)
            for inner in _with_those_inside([op]):
                wanted.update(value.hash() for value in inner.operands_source())
    return needed[::-1]


def _with_those_inside(ops: Sequence[Any]) -> Iterator[Any]:
    for op in ops:
        yield op
        for block in op.blocks():
            yield from _with_those_inside(block.ops)


def _lacking(ops: Sequence[Any]) -> Iterator[tuple[str, str]]:
    for op in _with_those_inside(ops):
        if entry := TABLE.get(_name_of(op)):
            unknown = (name for name in op.attrs() if not entry.takes(name))
            yield from ((f"{op.name()} with the attribute {n!r}", _label_of(op)) for n in unknown)
        elif op.name() not in _SOURCES:
            yield op.name(), _label_of(op)


class _Tracer:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._symbols = Symbols()
        self._values: dict[
            int, Any
        ] = {}  # An array, or for a vector or an array of tensors a sequence.

    def add_source(self, op: Any, weights: Weights) -> None:
        attributes, (value,) = op.attrs(), op.results()
        name = attributes.get("name") or attributes["parameter_name"]
        held = weights(name) if value.persistable else None
        with blaming(f"the input {name!r}"):
            dtype = dtype_of(value.dtype)
            if held is not None:
                x = constant(held.view(dtype))  # bfloat16 comes as uint16.
            elif name.endswith("dropout_state__non_persistable"):  # A recurrent layer's scratch.
                x = filled(0, dtype)
            else:
                shape = [
                    n if n >= 0 else self._symbols.named(f"{name}_{d}")
                    for d, n in enumerate(value.shape)
                ]
                x = self._trace.input(name, dtype, shape)
        self._values[value.hash()] = x

    def read(self, value: Any) -> Any:
        if not value.initialized():
            return None
        if value.hash() not in self._values:
            raise CinnValueError.here(f"cinn does not compute {value}, or it is another program's")
        return self._values[value.hash()]

    def run(self, ops: Sequence[Any]) -> None:
        for op in ops:
            if op.name() in _SOURCES:
                continue
            self._trace.set_origin(_label_of(op))
            with blaming(f"the op {_label_of(op)!r}"):
                (self._run_blocks if list(op.blocks()) else self._apply)(op)

    def _apply(self, op: Any) -> None:
        operands = list(map(self.read, op.operands_source()))
        self._keep(op, TABLE[_name_of(op)](operands, op.attrs()))
        for value in _written_by(op):
            self._values[value.hash()] = self.read(op.result(0))

    def _run_blocks(self, op: Any) -> None:
        """An outer value that a block writes to is one more that the op carries."""
        written = [
            key for key in dict.fromkeys(v.hash() for v in _written_by(op)) if key in self._values
        ]
        operands = list(map(self._passed, op.operands_source()))
        if _name_of(op) == "while":
            operands += [self._values[key] for key in written]
        operands += [partial(self._yielded_by, block, written) for block in op.blocks()]
        results = TABLE[_name_of(op)](operands, op.attrs())
        self._keep(op, results)
        self._values.update(zip(written, results[len(op.results()) :], strict=True))

    def _keep(self, op: Any, results: Sequence[Any]) -> None:
        for value, result in zip(op.results(), results, strict=False):
            if isinstance(result, TracedArray) and value.is_dense_tensor_type():
                result = _fitted(self._typed(result, value, op), list(value.shape))
            self._values[value.hash()] = result

    def _passed(self, value: Any) -> Any:
        """For a name that has no value yet, Paddle passes a scalar under the type of its next."""
        x = self.read(value)
        if isinstance(x, TracedArray) and x.ndim == 0 and value.is_dense_tensor_type():
            return stretched(x, tuple(max(n, 0) for n in value.shape))
        return x

    def _typed(self, result: TracedArray, value: Any, op: Any) -> TracedArray:
        """With the dtype that Paddle has inferred, unless it has inferred that from a wrong one."""
        dtype = dtype_of(value.dtype)
        if result.dtype == dtype or TABLE[_name_of(op)].decides_dtype:
            return result
        is_asked_for = op.attrs().get("dtype") == value.dtype
        for source in () if is_asked_for else op.operands_source():
            x = self.read(source)
            if isinstance(x, TracedArray) and (source.dtype, x.dtype) == (
                value.dtype,
                result.dtype,
            ):
                return result
        return cast(result, dtype)

    def _yielded_by(self, block: Any, written: list[int], *arguments: Any) -> list[Any]:
        *ops, last = block.ops
        keys = [*(value.hash() for value in block.args()), *written]
        outer, self._values = self._values, self._values | dict(zip(keys, arguments, strict=False))
        try:
            self.run(ops)
            return [*map(self._passed, last.operands_source()), *(self._values[k] for k in written)]
        finally:
            self._values = outer


def _fitted(x: TracedArray, shape: list[int]) -> TracedArray:
    """With the lengths that Paddle knows."""
    if len(shape) != x.ndim:
        return reshaped(x, tuple(shape)) if set(shape) <= {1} else x
    return conformed(x, tuple(n if n >= 0 else own for n, own in zip(shape, x.dims, strict=True)))
