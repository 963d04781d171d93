"""The array that stands in for NumPy's while a function is traced."""

import operator
import weakref
from collections.abc import Callable, Iterator
from enum import Enum
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cinn._core import Variable
from cinn._errors import CinnTypeError, CinnValueError
from cinn._trace import refusals
from cinn._trace.lengths import Shape, fixed
from cinn._trace.recording import thread
from cinn._trace.storage import Layout, Storage
from cinn._trace.table import lookup, routed
from cinn._typing import Array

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
    is_moving: bool = False  # Whether its place is known only at run time.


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
        routed(np.ufunc.__call__)(ufunc, self, other, out=(self,))
        return self

    return forward, lambda self, other: self._operate(ufunc, other, self), in_place


def _part(member: object) -> Any:
    """`real` or `imag`. Assigning to one writes to its view."""

    def read(self: "TracedArray") -> Any:
        return routed(member)(self)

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
        "__weakref__",
        "_dtype",
        "_known",
        "_variable",
        "_version",
        "_views",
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
        self._start(tuple(variable.shape()), np.dtype(variable.type()), kind, layout, view_of)
        self._variable = variable

    def _start(
        self, dims: Shape, dtype: Dtype, kind: Kind, layout: Layout, view_of: View | None
    ) -> None:
        self.dims = dims  # `shape` is for users.
        self._dtype = dtype
        self.kind = kind
        self.layout = layout
        self.order: Order = ()
        self.view_of = view_of
        self.storage: Storage = view_of.base.storage if view_of else Storage()
        self._version = self.storage.version
        self._known: Array | None = None
        self._views: list[weakref.ref[TracedArray]] = []
        if view_of:
            view_of.base._views.append(weakref.ref(self))

    @property
    def known(self) -> Array | None:
        """Its values, for as long as the function has computed them from constants alone."""
        if not self.storage.is_known:
            return None
        self.storage.check_readable()
        return self._known

    @property
    def root(self) -> "TracedArray":
        """The array that owns its storage."""
        array = self
        while array.view_of:
            array = array.view_of.base
        return array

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
    def shape(self, shape: Any) -> None:
        journals = self.storage.recording.journals
        is_older = bool(journals) and self.storage.birth < journals[-1].start
        if is_older or (not self.view_of and (self.storage.memory or self.storage.watchers)):
            raise refusals.needs_unrolling(
                "this assignment to shape", "Write x = x.reshape(shape)."
            )
        # The array becomes a view of its former self, which its own views then follow.
        former = TracedArray(self.variable, self.kind, Layout.CONTIGUOUS, self.view_of)
        former.storage, former._known, former._version = self.storage, self._known, self._version
        reshaped = routed(np.ndarray.reshape)(former, shape, copy=False)
        for view in [reference() for reference in self._views]:
            if view is not None and view.view_of:
                view.view_of = view.view_of._replace(base=former)
        self._start(reshaped.dims, self.dtype, self.kind, reshaped.layout, reshaped.view_of)
        self._variable, self._known = reshaped.variable, reshaped._known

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
        views = []
        root = self
        while view := root.view_of:
            if view.write is None:
                raise CinnValueError.here("assignment destination is read-only")
            views.append(view)
            root = view.base
        if updated := self._updated_at_once(root, views, value):
            root.replace(TracedArray(updated))
            return
        changes = [(self, value.variable)]
        for view in views:
            value = view.write(view.base, value)  # type: ignore[misc]
            changes.append((view.base, value.variable))
        root.replace(value)
        for array, variable in changes[:-1]:
            array._hold(variable)

    def _updated_at_once(
        self, root: "TracedArray", views: list[View], value: "TracedArray"
    ) -> Variable | None:
        """A write that moves with a loop must touch only its own elements, whatever the views."""
        recording = self.storage.recording
        if not (recording.journals and any(view.is_moving for view in views)):
            return None
        if any(view.base.dtype != self.dtype for view in views):
            return None
        located = root
        for view in reversed(views):
            located = (view.locate or view.read)(located)
        if not (placement := recording.builder.placement(located.variable, root.variable)):
            return None
        return recording.builder.append("update", [root.variable, value.variable], placement, "")[0]

    def replace(self, value: "TracedArray") -> None:
        """For the array that owns its storage: `value` is what it holds after a write."""
        storage, variable = self.storage, value.variable
        journals = storage.recording.journals
        if journals and storage.birth < journals[-1].start and storage not in journals[-1].written:
            journals[-1].written[storage] = self, self._restorer()
            storage.recording.on_change(storage)
        storage.note_write()
        self._hold(variable)
        for watcher in storage.watchers:
            watcher(self)

    def _restorer(self) -> Callable[[], None]:
        storage = self.storage
        state = self._variable, storage.version, storage.is_known
        restore_memory = storage.memory.restorer() if storage.memory else lambda: None

        def restore() -> None:
            self._variable, storage.version, storage.is_known = state
            restore_memory()

        return restore

    def _hold(self, variable: Variable) -> None:
        self._variable, self._version = variable, self.storage.version
        if self.view_of and (journals := self.storage.recording.journals):
            journals[-1].forgetters.append(partial(setattr, self, "_version", -1))

    def __repr__(self) -> str:
        if thread.recording and thread.recording.router:  # The user's code asks.
            return repr(self._value(refusals.conversion_to_text))
        return self._description()

    def _description(self) -> str:
        return f"<traced {self.dtype}{list(self.dims)}>"

    # NumPy's protocols, and ndarray's members.

    def __array_function__(
        self, function: object, types: object, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        return routed(function)(*args, **kwargs)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return routed(getattr(np.ufunc, method))(ufunc, *args, **kwargs)

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        return lookup(np.ndarray.__array_namespace__)(self, api_version=api_version)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self.__class__, name):
            raise AttributeError(f"{self.__class__.__name__!r} object has no attribute {name!r}")
        member = getattr(np.ndarray if hasattr(np.ndarray, name) else self.__class__, name)
        return partial(routed(member), self) if callable(member) else routed(member)(self)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        if self.kind is Kind.NUMBER:
            return type(self.dtype.type().item())
        return np.ndarray if self.kind is Kind.ARRAY else self.dtype.type

    def __getitem__(self, key: Any) -> "TracedArray":
        return routed(np.ndarray.__getitem__)(self, key)  # type: ignore[no-any-return]

    def __setitem__(self, key: Any, value: Operand) -> None:
        routed(np.ndarray.__setitem__)(self, key, value)

    def __len__(self) -> int:
        if not self.dims:
            raise CinnTypeError.here("expected an array with an axis, got a 0-D one")
        return fixed(self.dims[0], "this use of len() or iteration")

    def __iter__(self) -> Iterator["TracedArray"]:
        return map(self.__getitem__, range(len(self)))

    def __copy__(self, memo: object = None) -> "TracedArray":
        return routed(np.copy)(self) if self.kind is Kind.ARRAY else self

    __deepcopy__ = __copy__

    # Operators.

    def _operate(self, ufunc: np.ufunc, *operands: Operand) -> Any:
        if any(getattr(type(operand), "__array_ufunc__", True) is None for operand in operands):
            return NotImplemented
        if self.kind is not Kind.ARRAY and any(x is None or type(x) is str for x in operands):
            return NotImplemented
        if not all(map(is_python_number, operands)):
            return routed(np.ufunc.__call__)(ufunc, *operands)
        if thread.recording and (router := thread.recording.router):
            return router.among_numbers(ufunc, operands)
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

    def _value(self, refusal: Callable[[], Exception]) -> Array:
        if (known := self.known) is None:
            self.storage.recording.on_need(self, False)
            raise refusal()
        return known

    def __bool__(self) -> bool:
        return bool(self._value(refusals.branch_on_value))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        view = self._value(refusals.conversion_to_array).view()
        view.flags.writeable = False  # A write through it would go unnoticed.
        return np.array(view, dtype, copy=copy)

    def __index__(self) -> int:
        return operator.index(self._value(refusals.conversion_to_number))

    def __int__(self) -> int:
        return int(self._value(refusals.conversion_to_number))

    def __float__(self) -> float:
        return float(self._value(refusals.conversion_to_number))

    def __complex__(self) -> complex:
        return complex(self._value(refusals.conversion_to_number))

    def __hash__(self) -> int:
        return hash(self._value(refusals.conversion_to_number))

    def __format__(self, specification: str) -> str:
        if not specification and not (thread.recording and thread.recording.router):
            return repr(self)  # One of the tracer's own messages shows it.
        return format(self._value(refusals.conversion_to_text), specification)

    def __str__(self) -> str:
        return format(self)

    def __round__(self, ndigits: int | None = None) -> Any:
        is_numpys = ndigits is not None and self.kind is Kind.SCALAR and self.dtype.kind != "c"
        return routed(np.round if is_numpys else round)(self, ndigits)

    def __dlpack__(self, **options: Any) -> Any:
        return self.__array__().__dlpack__(**options)

    __trunc__ = __int__
