"""Numba twins of the sparse programs."""

import numpy as np

from benchmarks.programs.plain import sparse as plain
from benchmarks.programs.twins.support import Array, allow, jit, prange, replacing, threaded, twin

allow(plain.csr_matvec)


@threaded
def csr_matvec(indptr: Array, indices: Array, data: Array, x: Array) -> Array:
    y = np.empty(len(indptr) - 1)
    for i in prange(len(y)):
        total = 0.0
        for k in range(indptr[i], indptr[i + 1]):
            total += data[k] * x[indices[k]]
        y[i] = total
    return y


TWINS = {
    "conjugate_gradient": twin(plain.conjugate_gradient)
    | {"parallel": jit(replacing(plain.conjugate_gradient, csr_matvec=csr_matvec))},
    "pagerank": twin(plain.pagerank),
    "hop_counts": twin(plain.hop_counts),
}
