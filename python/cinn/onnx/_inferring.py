"""Completes what a model declares of its outputs with what its compile has found."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from cinn import _core
from cinn.onnx._feeds import Signature
from cinn.onnx._graph import NodeArg
from cinn.onnx._tensors import code_of, dtype_name

_Lengths: TypeAlias = list[int | str | None]


def _merged(declared: _Lengths | None, found: _Lengths) -> _Lengths:
    """As in ONNX Runtime, a number replaces a declared name, and another name does not."""
    if declared is None:
        return found
    if len(declared) != len(found):
        return declared
    pairs = zip(declared, found, strict=True)
    return [new if old is None or isinstance(new, int) else old for old, new in pairs]


def inferred_outputs(
    outputs: Sequence[NodeArg],
    code: _core.Executable,
    inputs: Sequence[NodeArg],
    signature: Signature,
) -> list[NodeArg]:
    """`code` was compiled for `signature`, which starts with that of `inputs`."""
    names = {
        symbol: name
        for value, fed in zip(inputs, signature, strict=False)
        for symbol, name in zip(fed.shape, value._lengths or (), strict=True)
    }
    inferred = []
    for value, (dtype, shape) in zip(outputs, _core.describe_results(code), strict=True):
        if not value._is_optional and not value._is_sequence:
            found = [names.get(n) if isinstance(n, str) else n for n in shape]
            type_code = value._dtype_code or code_of(np.dtype(dtype))
            value = replace(
                value,
                type=f"tensor({dtype_name(type_code)})",
                _dtype_code=type_code,
                _lengths=_merged(value._lengths, found),
            )
        inferred.append(value)
    return inferred
