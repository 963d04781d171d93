"""The decorator, and the function that it gives."""

import functools
import importlib
import types
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, overload

import numpy as np

from cinn import _core
from cinn._errors import CinnValueError, unexpected
from cinn._jit import pickling
from cinn._jit.parameters import Dynamic, Parameters
from cinn._locks import importing
from cinn._typing import TargetLike

_P = ParamSpec("_P")
_R = TypeVar("_R")


class JittedFunction(_core.Dispatcher, Generic[_P, _R]):
    """A function that is compiled once for each kind of arguments that it is called with."""

    __name__: str
    __qualname__: str
    __wrapped__: Callable[_P, _R]

    def __init__(
        self,
        function: Callable[_P, _R],
        parameters: Parameters,
        target: _core.Target | None,
        freezes: bool,
    ) -> None:
        # Only now, since the tracer takes longer to import than the rest of the package.
        with importing():
            from cinn._jit.specializer import Specializer

        name = getattr(function, "__name__", type(function).__name__)
        specializer = Specializer(name, parameters, target, freezes)
        super().__init__(function, parameters, specializer.specialize, JittedMethod)
        self.__name__ = self.__qualname__ = name
        functools.update_wrapper(self, function)
        self._options: dict[str, Any] = {
            "target": target and pickling.plain_target(target),
            "dynamic": parameters.dynamic,
            "static_argnames": parameters.static,
            "freeze": freezes,
        }
        for inherited in ("_token", "_original"):  # From a function that was jitted already.
            vars(self).pop(inherited, None)

    if TYPE_CHECKING:

        def __call__(self, /, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

        @overload
        def __get__(self, instance: None, owner: Any = None, /) -> "JittedFunction[_P, _R]": ...
        @overload
        def __get__(self, instance: object, owner: Any = None, /) -> "JittedMethod": ...
        def __get__(self, instance: object, owner: Any = None, /) -> Any: ...

    def compile(self, /, *args: _P.args, **kwargs: _P.kwargs) -> _core.Executable:
        """An executable for arguments like these. Nothing is run.

        It takes their arrays and floats in order, and gives the arrays in the result, then the
        final value of each argument that the function changes. All else is a constant.
        """
        return self._found(self._executable_for(args, kwargs, False))[0]

    def _found(
        self, found: tuple[_core.Executable, list[str]] | None
    ) -> tuple[_core.Executable, list[str]]:
        if found is None:
            raise CinnValueError.here(
                f"{self.__name__}: inside a jitted function it is inlined, and has no executable "
                "of its own: compile or explain the outer function"
            )
        return found

    def explain(self, /, *args: _P.args, **kwargs: _P.kwargs) -> _core.Report:
        """What the compiler does with a call with these arguments, and why."""
        executable, outside = self._found(self._executable_for(args, kwargs, True))
        return executable.explain()._with_outside(outside)

    def __reduce__(self) -> str | tuple[object, ...]:
        """By name, as a function is pickled. Else the pickler is given the Python function, which
        cloudpickle sends by value if it is local or in `__main__`."""
        with importing():  # The pickler would import it without this lock.
            importlib.import_module(unpickled.__module__)

        is_named = pickling.is_found_by_name(self)
        if is_named and self.__module__ != "__main__":
            return self.__qualname__
        function = self._original if is_named else self.__wrapped__
        # A method or another object is copied with its state, which the copy may then change.
        is_plain = isinstance(function, types.FunctionType | types.BuiltinFunctionType | np.ufunc)
        token = pickling.token_of(self) if is_plain else None
        return unpickled, (token, function, self._options)

    @property
    def _original(self) -> Callable[..., Any]:
        """The Python function under a name that leads to it, as its own leads to `self`."""
        if not isinstance(self.__wrapped__, types.FunctionType):
            return self.__wrapped__
        # Not by `functools.cached_property`, whose lock a forked child may find taken.
        renamed = pickling.renamed(self.__wrapped__, f"{self.__qualname__}._original")
        first: Callable[..., Any] = vars(self).setdefault("_original", renamed)
        return first

    def __repr__(self) -> str:
        return f"cinn.jit({self.__wrapped__!r})"


class JittedMethod(functools.partial[Any]):
    # A jitted function with its `self`. Making and calling one runs no Python code.

    func: JittedFunction[..., Any]

    def compile(self, /, *args: object, **kwargs: object) -> _core.Executable:
        return self.func.compile(*self.args, *args, **kwargs)

    def explain(self, /, *args: object, **kwargs: object) -> _core.Report:
        return self.func.explain(*self.args, *args, **kwargs)

    @property
    def __name__(self) -> str:
        return self.func.__name__

    @property
    def __doc__(self) -> str | None:  # type: ignore[override]
        return self.func.__doc__

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, JittedMethod):
            return NotImplemented
        return self.func is other.func and self.args[0] is other.args[0]

    def __hash__(self) -> int:
        return hash((self.func, id(self.args[0])))


@overload
def jit(
    fn: Callable[_P, _R],
    *,
    target: TargetLike | None = None,
    dynamic: Dynamic | None = None,
    static_argnames: str | Iterable[str] = (),
    freeze: bool = False,
) -> JittedFunction[_P, _R]: ...


@overload
def jit(
    *,
    target: TargetLike | None = None,
    dynamic: Dynamic | None = None,
    static_argnames: str | Iterable[str] = (),
    freeze: bool = False,
) -> Callable[[Callable[_P, _R]], JittedFunction[_P, _R]]: ...


def jit(
    fn: Callable[..., Any] | None = None,
    *,
    target: TargetLike | None = None,
    dynamic: Dynamic | None = None,
    static_argnames: str | Iterable[str] = (),
    freeze: bool = False,
) -> Any:
    """Compiles a function of NumPy arrays. Use it as `@cinn.jit` or as `@cinn.jit(...)`.

    Each call does what the plain function would: its loops and branches, its reads of globals and
    attributes, its stores, prints and draws. What cannot be compiled raises an error that says why.

    Args:
        fn: The function. Arguments and results may be nested in containers and objects.
        target: "cpu", "cuda" or a `Target`. By default, a call runs where its arrays are.
        dynamic: The axes whose size may change with no new compile, as in `{"x": {0: "batch"}}`.
            Axes with one name must have one size.
        static_argnames: The parameters whose numbers are constants: each new value compiles.
        freeze: Whether arrays from outside, such as weights, become constants at the first call.
    """
    known_target = None if target is None else _core.as_target("jit: target", target)

    def decorate(function: Callable[..., Any]) -> JittedFunction[..., Any]:
        if not callable(function):
            raise unexpected("jit", "a function", function)
        parameters = Parameters(function, static_argnames, dynamic)
        return JittedFunction(function, parameters, known_target, bool(freeze))

    return decorate if fn is None else decorate(fn)


def unpickled(token: str | None, function: Callable[..., Any], options: dict[str, Any]) -> Any:
    target = options["target"] and pickling.target_from(*options["target"])
    made = jit(function, **{**options, "target": target})
    return made if token is None else pickling.with_token(token, made)


# Pickles hold the name that it has there.
unpickled.__module__, unpickled.__qualname__ = "cinn._pickled", "jitted"
