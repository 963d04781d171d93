"""Stand-ins for a library's objects that have state. Only their methods' calls can be traced."""

import collections
import functools
import io
import logging
import operator
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from cinn._core import Fetch
from cinn._jit.context import current
from cinn._jit.stand_ins import Deferred, Reference, StandIn
from cinn._trace import TracedArray, refusals
from cinn._trace.operands import as_traced
from cinn._trace.primitives import copied
from cinn._trace.storage import Layout

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
COLLECTIONS = (set, collections.deque)
_WRITTEN_TO = (io.IOBase, logging.Logger)


class Handle(StandIn):
    def __init__(self, real: Any, kind: type, name: str) -> None:
        """`real` gives the object in a call."""
        self.real, self.kind, self.name = real, kind, name
        self.addresses: list[TracedArray] = []  # Those that a native draw from it needs.

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self.kind

    def __getattr__(self, name: str) -> Any:
        if not hasattr(self.kind, name):
            raise AttributeError(f"{self.kind.__name__!r} object has no attribute {name!r}")
        if not callable(getattr(self.kind, name)):
            raise refusals.refuse(f"a read of {self.name}.{name}", "Pass its value as an argument.")
        return functools.partial(current().hooks.call_method, self, name)


class Collection(Handle):
    """A set or a deque. A function may read it or add to it, but not both."""

    def __init__(self, position: int, kind: type, name: str) -> None:
        super().__init__(Reference(position), kind, name)
        self._position, self._use = position, ""

    def note_use(self, use: str) -> None:
        if self._use not in ("", use):
            raise refusals.refuse(
                f"{self.name}, a {self.kind.__name__} that is both read and changed", "Use a list."
            )
        self._use = use

    def _items(self) -> Any:
        self.note_use("read")
        return current().outside.get(self._position, Fetch.APPLY, tuple, self.name)

    def __iter__(self) -> Iterator[Any]:
        return iter(tuple(self._items()))

    def __len__(self) -> int:
        return len(self._items())

    def __getitem__(self, key: Any) -> Any:
        return self._items()[key]


class SparseMatrix(Handle):
    """One of SciPy's. Its products with arrays are host steps."""

    __array_ufunc__ = None

    def __init__(self, position: int, kind: type, name: str, is_transposed: bool = False) -> None:
        real = Reference(position)
        super().__init__(Deferred(kind.transpose, real) if is_transposed else real, kind, name)  # type: ignore[attr-defined]
        self._position, self._is_transposed = position, is_transposed
        reads = current().outside.reads
        self.shape = reads.fix(position, Fetch.ATTRIBUTE, "shape")[:: -1 if is_transposed else 1]
        self.dtype, self.ndim = reads.fix(position, Fetch.ATTRIBUTE, "dtype"), len(self.shape)

    def __getattr__(self, name: str) -> Any:
        if name == "T":
            return SparseMatrix(self._position, self.kind, self.name, not self._is_transposed)
        if name in ("data", "indices", "indptr", "row", "col", "nnz") and not self._is_transposed:
            return current().outside.get(
                self._position, Fetch.ATTRIBUTE, name, f"{self.name}.{name}"
            )
        return super().__getattr__(name)

    def __mul__(self, other: Any) -> Any:
        is_matrix = any(base.__name__ == "spmatrix" for base in self.kind.__mro__)
        if not is_matrix or not as_traced(other).ndim:
            raise refusals.refuse(f"{self.name} * of elements", "Scale the result of @ instead.")
        return self @ other

    def __matmul__(self, other: Any) -> Any:
        x = as_traced(other)
        product = Deferred(operator.matmul, self, x)
        result = (self.shape[0], *x.dims[1:]), np.result_type(self.dtype, x.dtype)
        label = f"{self.name} @"
        (y,) = current().effects.perform(label, product, [result], is_pure=True, rule=self._rule)
        return copied(y, Layout.CONTIGUOUS)

    def _rule(self, results: Any, x: Any) -> Any:
        """The gradient of a product."""
        yield x, lambda: self.T @ results.gradients[0]

    def __rmatmul__(self, other: Any) -> Any:
        return (self.T @ as_traced(other).T).T

    dot = __matmul__


def from_outside(position: int, name: str, kind: type) -> Handle:
    if kind.__module__.startswith("scipy.sparse.") and hasattr(kind, "tocsr"):
        return SparseMatrix(position, kind, name)
    if kind in COLLECTIONS:
        return Collection(position, kind, name)
    if issubclass(kind, GENERATORS + _WRITTEN_TO) or hasattr(kind, "write"):
        return Handle(Reference(position), kind, name)
    raise refusals.refuse(
        f"{name}, a {kind.__module__}.{kind.__qualname__} whose state it cannot follow",
        "Take the arrays and numbers that are needed out of it first, and pass those.",
    )
