"""A function's parameters, and what the options of `cinn.jit` say of each."""

import copy
import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from inspect import Parameter
from typing import Any, TypeAlias

from cinn._core import Role
from cinn._errors import CinnTypeError, CinnValueError, expect, unexpected

Dynamic: TypeAlias = Mapping[str, Mapping[int, str]]

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_ANY_CALL = [
    Parameter("args", Parameter.VAR_POSITIONAL),
    Parameter("kwargs", Parameter.VAR_KEYWORD),
]


class OnlyTraced(functools.partial[Any]):
    """A function that cannot run on real arrays, as a gradient cannot."""


class Parameters:
    """The dispatcher reads the counts, positions and roles."""

    def __init__(
        self,
        function: Callable[..., object],
        static_argnames: str | Iterable[str],
        dynamic: Dynamic | None,
    ) -> None:
        static = self.static = _read_names(static_argnames)
        self.dynamic = _read_dynamic(dynamic)
        self.runs_plainly = not isinstance(function, OnlyTraced)
        declared = _declared_parameters(function)

        def names_of(*kinds: object) -> list[str]:
            return [parameter.name for parameter in declared if parameter.kind in kinds]

        self.var_positional = "".join(names_of(Parameter.VAR_POSITIONAL))
        self.var_keyword = "".join(names_of(Parameter.VAR_KEYWORD))
        self.names = names_of(*_POSITIONAL, Parameter.KEYWORD_ONLY)
        known = [parameter.name for parameter in declared]
        for option, names in [("static_argnames", static), ("dynamic", list(self.dynamic))]:
            for name in names:
                if name not in known and not self.var_keyword:
                    raise CinnValueError.here(
                        f"jit: {option}: expected one of the parameters {known}, got {name!r}"
                    )
        if both := [name for name in static if name in self.dynamic]:
            raise CinnValueError.here(f"jit: {both[0]!r} cannot be both static and dynamic")
        self.names += [name for name in static if name not in known]  # They are in **kwargs.

        self._changed: set[str] = set()
        no_keyword = names_of(Parameter.POSITIONAL_ONLY)
        self.positional_count = len(names_of(*_POSITIONAL))
        self.positions = {name: i for i, name in enumerate(self.names) if name not in no_keyword}
        self._assign_roles()

    def _assign_roles(self) -> None:
        def role_of(name: str) -> Role:
            if name in self._changed:
                return Role.CHANGED
            return Role.STATIC if name in self.static else Role.PLAIN

        self.roles = [role_of(name) for name in self.names]
        self.var_positional_role = role_of(self.var_positional)
        self.var_keyword_role = role_of(self.var_keyword)

    def changing(self, name: str) -> "Parameters":
        """For a function that changes a list or a dict in the parameter `name`."""
        changed = copy.copy(self)
        is_declared = name in (*self.names, self.var_positional)
        changed._changed = self._changed | {name if is_declared else self.var_keyword}
        changed._assign_roles()
        return changed


def _declared_parameters(function: Callable[..., object]) -> list[Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # Some built-in functions do not tell.
        return _ANY_CALL


def _read_names(names: str | Iterable[str]) -> list[str]:
    if isinstance(names, str):
        return [names]
    if not isinstance(names, Iterable):
        raise unexpected("jit: static_argnames", "a name or a list of names", names)
    return [expect("jit: static_argnames", name, str) for name in names]


def _read_dynamic(dynamic: Dynamic | None) -> dict[str, dict[int, str]]:
    if dynamic is None:
        return {}
    if not (isinstance(dynamic, Mapping) and all(map(_are_named_axes, dynamic.values()))):
        raise CinnTypeError.here(
            "jit: dynamic: expected the names of axes by parameter, as in "
            f'{{"x": {{0: "batch"}}}}, got {dynamic!r}'
        )
    for axes in dynamic.values():
        for symbol in axes.values():
            if not (symbol.isidentifier() and symbol.isascii()):
                raise CinnValueError.here(
                    f'jit: dynamic: expected a name such as "batch" for an axis, got {symbol!r}'
                )
    return {expect("jit: dynamic", name, str): dict(axes) for name, axes in dynamic.items()}


def _are_named_axes(axes: object) -> bool:
    return isinstance(axes, Mapping) and all(
        type(axis) is int and isinstance(symbol, str) for axis, symbol in axes.items()
    )
