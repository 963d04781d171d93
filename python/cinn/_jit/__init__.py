"""`cinn.jit`. Its cached calls are in cpp/bindings/jit, and this package serves the first ones."""

from cinn._jit.function import jit

__all__ = ["jit"]
