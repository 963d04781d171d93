"""Random draws. Each is a host step on the user's own generator, which needs only its type here."""

import operator
import random
from typing import Any

import numpy as np

from cinn._jit.calls.native_draws import has_native_draws, located, native_draw
from cinn._jit.calls.routing import as_operands
from cinn._jit.context import current
from cinn._jit.flow.numbers import python_number
from cinn._jit.outside.handles import Handle
from cinn._jit.stand_ins import Deferred, deferred_call, is_a, is_run_time
from cinn._trace import TracedArray, refusals
from cinn._trace.array import Dtype
from cinn._trace.dtypes import FLOAT64, INT64, as_dtype
from cinn._trace.lengths import Shape, broadcast_shape, replaced
from cinn._trace.operands import as_axis, as_integer, as_shape, as_traced
from cinn._trace.primitives import copied
from cinn._trace.storage import Layout

# For each of NumPy's distributions, the parameters that come before `size`.
_REAL = {
    **dict.fromkeys(["random", "random_sample", "ranf", "sample"], ""),
    **dict.fromkeys(["standard_normal", "standard_exponential", "standard_cauchy"], ""),
    **dict.fromkeys(["normal", "laplace", "gumbel", "logistic"], "loc scale"),
    **dict.fromkeys(["exponential", "rayleigh"], "scale"),
    **dict.fromkeys(["pareto", "power", "weibull"], "a"),
    **dict.fromkeys(["chisquare", "standard_t"], "df"),
    "uniform": "low high",
    "beta": "a b",
    "gamma": "shape scale",
    "standard_gamma": "shape",
    "lognormal": "mean sigma",
    "vonmises": "mu kappa",
    "wald": "mean scale",
    "triangular": "left mode right",
    "f": "dfnum dfden",
}
_WHOLE = {
    **dict.fromkeys(["integers", "randint"], "low high"),
    **dict.fromkeys(["binomial", "negative_binomial"], "n p"),
    **dict.fromkeys(["geometric", "logseries"], "p"),
    "poisson": "lam",
    "zipf": "a",
    "hypergeometric": "ngood nbad nsample",
}
# These give a vector, as long as the parameter that is named last.
_VECTORS = {"dirichlet": "alpha", "multinomial": "n pvals", "multivariate_normal": "mean cov"}
_PYTHON_REAL = [
    "random",
    "uniform",
    "gauss",
    "normalvariate",
    "expovariate",
    "triangular",
    "betavariate",
    "gammavariate",
    "lognormvariate",
    "vonmisesvariate",
    "paretovariate",
    "weibullvariate",
]
_PYTHON_WHOLE = ("randint", "randrange", "getrandbits")


def _step(
    generator: Handle, name: str, args: Any, kwargs: Any, *results: tuple[Shape, Dtype]
) -> Any:
    call = Deferred(*deferred_call(getattr(generator.kind, name), (generator, *args), kwargs))
    drawn = current().effects.perform(f"{generator.name}.{name}", call, results)
    return copied(drawn[0], Layout.CONTIGUOUS) if results else None


def _dims(value: Any) -> Shape:
    return (
        as_traced(value).dims if is_run_time(value) or is_a(value, TracedArray) else np.shape(value)
    )


def draw(generator: Handle, name: str, /, *args: Any, **kwargs: Any) -> Any:
    if name == "seed":
        return _step(generator, name, args, kwargs)
    if issubclass(generator.kind, random.Random):
        return _python_draw(generator, name, args, kwargs)
    if name == "shuffle" and args and args[0].__class__ is list:
        return _shuffle_list(generator, "permutation", args[0])
    args, kwargs = as_operands((args, kwargs))
    if (result := native_draw(generator, name, args, kwargs)) is not None:
        return result
    if "out" in kwargs:
        raise refusals.refuse(
            f"{name} with out=", "Assign its result: out[...] = rng.random(out.shape)."
        )
    if name in ("rand", "randn"):
        return _as_drawn(_step(generator, name, args, kwargs, (as_shape(args), FLOAT64)), not args)
    if name in ("choice", "shuffle", "permutation", "permuted"):
        return _rearranged(generator, name, args, kwargs)
    if (names := {**_REAL, **_WHOLE, **_VECTORS}.get(name)) is None:
        raise refusals.unsupported(f"the draw {name}")
    given = dict(zip([*names.split(), "size", "dtype"], args, strict=False)) | kwargs
    parameters = [_dims(given[key]) for key in names.split() if given.get(key) is not None]
    size, dtype = given.get("size"), INT64 if name in (*_WHOLE, "multinomial") else FLOAT64
    if name in _VECTORS:
        shape = (*(() if size is None else as_shape(size)), parameters[-1][-1])
        return _step(generator, name, args, kwargs, (shape, dtype))
    shape = broadcast_shape((), *parameters) if size is None else as_shape(size)
    result = _step(generator, name, args, kwargs, (shape, as_dtype(given.get("dtype"), dtype)))
    if (
        size is None
        and not shape
        and (name == "integers" or (name == "randint" and "dtype" in given))
    ):
        return copied(result, scalar=True)
    return _as_drawn(result, size is None and not shape)


