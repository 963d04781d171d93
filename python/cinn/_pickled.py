"""What unpickling calls. Stored pickles hold these names and arguments, so they never change."""

from cinn import _core
from cinn._jit.function import unpickled


def executable(saved: bytes) -> _core.Executable:
    return _core.load_bytes(saved)


jitted = unpickled
