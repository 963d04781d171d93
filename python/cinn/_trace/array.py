"""The array that stands in for NumPy's while a function is traced."""

from collections.abc import Callable, Iterator
from enum import Enum
from functools import partial
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from cinn._core import Variable
from cinn._errors import CinnTypeError, CinnValueError
from cinn._trace import refusals
from cinn._trace.lengths import Shape, fixed
from cinn._trace.storage import Layout, Storage
from cinn._trace.table import lookup

Dtype: TypeAlias = np.dtype[Any]
Operand: TypeAlias = Any
"""A traced or plain array, or a Python number, which is weak in promotion."""
Order: TypeAlias = tuple[int, ...]
"""The axes whose length is not 1, from the outermost in memory on. Empty for C's or an unknown."""
_Operator: TypeAlias = Callable[["TracedArray", Operand], "TracedArray"]


class Kind(Enum):
    """What the value would be without tracing. Only an array can be changed in place."""

    ARRAY = "array"
    SCALAR = "NumPy scalar"
    NUMBER = "Python number"


class View(NamedTuple):
    """How an array follows from the one that it is a view of."""

    base: "TracedArray"
    read: Callable[["TracedArray"], "TracedArray"]
    # From the base and the view's new value to the base's. None makes the view read-only.
    write: Callable[["TracedArray", "TracedArray"], "TracedArray"] | None
    # The array and the key of the `x[key]` that gave it, if one did.
    indexed: tuple["TracedArray", object] | None = None
    # The same as `read`, as a `strided_view`, for a view whose place in memory `read` hides.
    locate: Callable[["TracedArray"], "TracedArray"] | None = None


def _unary(ufunc: np.ufunc) -> Callable[["TracedArray"], "TracedArray"]:
    return lambda self: self._operate(ufunc, self)


def _binary(ufunc: np.ufunc) -> _Operator:
    return lambda self, other: self._operate(ufunc, self, other)


def _arithmetic(ufunc: np.ufunc) -> tuple[_Operator, _Operator, _Operator]:
    """The operator, its reflected form and its form in place."""
    forward = _binary(ufunc)

    def in_place(self: "TracedArray", other: Operand) -> "TracedArray":
        if self.kind is not Kind.ARRAY:
            return forward(self, other)
        lookup(np.ufunc.__call__)(ufunc, self, other, out=(self,))
        return self

    return forward, lambda self, other: self._operate(ufunc, other, self), in_place


def _part(member: object) -> Any:
    """`real` or `imag`. Assigning to one writes to its view."""

    def read(self: "TracedArray") -> Any:
        return lookup(member)(self)

    return property(read, lambda self, value: read(self).__setitem__(..., value))


def is_python_number(value: object) -> bool:
    if isinstance(value, TracedArray):
        return value.kind is Kind.NUMBER
    return type(value) in (bool, int, float, complex)