def _as_drawn(result: TracedArray, is_number: bool) -> TracedArray:
    if not is_number:
        return result
    return python_number(result if result.dtype == INT64 else as_traced(result, FLOAT64))


def _rearranged(generator: Handle, name: str, args: Any, kwargs: Any) -> Any:
    order = ["a", "size", "replace", "p", "axis"] if name == "choice" else ["x", "axis"]
    given = dict(zip(order, args, strict=False)) | kwargs
    source = given[order[0]]
    is_count = not _dims(source)
    shape = (as_integer(source),) if is_count else _dims(source)
    dtype = INT64 if is_count else as_traced(source).dtype
    if name == "shuffle":  # It draws as `permutation` does.
        source[...] = _step(generator, "permutation", args, kwargs, (shape, dtype))
        return None
    if name != "choice":
        return _step(generator, name, args, kwargs, (shape, dtype))
    size = () if given.get("size") is None else as_shape(given["size"])
    shape = replaced(shape, as_axis(given.get("axis", 0), len(shape)), *size)
    result = _step(generator, name, args, kwargs, (shape, dtype))
    if given.get("size") is not None or shape:
        return result
    return python_number(result) if is_count else copied(result, scalar=True)


def _shuffle_list(generator: Handle, name: str, items: Any) -> None:
    count = len(items)
    order = _step(generator, name, [count], {}, ((count,), INT64))
    old = current().hooks.container(list(items))
    items[:] = [old[order[i]] for i in range(count)]


def _python_draw(generator: Handle, name: str, args: Any, kwargs: Any) -> Any:
    if name == "choice":  # It draws as `randrange` does.
        (items,) = args
        length = current().hooks.callee(len)(items)
        return current().hooks.container(items)[_python_draw(generator, "randrange", [length], {})]
    if name in ("sample", "shuffle") and "counts" not in kwargs:  # Each draws by the length alone.
        items, count = (
            args[0],
            len(args[0]) if name == "shuffle" else operator.index([*args, *kwargs.values()][1]),
        )
        call = Deferred(
            _positions,
            generator,
            current().hooks.callee(len)(items),
            None if name == "shuffle" else count,
        )
        (order,) = current().effects.perform(f"random.{name}", call, [((count,), INT64)])
        picked = [current().hooks.container(items)[python_number(order[i])] for i in range(count)]
        return items.__setitem__(slice(None), picked) if name == "shuffle" else picked
    if name not in (*_PYTHON_REAL, *_PYTHON_WHOLE):
        raise refusals.refuse(f"random.{name}", "Draw from a generator of NumPy's instead.")
    dtype = FLOAT64 if name in _PYTHON_REAL else INT64
    return python_number(_step(generator, name, args, kwargs, ((), dtype)))


def _positions(generator: random.Random, length: int, count: int | None) -> Any:
    if count is not None:
        return np.array(generator.sample(range(length), count), INT64)
    generator.shuffle(order := list(range(length)))
    return np.array(order, INT64)


def new_generator(make: Any, kind: type, /, *args: Any, **kwargs: Any) -> Handle:
    """Each call makes it anew, and keeps it in a dict of that call's own."""
    if args and is_a(args[0], Handle) and args[0].kind is kind:
        return args[0]  # type: ignore[no-any-return]
    context = current()
    own, key = context.outside.state_of_call(), len(context.effects.trees)
    made = Deferred(*deferred_call(make, *as_operands((args, kwargs))))
    context.effects.perform(make.__name__, Deferred(operator.setitem, own, key, made))
    handle = Handle(Deferred(operator.getitem, own, key), kind, "a generator")
    if kind is not random.Random and has_native_draws():
        handle.addresses = located(handle)
    return handle
