"""The exceptions. Each is a `cinn.Error` and also the built-in that a Python user expects."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import TypeVar

import numpy as np
from numpy._core._exceptions import UFuncTypeError

_LIBRARIES = ("cinn", "numpy", "scipy")
_T = TypeVar("_T")


def _is_in_library(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    is_standard = frame.f_code.co_filename.startswith((sys.base_prefix, "<frozen"))
    return package in _LIBRARIES or (is_standard and package in sys.stdlib_module_names)


def user_frame() -> FrameType | None:
    """The nearest caller outside cinn and the libraries that pass calls on to it."""
    frame: FrameType | None = sys._getframe(1)
    while frame and _is_in_library(frame):
        frame = frame.f_back
    return frame


def user_stack_level() -> int:
    """The `stacklevel` that makes the caller's warning point at `user_frame`."""
    level, frame, wanted = 1, sys._getframe(1), user_frame()
    while frame is not wanted and frame.f_back:
        level, frame = level + 1, frame.f_back
    return level


class Error(Exception):
    """The base of every error that cinn raises."""

    __module__ = "cinn"


class _LocatedError(Error):
    @classmethod
    def here(cls, message: str) -> Error:
        """The error, with the user's line."""
        kind, text = _refined(message) if cls is CinnValueError else (cls, message)
        # An assertion that a jitted function made names its own line.
        has_place, message = text != message and without_place(text) != text, text
        frame = user_frame()
        if frame is None or has_place:
            return kind(message)
        return kind(f"{message} (at {frame.f_code.co_filename}:{frame.f_lineno})")


class CinnValueError(_LocatedError, ValueError):
    """A shape, name or attribute that cannot be right."""


class CinnTypeError(_LocatedError, TypeError):
    """A wrong dtype, or an argument of the wrong class."""


class CinnIndexError(_LocatedError, IndexError):
    """An index out of range."""


class CinnAxisError(CinnValueError, CinnIndexError, np.exceptions.AxisError):
    """An axis out of range. As in NumPy, it is both built-ins."""

    # NumPy's reads slots, which are lost when Dask sends an error from a worker.
    __str__ = Exception.__str__


class CinnEmptyAxisError(CinnValueError, CinnIndexError):
    """An index into an axis of no elements."""


class CinnLinAlgError(CinnValueError, np.linalg.LinAlgError):
    """A matrix that is singular, not positive definite or not square."""


class CinnUFuncTypeError(CinnTypeError, UFuncTypeError):
    """Dtypes for which a ufunc has no loop, or that its rule for casting forbids."""


class CinnDTypePromotionError(CinnTypeError, np.exceptions.DTypePromotionError):
    """Dtypes that have no common one."""


class CinnRuntimeError(_LocatedError, RuntimeError):
    """An argument or a value for which a front end's source raises a RuntimeError."""


class CinnOverflowError(_LocatedError, OverflowError):
    """A Python integer that does not fit the dtype of the array beside it."""


class CinnSizeOverflowError(CinnValueError, CinnOverflowError):
    """A length, or arithmetic on lengths, that leaves 64 bits."""


class CinnZeroDivisionError(_LocatedError, ZeroDivisionError):
    """A Python number or a boxed one, divided by zero."""


class CinnNotImplementedError(_LocatedError, NotImplementedError):
    """Something that makes sense, and that cinn cannot do."""


class CinnTraceError(CinnTypeError, CinnNotImplementedError):
    """NumPy code that `cinn.jit` cannot trace."""


class CinnUnknownValueError(CinnTraceError):
    """Code that needs, while it is traced, what only a call knows."""


class CinnStridesError(CinnTraceError, CinnValueError):
    """A call for which NumPy may raise a ValueError, depending on strides that are not known."""


class CinnMemoryError(_LocatedError, MemoryError):
    """An allocation that failed."""


class CinnBufferError(_LocatedError, BufferError):
    """Memory that cannot be shared in the way that DLPack's consumer asks for."""


class CinnDeviceError(_LocatedError, RuntimeError):
    """A GPU, driver or NVRTC that is missing, unfit or failing."""


