"""The arrays of a call, and the signatures of the code that could serve it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cinn import _core, _dlpack
from cinn._errors import CinnTypeError, CinnValueError, unexpected
from cinn._model.refusals import blaming
from cinn._model.symbols import Symbols
from cinn._trace.array import Dtype
from cinn.onnx._graph import NodeArg
from cinn.onnx._tensors import dtype_of


class Input(NamedTuple):
    name: str
    dtype: Dtype
    shape: tuple[int | str, ...]  # A string is a symbol.


Signature: TypeAlias = tuple[Input, ...]


def fed_inputs(
    feed: object, required: Sequence[NodeArg], optional: Sequence[NodeArg]
) -> list[NodeArg]:
    """Those that `feed` has a value for. One of an optional type may be left out."""
    if not isinstance(feed, Mapping):
        raise unexpected("run: input_feed", "a dict of arrays by name", feed)
    inputs = [value for value in (*required, *optional) if value.name in feed]
    names = [value.name for value in required]
    if len(inputs) != len(feed):
        unknown = next(name for name in feed if all(name != value.name for value in inputs))
        raise CinnValueError.here(f"run: the model has no input {unknown!r}: it takes {names}")
    if missing := [x.name for x in required if x.name not in feed and not x._is_optional]:
        raise CinnValueError.here(f"run: the inputs {missing} are missing: the model takes {names}")
    return inputs


def checked_array(declared: NodeArg, given: Any) -> Any:
    subject = f"run: the input {declared.name!r}"
    dtype = dtype_of(declared._dtype_code) if declared._dtype_code else None
    if _dlpack.is_on_gpu(given):
        array = given  # The executable checks its dtype.
    else:
        if isinstance(given, list | tuple | bool | int | float):
            with blaming(subject):
                given = np.array(given, dtype)
        array = _core.as_array(subject, given)
        if dtype is not None and array.dtype.name != dtype.name:
            raise CinnTypeError.here(f"{subject}: expected the dtype {dtype}, got {array.dtype}")
    wanted, shape = declared._lengths, shape_of(array)
    if wanted is not None and len(wanted) != len(shape):
        raise CinnValueError.here(
            f"{subject}: expected rank {len(wanted)}, as in {wanted}, got the shape {list(shape)}"
        )
    if any(isinstance(n, int) and n != size for n, size in zip(wanted or (), shape, strict=False)):
        raise CinnValueError.here(f"{subject}: expected the shape {wanted}, got {list(shape)}")
    return array


def shape_of(array: Any) -> tuple[int, ...]:
    return tuple(array.shape() if callable(array.shape) else array.shape)


def declared_signature(inputs: Sequence[NodeArg]) -> Signature | None:
    """That of the code for every call that keeps to the model's declarations, if they are whole."""
    symbols, signature = Symbols(), []
    for value in inputs:
        if value._lengths is None or not value._dtype_code:
            return None
        shape = tuple(
            n if isinstance(n, int) else symbols.named(n or f"{value.name}_{axis}")
            for axis, n in enumerate(value._lengths)
        )
        signature.append(Input(value.name, dtype_of(value._dtype_code), shape))
    return tuple(signature)


def is_fixed(signature: Signature | None) -> bool:
    """Whether it is known, and has no symbols."""
    return signature is not None and all(isinstance(n, int) for x in signature for n in x.shape)


def narrower_signatures(inputs: Sequence[NodeArg], arrays: Sequence[Any]) -> Iterator[Signature]:
    """For a call that the declared signature does not serve.

    A symbol never broadcasts, and has one value. So in the first signature, a length of 1 is fixed
    and axes share a symbol only if they have one length. The second fixes all lengths.
    """
    symbols, loose, exact = Symbols(), [], []
    for value, array in zip(inputs, arrays, strict=True):
        dtype = dtype_of(value._dtype_code) if value._dtype_code else np.dtype(array.dtype)
        sizes = shape_of(array)
        shape = tuple(
            size
            if size == 1 or isinstance(n, int)
            else symbols.named(n or f"{value.name}_{axis}", size)
            for axis, (n, size) in enumerate(
                zip(value._lengths or [None] * len(sizes), sizes, strict=True)
            )
        )
        loose.append(Input(value.name, dtype, shape))
        exact.append(Input(value.name, dtype, sizes))
    yield from dict.fromkeys([tuple(loose), tuple(exact)])
