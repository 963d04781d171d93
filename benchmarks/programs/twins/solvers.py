"""Numba twins of the differential equation and Newton solvers."""

import math

import numpy as np

from benchmarks.programs.plain import solvers as plain
from benchmarks.programs.twins.support import (
    Array,
    allow,
    both,
    prange,
    twin,
)

allow(plain.seir, plain.rk4_step, plain.eccentric_anomaly, plain.bratu_newton)


def kepler_positions(mean_anomaly: Array, ecc: Array, semi_major: Array) -> Array:
    xy = np.empty((len(ecc), 2))
    for k in prange(len(ecc)):
        e, a = ecc[k], semi_major[k]
        E = plain.eccentric_anomaly(mean_anomaly[k], e)
        xy[k, 0] = a * (math.cos(E) - e)
        xy[k, 1] = a * math.sqrt(1 - e**2) * math.sin(E)
    return xy


TWINS = {
    "epidemic": twin(plain.epidemic),
    "van_der_pol": twin(plain.van_der_pol),
    "kepler_positions": both(kepler_positions),
    "bratu_branch": twin(plain.bratu_branch),
}
