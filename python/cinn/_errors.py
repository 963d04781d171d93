"""The exceptions. Each is a `cinn.Error` and also the built-in that a Python user expects."""

import inspect
import os
from typing import TypeVar

_PACKAGE_FOLDER = os.path.dirname(__file__) + os.sep
_T = TypeVar("_T")


class Error(Exception):
    """The base of every error that cinn raises."""

    __module__ = "cinn"


class _LocatedError(Error):
    @classmethod
    def here(cls, message: str) -> Error:
        """The error, with the line of the nearest caller outside this package."""
        frame = inspect.currentframe()
        while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
            frame = frame.f_back
        if frame is None:
            return cls(message)
        return cls(f"{message} (at {frame.f_code.co_filename}:{frame.f_lineno})")


class CinnValueError(_LocatedError, ValueError):
    """A shape, name or attribute that cannot be right."""


class CinnTypeError(_LocatedError, TypeError):
    """A wrong dtype, or an argument of the wrong class."""


class CinnIndexError(_LocatedError, IndexError):
    """An index out of range."""


class CinnAxisError(CinnValueError, CinnIndexError):
    """An axis out of range. As in NumPy, it is both built-ins."""


class CinnZeroDivisionError(_LocatedError, ZeroDivisionError):
    """A boxed number divided by zero."""


class CinnNotImplementedError(_LocatedError, NotImplementedError):
    """Something that makes sense, and that cinn cannot do."""


class CinnMemoryError(_LocatedError, MemoryError):
    """An allocation that failed."""


class CinnBufferError(_LocatedError, BufferError):
    """Memory that cannot be shared in the way that DLPack's consumer asks for."""


class CinnDeviceError(_LocatedError, RuntimeError):
    """A GPU, driver or NVRTC that is missing, unfit or failing."""


class CinnInternalError(_LocatedError, RuntimeError):
    """A fault in cinn."""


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
