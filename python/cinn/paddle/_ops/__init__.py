"""Paddle's ops on traced arrays. Importing a family's module enters it in the table."""

from cinn.paddle._ops import (  # noqa: F401
    arrays,
    creation,
    elementwise,
    indexing,
    layers,
    recurrent,
    reductions,
    selections,
    shapes,
    spatial,
    structure,
)
from cinn.paddle._ops.table import TABLE, dtype_of

__all__ = ["TABLE", "dtype_of"]
