"""Single draws in a loop, by the C functions that NumPy's own methods call.

NumPy exports them for extensions. They need no Python, which would cost more than the loop's step.
"""

import ctypes
import functools
import threading
from typing import Any

import numpy as np

from cinn import _core
from cinn._jit.context import current
from cinn._jit.flow.numbers import is_number, python_number
from cinn._jit.outside.handles import Handle
from cinn._jit.stand_ins import Deferred
from cinn._trace import TracedArray
from cinn._trace.dtypes import FLOAT64, INT64
from cinn._trace.operands import as_traced
from cinn._trace.primitives import copied, emit_all, filled, require

_FUNCTIONS = ("random_uniform", "random_normal", "random_exponential", "random_bounded_uint64")
_UNIFORM = ("random_uniform", {"low": 0.0, "high": 1.0})
_INTEGERS = ("random_bounded_uint64", {"low": None, "high": None})
# For each method: its C function, and its parameters with their defaults.
_OF_GENERATOR: dict[str, tuple[str, dict[str, Any]]] = {
    "random": ("random_uniform", {}),
    "uniform": _UNIFORM,
    "standard_normal": ("random_normal", {}),
    "normal": ("random_normal", {"loc": 0.0, "scale": 1.0}),
    "standard_exponential": ("random_exponential", {}),
    "exponential": ("random_exponential", {"scale": 1.0}),
    "integers": _INTEGERS,
}
# The legacy generator has algorithms of its own for the rest, which are not exported.
_OF_RANDOM_STATE = {
    **dict.fromkeys(["rand", "random", "random_sample"], _OF_GENERATOR["random"]),
    "uniform": _UNIFORM,
    "randint": _INTEGERS,
}


@functools.cache
def _addresses() -> list[int] | None:
    """None for a NumPy whose lock a call could not hold while it also draws through Python."""
    library = ctypes.CDLL(np.random._generator.__file__)
    is_reentrant = isinstance(np.random.PCG64(0).lock, type(threading.RLock()))
    if not is_reentrant or not all(hasattr(library, name) for name in _FUNCTIONS):
        return None
    return [ctypes.cast(getattr(library, name), ctypes.c_void_p).value or 0 for name in _FUNCTIONS]


def has_native_draws() -> bool:
    return _addresses() is not None


def _locate(generator: Any) -> list[int]:
    bits = generator._bit_generator
    _core.hold_until_call_ends(bits.lock)
    return [bits.ctypes.bit_generator.value, *(_addresses() or [])]


def located(generator: Handle) -> list[TracedArray]:
    """The addresses of its state and of the functions, which each call looks up once."""
    results = [((), INT64)] * (1 + len(_FUNCTIONS))
    return current().effects.perform(
        f"locking {generator.name}", Deferred(_locate, generator), results
    )


def native_draw(generator: Handle, name: str, args: Any, kwargs: Any) -> TracedArray | None:
    """None if the draw must go through Python."""
    context = current()
    methods: dict[Any, Any] = {
        np.random.Generator: _OF_GENERATOR,
        np.random.RandomState: _OF_RANDOM_STATE,
    }
    function, defaults = methods.get(generator.kind, {}).get(name, (None, {}))
    given = dict(zip(defaults, args, strict=False)) | kwargs
    is_single = len(args) <= len(defaults) and given.keys() <= defaults.keys()
    is_hot = bool(context.scopes) and not context.choices.on_gpu
    if not (
        function
        and is_single
        and is_hot
        and all(map(is_number, given.values()))
        and has_native_draws()
    ):
        return None
    if function == _INTEGERS[0] and (
        not given or any(as_traced(x).dtype.kind != "i" for x in given.values())
    ):
        return None
    if not generator.addresses:
        generator.addresses = context.recording.builder.outermost(lambda: located(generator))
    state, *addresses = generator.addresses
    operands = _operands(function, defaults | given, generator.kind is np.random.RandomState)
    dtype = operands[0].dtype
    step = {"function": f"cinn.native: {generator.name}.{name}", "results": [((), dtype)]}
    (result,) = emit_all(
        "call_packed", addresses[_FUNCTIONS.index(function)], state, *operands, **step
    )
    return copied(result, scalar=True) if name == "integers" else python_number(result)


def _operands(function: str, given: dict[str, Any], is_legacy: bool) -> list[TracedArray]:
    """They are checked as NumPy's method checks them."""
    if function == _INTEGERS[0]:
        ends = (0, given["low"]) if given["high"] is None else (given["low"], given["high"])
        low, high = (as_traced(end, INT64) for end in ends)
        require(low < high, "low >= high")
        span = high - low - 1
        mask = functools.reduce(lambda x, n: x | x >> 2**n, range(6), span) if is_legacy else span
        return [low, span, mask, filled(is_legacy, INT64)]
    real = {key: as_traced(value, FLOAT64) for key, value in given.items()}
    zero, one = filled(0.0, FLOAT64), filled(1.0, FLOAT64)
    if "low" in real:
        span = real["high"] - real["low"]
        require(np.isfinite(span), "high - low range exceeds valid bounds", OverflowError)
        if not is_legacy:
            require(~np.signbit(span), "high - low < 0")
        return [real["low"], span]
    if "scale" in real:
        require(~np.signbit(real["scale"]) | np.isnan(real["scale"]), "scale < 0")
    scale = real.get("scale", one)
    return [scale, zero] if function == "random_exponential" else [real.get("loc", zero), scale]