class TracedArray:
    """A variable of the program. A write replaces it, and those of the views that see it.

    `isinstance` takes it for what it stands for, so test for this class before NumPy's.
    """

    __slots__ = (
        "_dtype",
        "_variable",
        "_version",
        "dims",
        "kind",
        "layout",
        "order",
        "storage",
        "view_of",
    )

    def __init__(
        self,
        variable: Variable,
        kind: Kind = Kind.ARRAY,
        layout: Layout = Layout.UNKNOWN,
        view_of: View | None = None,
    ) -> None:
        self.dims: Shape = tuple(variable.shape())  # `shape` is for users.
        self._dtype: Dtype = np.dtype(variable.type())
        self.kind = kind
        self.layout = layout
        self.order: Order = ()
        self.view_of = view_of
        self.storage: Storage = view_of.base.storage if view_of else Storage()
        self._variable = variable
        self._version = self.storage.version

    @property
    def ndim(self) -> int:
        return len(self.dims)

    @property
    def dtype(self) -> Dtype:
        return self._dtype

    @dtype.setter
    def dtype(self, _: object) -> None:
        raise refusals.refuse("an assignment to dtype", "Write x = x.view(dtype).")

    @property
    def shape(self) -> Any:
        return lookup(np.ndarray.shape)(self)

    @shape.setter
    def shape(self, _: object) -> None:
        raise refusals.refuse("an assignment to shape", "Write x = x.reshape(shape).")

    real = _part(np.ndarray.real)
    imag = _part(np.ndarray.imag)

    @property
    def variable(self) -> Variable:
        """What the array holds now."""
        self.storage.check_readable()
        stale = []
        array = self
        while array._version != self.storage.version and array.view_of:
            stale.append((array, array.view_of))
            array = array.view_of.base
        for array, view in reversed(stale):
            array._hold(view.read(view.base).variable)
        return self._variable

    def assign(self, value: "TracedArray") -> None:
        """Replaces all elements by those of `value`, which has this dtype and shape."""
        if self.kind is not Kind.ARRAY:
            raise CinnTypeError.here(f"expected an array to write to, got a {self.kind.value}")
        self.storage.check_readable()
        if self.storage.memory and self.storage.memory.write(self, value):
            return
        changes = [(self, value.variable)]
        while view := changes[-1][0].view_of:
            if view.write is None:
                raise CinnValueError.here("assignment destination is read-only")
            value = view.write(view.base, value)
            changes.append((view.base, value.variable))
        self.storage.note_write()
        for array, variable in changes:
            array._hold(variable)

    def replace(self, value: "TracedArray") -> None:
        """For the array that owns its storage, once its memory has been written."""
        self.storage.note_write()
        self._hold(value.variable)

    def _hold(self, variable: Variable) -> None:
        self._variable, self._version = variable, self.storage.version

    def __repr__(self) -> str:
        return f"<traced {self.dtype}{list(self.dims)}>"

    # NumPy's protocols, and ndarray's members.

    def __array_function__(
        self, function: object, types: object, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        return lookup(function)(*args, **kwargs)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return lookup(getattr(np.ufunc, method))(ufunc, *args, **kwargs)

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        return lookup(np.ndarray.__array_namespace__)(self, api_version=api_version)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"a traced array has no attribute {name!r}")
        member = getattr(np.ndarray, name)
        return partial(lookup(member), self) if callable(member) else lookup(member)(self)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        if self.kind is Kind.NUMBER:
            return type(self.dtype.type().item())
        return np.ndarray if self.kind is Kind.ARRAY else self.dtype.type

    def __getitem__(self, key: Any) -> "TracedArray":
        return lookup(np.ndarray.__getitem__)(self, key)  # type: ignore[no-any-return]

    def __setitem__(self, key: Any, value: Operand) -> None:
        lookup(np.ndarray.__setitem__)(self, key, value)

    def __len__(self) -> int:
        if not self.dims:
            raise CinnTypeError.here("expected an array with an axis, got a 0-D one")
        return fixed(self.dims[0], "len() or a loop")

    def __iter__(self) -> Iterator["TracedArray"]:
        return map(self.__getitem__, range(len(self)))

    def __copy__(self, memo: object = None) -> "TracedArray":
        return TracedArray(self.variable, self.kind, Layout.UNKNOWN)

    __deepcopy__ = __copy__

    # Operators.

    def _operate(self, ufunc: np.ufunc, *operands: Operand) -> Any:
        if any(getattr(type(operand), "__array_ufunc__", True) is None for operand in operands):
            return NotImplemented
        if not all(map(is_python_number, operands)):
            return lookup(np.ufunc.__call__)(ufunc, *operands)
        integers = (x for x in operands if isinstance(x, TracedArray) and x.dtype.kind == "i")
        return next(integers, self)._among_numbers(ufunc, operands)

    def _among_numbers(self, ufunc: np.ufunc, operands: tuple[Operand, ...]) -> Any:
        """Python's numbers stay weak among themselves, and its bools count as integers."""
        call = lookup(np.ufunc.__call__)
        if ufunc.__name__.startswith(("less", "greater")) and any(
            isinstance(x, complex) for x in operands
        ):
            raise CinnTypeError.here("expected real numbers, since complex ones have no order")
        if not ufunc.__name__.startswith("bitwise"):
            operands = tuple(call(np.add, x, 0) if isinstance(x, bool) else x for x in operands)
        results = call(ufunc, *operands)
        for result in results if isinstance(results, tuple) else [results]:
            result.kind = Kind.NUMBER
        return results

    __neg__ = _unary(np.negative)
    __pos__ = _unary(np.positive)
    __abs__ = _unary(np.absolute)
    __invert__ = _unary(np.invert)
    __eq__ = _binary(np.equal)  # type: ignore[assignment]
    __ne__ = _binary(np.not_equal)  # type: ignore[assignment]
    __lt__ = _binary(np.less)
    __le__ = _binary(np.less_equal)
    __gt__ = _binary(np.greater)
    __ge__ = _binary(np.greater_equal)
    __add__, __radd__, __iadd__ = _arithmetic(np.add)
    __sub__, __rsub__, __isub__ = _arithmetic(np.subtract)
    __mul__, __rmul__, __imul__ = _arithmetic(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic(np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic(np.floor_divide)
    __mod__, __rmod__, __imod__ = _arithmetic(np.remainder)
    __divmod__, __rdivmod__ = _arithmetic(np.divmod)[:2]
    __rpow__, __ipow__ = _arithmetic(np.power)[1:]
    __matmul__, __rmatmul__, __imatmul__ = _arithmetic(np.matmul)
    __and__, __rand__, __iand__ = _arithmetic(np.bitwise_and)
    __or__, __ror__, __ior__ = _arithmetic(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _arithmetic(np.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _arithmetic(np.left_shift)
    __rshift__, __rrshift__, __irshift__ = _arithmetic(np.right_shift)

    def __pow__(self, exponent: Operand) -> "TracedArray":
        # As in NumPy, an array's `** 2` is np.square, which makes int8 of bool.
        squares = self.kind is Kind.ARRAY and type(exponent) is int and exponent == 2
        operation = (np.square, self) if squares else (np.power, self, exponent)
        return self._operate(*operation)  # type: ignore[no-any-return]

    # What needs the value.

    def __bool__(self) -> NoReturn:
        raise refusals.branch_on_value()

    def __array__(self, *args: object, **kwargs: object) -> NoReturn:
        raise refusals.conversion_to_array()

    def __index__(self, *args: object) -> NoReturn:
        raise refusals.conversion_to_number()

    def __round__(self, ndigits: int | None = None) -> Any:
        # A Python float rounds by its decimal digits, and without `ndigits` the result is an int.
        if ndigits is None or self.kind is not Kind.SCALAR or self.dtype.kind == "c":
            self.__index__()
        return lookup(np.round)(self, ndigits)

    def __format__(self, specification: str) -> str:
        return self.__index__() if specification else repr(self)

    __dlpack__ = __array__
    __int__ = __float__ = __complex__ = __trunc__ = __hash__ = __index__
    item = tolist = __index__