class CinnFileError(Error, OSError):
    """A file that cannot be read or written."""

    @staticmethod
    def like(error: OSError) -> "CinnFileError":
        kinds = [k for k in CinnFileError.__subclasses__() if isinstance(error, k.__bases__[1])]
        kind: type[CinnFileError] = kinds[0] if kinds else CinnFileError
        return kind(error.errno, error.strerror, error.filename)

    @staticmethod
    def of(code: int, path: str) -> "CinnFileError":
        return CinnFileError.like(OSError(code, os.strerror(code), path))


class CinnFileNotFoundError(CinnFileError, FileNotFoundError):
    """A file that is not there."""


class CinnPermissionError(CinnFileError, PermissionError):
    """A file that this user may not read or write."""


class CinnIsADirectoryError(CinnFileError, IsADirectoryError):
    """A folder in the place of a file."""


class CinnIndexValueError(CinnIndexError, ValueError):
    """An index is out of range, in an op whose source calls that a ValueError."""


class CinnImportError(Error, ImportError):
    """A package that an extra installs is missing."""


class CinnInternalError(_LocatedError, RuntimeError):
    """A fault in cinn."""


# Each of Python's and NumPy's classes, before its bases, with our class that derives from it.
COUNTERPARTS: dict[type[Exception], type[_LocatedError]] = {
    np.exceptions.AxisError: CinnAxisError,
    np.exceptions.DTypePromotionError: CinnDTypePromotionError,
    np.linalg.LinAlgError: CinnLinAlgError,
    UFuncTypeError: CinnUFuncTypeError,
    CinnIndexValueError: CinnIndexValueError,
    IndexError: CinnIndexError,
    OverflowError: CinnOverflowError,
    TypeError: CinnTypeError,
    ValueError: CinnValueError,
    ZeroDivisionError: CinnZeroDivisionError,
    NotImplementedError: CinnNotImplementedError,
    RuntimeError: CinnRuntimeError,
}


# The core's own ValueErrors for which NumPy or Python has a more special class.
_BY_WORDS: dict[str, type[_LocatedError]] = {
    "overflows 64 bits": CinnSizeOverflowError,
    "expected a divisor that is not zero": CinnZeroDivisionError,
    "expected elements to pick along axis": CinnEmptyAxisError,
    "cholesky: expected a positive definite matrix": CinnLinAlgError,
}


def assertion_message(error: type[Exception], message: str) -> str:
    """The message of an `assert_true` or `ensure_shape` that is to raise the like of `error`.

    The core raises a ValueError for each. The class travels in the text, so saved files keep it.
    """
    return f"{error.__name__}: {message}"


def _refined(message: str) -> tuple[type[_LocatedError], str]:
    """The class and the text for what the core reports as a ValueError."""
    for theirs, ours in COUNTERPARTS.items():
        mark = f"(assert_true|ensure_shape): {theirs.__name__}: "
        if re.search(mark, message):
            return ours, re.sub(mark, "", message, count=1)
    special = (ours for words, ours in _BY_WORDS.items() if words in message)
    return next(special, CinnValueError), message


def explain_uncaught(error: Exception) -> None:
    """For an error of a jitted function whose plain form cannot run in its place."""
    error.args = (
        f"{error}\nCompiled code cannot hand this error to the function's own except or finally. "
        "Test for the case with an if, or put the try around the jitted function.",
    )


def without_place(error: object) -> str:
    """The message without the user's line, for where that says nothing."""
    return re.sub(r" \(at [^\n]*:\d+\)$", "", str(error))


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise CinnImportError(
            f"cinn.{extra} needs the package {error.name!r}: install cinn[{extra}]"
        ) from error


def unexpected(subject: str, wanted: str, got: object) -> Error:
    """The error for an argument of the wrong class."""
    description = "None" if got is None else type(got).__name__
    return CinnTypeError.here(f"{subject}: expected {wanted}, got {description}")


def expect(subject: str, value: object, wanted: type[_T]) -> _T:
    """`value`, if it is an instance of `wanted`."""
    if not isinstance(value, wanted):
        article = "an" if wanted.__name__[0] in "AEIOUaeiou" else "a"
        raise unexpected(subject, f"{article} {wanted.__name__}", value)
    return value
