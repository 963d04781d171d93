"""How each engine runs an example. JAX is imported only in the process that runs it."""

import importlib
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from benchmarks.engines import Call
from benchmarks.engines import load as load_engine
from benchmarks.workloads import Array

# Each is a module of examples/, with a jitted function of its own name and the function `inputs`.
EXAMPLES = ["black_scholes", "k_means", "heat", "n_body", "gpt2"]


def load(example: str) -> ModuleType:
    return importlib.import_module(f"examples.{example}")


def map_arrays(function: Callable[[Array], Any], tree: Any) -> Any:
    if isinstance(tree, tuple):
        return tuple(map_arrays(function, branch) for branch in tree)
    if isinstance(tree, dict):
        return {key: map_arrays(function, branch) for key, branch in tree.items()}
    return function(tree) if isinstance(tree, np.ndarray) else tree


def _call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Call:
    def call() -> tuple[Any, ...]:
        results = function(*arguments)
        return results if isinstance(results, tuple) else (results,)

    return call


def with_cinn(example: str, arguments: tuple[Any, ...]) -> Call:
    function = getattr(load(example), example)
    function.compile(*arguments)
    return _call(function, arguments)


def with_numpy(example: str, arguments: tuple[Any, ...]) -> Call:
    return _call(inspect.unwrap(getattr(load(example), example)), arguments)


def _heat_in_jax(u: Any, rate: float, steps: int) -> Any:
    """JAX's arrays cannot be assigned to."""
    for _ in range(steps):
        neighbours = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        u = u.at[1:-1, 1:-1].add(rate * (neighbours - 4 * u[1:-1, 1:-1]))
    return u


def with_xla(example: str, arguments: tuple[Any, ...]) -> Call:
    """The example's own source, with JAX's modules in place of NumPy's and SciPy's."""
    import jax
    import jax.scipy.special

    jax.config.update("jax_enable_x64", arguments[0].dtype == np.float64)
    module = load(example)
    vars(module).update(np=jax.numpy, erf=jax.scipy.special.erf)
    plain = _heat_in_jax if example == "heat" else inspect.unwrap(getattr(module, example))
    static = [i for i, argument in enumerate(arguments) if isinstance(argument, int)]
    call = _call(jax.jit(plain, static_argnums=static), map_arrays(jax.numpy.array, arguments))
    return lambda: [result.block_until_ready() for result in call()]


ENGINES = {"cinn": with_cinn, "numpy": with_numpy, "xla": with_xla}


def prepare(engine: str, example: str, outline: tuple[Any, ...], arrays: list[Array]) -> Call:
    """`arrays` take the places of those in `outline`, in order."""
    remaining = iter(arrays)
    return ENGINES[engine](example, map_arrays(lambda _: next(remaining), outline))


def warm_up(example: str) -> None:
    """So that no compile time includes an import."""
    load_engine("cinn")
    load(example)
