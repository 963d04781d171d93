"""Errors for code that cannot be traced. Each shows the user's line and how to rewrite it."""

import dis
import linecache

from cinn._errors import CinnStridesError, CinnTraceError, Error, user_frame
from cinn._trace.recording import Recording, thread

_KEEP_OUTSIDE = "Compute it outside the jitted function, or from what docs/numpy.md lists."
_MAKE_STATIC = "If it is a float argument, name it in static_argnames."
_MAKE_TRACED = "Make that array from a traced one: np.zeros_like(x, shape=...), or like=x."


def refuse(what: str, remedy: str, kind: type[Error] = CinnTraceError) -> Error:
    place = "."
    if frame := user_frame():
        file, line = frame.f_code.co_filename, frame.f_lineno
        source = linecache.getline(file, line, frame.f_globals).strip()
        place = f" (at {file}:{line})" + (f":\n    {source}" if source else ".")
    error = kind(f"cinn.jit cannot trace {what}{place}\n{remedy}")
    if thread.recording and not thread.recording.refusal:
        thread.recording.refusal = error
    return error


def active_recording() -> Recording:
    if thread.recording is None:
        raise escaped()
    return thread.recording


def escaped() -> Error:
    return refuse(
        "an array that belongs to a finished trace, or to another thread's",
        "Return the array from the jitted function instead of storing it or handing it on.",
    )


def unsupported(what: str) -> Error:
    return refuse(what, _KEEP_OUTSIDE)


def unsupported_dtype(dtype: object) -> Error:
    return refuse(
        f"the dtype {dtype}", "Use bool, an integer, a float of up to 64 bits, or a complex dtype."
    )


def branch_on_value() -> Error:
    return refuse(
        "a branch (if, while, and, or, not, max, min) on a value that is known only at run time",
        "Use np.where(condition, a, b), the operators & | ~, or np.maximum and np.minimum. "
        + _MAKE_STATIC,
    )


def needs_fixed_length(what: str) -> Error:
    return refuse(
        f"{what} with a dynamic length, which is known only at run time",
        "Use x.shape[0] and not len(x), np.arange(n, like=x), np.zeros_like(x, shape=...) and "
        "np.where; or leave that axis out of dynamic=.",
    )


def unavoidable_copy() -> Error:
    return refuse(
        "copy=False where NumPy may be unable to avoid a copy, depending on strides",
        "Leave out copy=False.",
        CinnStridesError,
    )


def strided_out() -> Error:
    return refuse(
        "an out that may not be contiguous, as np.dot requires",
        "Assign the result: out[...] = np.dot(a, b).",
        CinnStridesError,
    )


def write_to_plain_array() -> Error:
    return refuse("writing a traced value into a plain array", _MAKE_TRACED)


def conversion_to(wanted: str, remedy: str) -> Error:
    """NumPy converts an index or an assigned value too, so the user's instruction tells which."""
    frame = user_frame()
    instruction = dis.opname[frame.f_code.co_code[frame.f_lasti]] if frame else ""
    if instruction in ("STORE_SUBSCR", "STORE_SLICE"):
        return write_to_plain_array()
    if instruction in ("BINARY_SUBSCR", "BINARY_SLICE"):
        return refuse(
            "indexing a plain array or a list with a traced value",
            "Pass the table as an argument, or index np.asarray(table, like=index).",
        )
    return refuse(f"the conversion of a traced value to {wanted}", remedy)


def conversion_to_number() -> Error:
    return conversion_to(
        "a Python number",
        "Keep it an array: np.sqrt(x) for math.sqrt(x), x.astype(int) for int(x). " + _MAKE_STATIC,
    )


def conversion_to_array() -> Error:
    return conversion_to(
        "a plain array",
        "Write np.asarray(x, like=x) for np.asarray(x), np.stack([a, b]) for np.array([a, b]), "
        "and x.astype(np.float32) for np.float32(x).",
    )
