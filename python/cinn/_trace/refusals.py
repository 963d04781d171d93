"""Errors for code that cannot be traced. Each shows the user's line and how to rewrite it."""

import linecache

from cinn._errors import CinnStridesError, CinnTraceError, CinnUnknownValueError, Error, user_frame
from cinn._trace.recording import Recording, thread

_KEEP_OUTSIDE = "Compute it outside the jitted function, or from what docs/numpy.md lists."
_NO_SOURCE = "Define the function in a file or a notebook, so that its source can be found."


def prepared(what: str, remedy: str, kind: type[Error] = CinnUnknownValueError) -> Error:
    """A refusal with the line of now, for a check that comes later."""
    place = "."
    if frame := user_frame():
        file, line = frame.f_code.co_filename, frame.f_lineno
        source = linecache.getline(file, line, frame.f_globals).strip()
        place = f" (at {file}:{line})" + (f":\n    {source}" if source else ".")
    return kind(f"cinn.jit cannot trace {what}{place}\n{remedy}")


def user_place() -> tuple[str, int, str]:
    frame = user_frame()
    return (
        (frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name) if frame else ("?", 1, "?")
    )


def refuse(what: str, remedy: str, kind: type[Error] = CinnTraceError) -> Error:
    error = prepared(what, remedy, kind)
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


def labelled_array(kind: type, name: str = "it") -> Error:
    return refuse(
        f"a {kind.__name__}, whose labels and missing values have rules of their own",
        f"Pass its values as an argument: {name}.to_numpy().",
    )


def unsupported_dtype(dtype: object) -> Error:
    return refuse(
        f"the dtype {dtype}", "Use bool, an integer, a float of up to 64 bits, or a complex dtype."
    )


def needs_unrolling(what: str, remedy: str) -> Error:
    """For what may succeed in another trace, which fixes more values or unrolls more loops."""
    return refuse(what, remedy, CinnUnknownValueError)


def _unless_rewritten(what: str, remedy: str) -> Error:
    """For what `cinn.jit` carries out itself in a function whose source it has."""
    frame = user_frame()
    lacks_source = frame is not None and not getattr(frame.f_globals, "is_rewritten", True)
    return needs_unrolling(what, f"{_NO_SOURCE} Or: {remedy}" if lacks_source else remedy)


def branch_on_value() -> Error:
    return _unless_rewritten(
        "this test of a value that is known only at run time",
        "Test it in an if statement of a plain function, not in a generator, a set or dict "
        "comprehension, a heap or a match. Or use np.where, np.maximum and the operators & | ~.",
    )


def needs_fixed_length(what: str) -> Error:
    return _unless_rewritten(
        f"{what} with a dynamic length, which is known only at run time",
        "Loop over range(x.shape[0]) and index the array, or leave that axis out of dynamic=.",
    )


def write_in_doubt() -> Error:
    return prepared(
        "a write that another array may or may not see: whether the two share memory depends on "
        "strides, or on the way that a call takes through a loop or a branch",
        "Copy one where it is made from the other, as in x.T.reshape(-1).copy() or a[i].copy().",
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
    return _unless_rewritten(
        "writing a traced value into a plain array",
        "Make that array with np.zeros or its like, with a dtype of numbers.",
    )


def conversion_to_number() -> Error:
    return _unless_rewritten(
        "the use of a run-time value as an axis, a key, or an index into a list of objects",
        "Choose with if statements, or put the items in one array and index that.",
    )


def conversion_to_text() -> Error:
    return _unless_rewritten(
        "this conversion of a run-time value to text", "Use an f-string, str() or print()."
    )


def conversion_to_array() -> Error:
    return _unless_rewritten(
        "a call that needs the values of a run-time array",
        "Make that call outside the jitted function, and pass its result.",
    )
