"""Calls that vary each parameter of each function in the tracer's table.

They come from ../numpy_cases/parameters.txt, which describes its lines.
"""

import ast
import copy
import inspect
from collections import defaultdict
from inspect import Parameter
from typing import NamedTuple

import numpy as np

from cinn._trace import table
from cinn._trace.functions import ufuncs
from support.numpy_cases import cases
from support.numpy_code import plainly
from support.numpy_outcomes import outcome

FUNCTIONS = {table.name_of(f): f for f in table.TABLE if callable(f)}
FUNCTIONS |= {f"np.{name}": getattr(np, name) for name in ufuncs.NUMPY}


class Call(NamedTuple):
    name: str
    arguments: str
    change: str = ""  # Keywords, which replace arguments or add to them.
    is_refused: bool = False

    def __str__(self):
        return f"{self.name}({self.arguments})" + (self.change and f" with {self.change}")

    @property
    def parameter(self):
        return self.change.partition("=")[0]

    def bound(self, given):
        """The arguments, where `given` has the value of each letter."""
        scope = {"np": np, "collect": lambda *args, **kwargs: (args, kwargs), **given}
        scope["out"] = lambda dtype=None, *more_axes: _Out(dtype, more_axes)
        args, kwargs = eval(f"collect({self.arguments})", scope)
        bound = inspect.signature(FUNCTIONS[self.name]).bind(*args, **kwargs)
        declared = bound.signature.parameters
        for name, value in eval(f"dict({self.change})", scope).items():
            if name in declared:
                bound.arguments[name] = value
            else:
                bound.arguments.setdefault("kwargs", {})[name] = value
        bound.arguments = {
            name: bound.arguments[name] for name in declared if name in bound.arguments
        }
        return bound

    def function(self, given, spells_defaults=False):
        """A function of the letters. It gives all that the call returns and writes to."""
        has_out = "out=out(" in f"{self.arguments} {self.change}"
        model = outcome(self._result_without_out, given) if has_out else None
        failure = (type(model), model.args) if isinstance(model, Exception) else None

        def run(letters):
            bound = self.bound(letters)
            keywords = bound.arguments.get("kwargs", {})
            holder = keywords if "out" in keywords else bound.arguments
            if isinstance(holder.get("out"), _Out):
                if failure:
                    raise failure[0](*failure[1])
                holder["out"] = holder["out"].made(model, letters["x"])
            if spells_defaults:
                bound.apply_defaults()
            result = _comparable(self.name, _called(self.name, bound))
            first = bound.args[0] if bound.args else None
            if self.parameter == "copy" and isinstance(first, np.ndarray):
                first[...] = 1  # The result shows that, if it is a view.
            written = [x for x in (*bound.args, holder.get("out")) if isinstance(x, np.ndarray)]
            if self.parameter == "overwrite_input":
                written = []  # NumPy leaves them in any order.
            return result, written, "out" in holder and result is holder["out"]

        return run

    def without(self, *parameters):
        """The call with fewer changes."""
        keywords = ast.parse(f"f({self.change})", mode="eval").body.keywords
        kept = [ast.unparse(keyword) for keyword in keywords if keyword.arg not in parameters]
        return self._replace(change=", ".join(kept))

    def _result_without_out(self, given):
        return plainly(self.without("out", "casting").function(given), copy.deepcopy(given))[0]


class _Out(NamedTuple):
    """An `out` in the result's shape, maybe with another dtype or with more axes before."""

    dtype: object
    more_axes: tuple

    def made(self, result, like):
        if isinstance(result, tuple):
            return tuple(self.made(part, like) for part in result)
        shape = self.more_axes + np.shape(result)
        return np.ones_like(like, self.dtype or np.asarray(result).dtype, shape=shape)


def _called(name, bound):
    """What has a default goes by keyword, if it can."""
    args, kwargs = [], {}
    for parameter, value in bound.arguments.items():
        declared = bound.signature.parameters[parameter]
        is_required = declared.default is declared.empty and not kwargs
        if declared.kind is Parameter.VAR_POSITIONAL:
            args += value
        elif declared.kind is Parameter.VAR_KEYWORD:
            kwargs |= value
        elif is_required or declared.kind is Parameter.POSITIONAL_ONLY:
            args.append(value)
        else:
            kwargs[parameter] = value
    if name.startswith("ndarray."):
        return getattr(args[0], name.removeprefix("ndarray."))(*args[1:], **kwargs)
    return FUNCTIONS[name](*args, **kwargs)


def _comparable(name, result):
    if name in ("np.empty", "np.empty_like"):
        return np.zeros_like(result)
    return result.pi if name == "ndarray.__array_namespace__" else result


def _ufunc_lines():
    for name in ufuncs.NUMPY:
        ufunc = getattr(np, name)
        takes_floats = any(types.startswith("f") for types in ufunc.types)
        operands = ", ".join((["x", "y"] if takes_floats else ["i", "i % 5"])[: ufunc.nin])
        loop = "d" if takes_floats else "l"
        changes = [f"signature=({code!r},) + (None,) * {ufunc.nargs - 1}" for code in (loop, "?")]
        changes += [f"signature=(None,) * {ufunc.nargs - 1} + ({loop!r},)"]
        if ufunc.signature:
            operands = {"matmul": "x, y.T", "matvec": "x, v", "vecmat": "c, x"}.get(name, operands)
            axes = {"matmul": "[(1, 0)] * 3", "matvec": "[(0, 1), 0, 0]", "vecdot": "[0, 0]"}
            changes += [f"axes={axes.get(name, '[0, (0, 1), 0]')}", "axes=[0]"]
        else:
            changes += ["where=m, out=out()", "where=i"]
        yield " | ".join([f"np.{name}", operands, *changes])


def _read():
    """For each function, its ordinary calls and their changes."""
    usual, listed = defaultdict(list), defaultdict(list)
    for line in [*cases("parameters"), *_ufunc_lines()]:
        names, arguments, *changes = (part.strip() for part in line.split("|"))
        for change in changes if names == "*" else ():
            usual[change.partition("=")[0]].append(change)
        for name in names.split() if names != "*" else ():
            spelled = [c for change in changes for c in usual.get(change, [change])]
            listed[name] += _calls(name, arguments, ["", *spelled])
    for name, calls in listed.items():
        declared = inspect.signature(FUNCTIONS[name]).parameters
        for parameter in [p for p in declared if p not in {call.parameter for call in calls}]:
            calls += _calls(name, calls[0].arguments, usual.get(parameter, []))
    return {name: list(dict.fromkeys(calls)) for name, calls in listed.items()}


def _calls(name, arguments, changes):
    return [Call(name, arguments, c.lstrip("!"), c.startswith("!")) for c in changes]


# Earlier releases do not tell the signatures of what they implement in C.
HAS_SIGNATURES = np.lib.NumpyVersion(np.__version__) >= "2.4.0"
CALLS = _read() if HAS_SIGNATURES else {}
