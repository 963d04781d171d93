"""The ops that take or give int4 and uint4. Each runs its plain form on bytes."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from cinn._model.activations import clamped
from cinn._trace import TracedArray
from cinn._trace.operands import as_axis
from cinn._trace.primitives import filled
from cinn.onnx._four_bit import SIGNED_OFFSET, UINT8, Computed, FourBit
from cinn.onnx._package import TensorProto
from cinn.onnx._tensors import FOUR_BIT_TYPES

Plain: TypeAlias = Callable[[list[Any], dict[str, Any]], Sequence[TracedArray]]
"""An op of the table, from its operands and its attributes."""


def _numbers(x: Any) -> Any:
    return x.numbers() if isinstance(x, FourBit) else x


def _kind(x: FourBit | TracedArray) -> str:
    return ("int4" if x.is_signed else "uint4") if isinstance(x, FourBit) else x.dtype.name


def expect_alike(x: FourBit | TracedArray, zero: FourBit | TracedArray | None) -> None:
    if zero is not None and _kind(zero) != _kind(x):
        raise TypeError(f"expected a zero point of {_kind(x)}, got {_kind(zero)}")


def _depth_of(x: FourBit, scale: TracedArray, axis: int, block_size: int) -> int | None:
    """The axis that a product would sum over. Its kernel is fastest with pairs along that."""
    if block_size:
        return as_axis(axis, len(x.dims))
    if len(x.dims) != 2:
        return None
    return 0 if set(scale.dims) <= {1} else 1 - as_axis(axis, 2)


def _dequantize(
    plain: Plain, x: Any, scale: TracedArray, zero: Any = None, /, **attributes: Any
) -> Sequence[Any]:
    """The offset of signed codes cancels with that of their zero point."""
    expect_alike(x, zero)
    depth = _depth_of(x, scale, attributes.get("axis", 1), attributes.get("block_size", 0))
    offset = filled(SIGNED_OFFSET, UINT8, scale.dims) if x.is_signed else None
    return plain([x.codes(depth), scale, offset if zero is None else zero.codes()], attributes)


def _quantize(
    plain: Plain, x: TracedArray, scale: TracedArray, zero: Any = None, /, **attributes: Any
) -> Sequence[Any]:
    code = attributes.pop("output_dtype", 0)
    is_signed = code == TensorProto.INT4 if code else zero.is_signed
    if code and (
        code not in FOUR_BIT_TYPES or (zero is not None and _kind(zero) != FOUR_BIT_TYPES[code])
    ):
        raise TypeError(f"expected a zero point of the type of output_dtype, got {_kind(zero)}")
    offset = filled(SIGNED_OFFSET * is_signed, UINT8, scale.dims)
    (codes,) = plain([x, scale, offset if zero is None else zero.codes()], attributes)
    return [Computed(clamped(codes, None, 15), is_signed)]


def _cast(plain: Plain, x: Any, /, *, to: int, **attributes: Any) -> Sequence[Any]:
    if to not in FOUR_BIT_TYPES:
        return plain([_numbers(x)], attributes | {"to": to})
    return [Computed.cast_from(_numbers(x), to == TensorProto.INT4)]


def _cast_like(plain: Plain, x: Any, like: Any, /, **attributes: Any) -> Sequence[Any]:
    if isinstance(like, FourBit):
        return [Computed.cast_from(_numbers(x), like.is_signed)]
    return plain([_numbers(x), like], attributes)


def _measure(plain: Plain, x: FourBit, /, **attributes: Any) -> Sequence[Any]:
    return plain([x.codes()], attributes)


def _rearrange(plain: Plain, x: FourBit, /, *operands: Any, **attributes: Any) -> Sequence[Any]:
    return [Computed(plain([x.codes(), *operands], attributes)[0], x.is_signed)]


def _as_it_is(plain: Plain, /, *operands: Any, **attributes: Any) -> Sequence[Any]:
    return plain(list(operands), attributes)


_OPS: dict[str, Callable[..., Sequence[Any]]] = {
    "Cast": _cast,
    "CastLike": _cast_like,
    "Constant": lambda plain, *, value: [value],
    **dict.fromkeys(["DequantizeLinear", "com.microsoft.DequantizeLinear"], _dequantize),
    **dict.fromkeys(["QuantizeLinear", "com.microsoft.QuantizeLinear"], _quantize),
    **dict.fromkeys(["Shape", "Size"], _measure),
    **dict.fromkeys(["Flatten", "Reshape", "Squeeze", "Transpose", "Unsqueeze"], _rearrange),
    **dict.fromkeys(["Identity", "com.microsoft.GatherBlockQuantized"], _as_it_is),
}


def applied(
    name: str, plain: Plain, operands: list[Any], attributes: dict[str, Any]
) -> Sequence[Any]:
    """The results of the op `name`, whether or not it meets a 4-bit type."""
    gives_them = any(attributes.get(key) in FOUR_BIT_TYPES for key in ("to", "output_dtype"))
    if not (gives_them or any(isinstance(x, FourBit) for x in (*operands, *attributes.values()))):
        return plain(operands, attributes)
    if name not in _OPS:
        raise NotImplementedError("int4 and uint4 are not supported in this op")
    return _OPS[name](plain, *operands, **attributes)
