"""How each engine runs a case. Each is imported only where it runs."""

from functools import partial

from benchmarks.engines import Call
from benchmarks.vmap import libraries
from benchmarks.vmap.cases import CASES
from benchmarks.workloads import Array


def with_cinn(name: str, arrays: list[Array]) -> Call:
    import cinn

    return partial(cinn.jit(partial(CASES[name].function, libraries.of_cinn())), *arrays)


def with_xla(name: str, arrays: list[Array]) -> Call:
    from benchmarks.engines.with_jax import prepare_form

    return prepare_form(partial(CASES[name].function, libraries.of_jax()), arrays)


ENGINES = {"cinn": with_cinn, "xla": with_xla}


def exact(name: str, arrays: list[Array]) -> list[Array]:
    """JAX's results in float64."""
    wide = [x.astype("float64") if x.dtype.kind == "f" else x for x in arrays]
    return [x.__array__() for x in with_xla(name, wide)()]
