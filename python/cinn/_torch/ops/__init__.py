"""ATen's ops on traced arrays. Importing a family's module enters it in the table."""

from cinn._torch.ops import (  # noqa: F401
    attention,
    creation,
    elementwise,
    indexing,
    layers,
    reductions,
    spatial,
    views,
)
from cinn._torch.ops.table import TABLE, LeftQuietlyError, Result, name_of, op_named

__all__ = ["TABLE", "LeftQuietlyError", "Result", "name_of", "op_named"]
