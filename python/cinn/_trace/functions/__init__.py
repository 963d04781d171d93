"""NumPy's functions on traced arrays. Importing a family's module enters it in the table."""

from cinn._trace.functions import (  # noqa: F401
    attributes,
    calculus,
    choosing,
    creation,
    einsum,
    indexing,
    joining,
    linalg,
    namespace,
    ordering,
    products,
    reductions,
    solvers,
    statistics,
    ufunc_calls,
    views,
)
