"""Numba twins of the Monte Carlo programs. The order of the draws keeps them serial."""

import numpy as np

from benchmarks.programs.plain import monte_carlo as plain
from benchmarks.programs.twins.support import converting, twin


def numpy_scalars(values: tuple[float, ...]) -> tuple[np.float64, ...]:
    return tuple(np.float64(value) for value in values)


TWINS = {
    "asian_call": converting(twin(plain.asian_call), numpy_scalars),
    "ising": twin(plain.ising),
    "bootstrap_correlation": converting(twin(plain.bootstrap_correlation), numpy_scalars),
    "neutron_slab": converting(twin(plain.neutron_slab), dict),
}
