"""Names for the kinds of argument that many functions take."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from cinn._core import Dim, Target, Type

Array: TypeAlias = npt.NDArray[Any]
Axes: TypeAlias = int | Sequence[int]
Number: TypeAlias = bool | int | float | np.number[Any] | np.bool_
DtypeLike: TypeAlias = str | Type | np.dtype[Any] | type[np.generic]
TargetLike: TypeAlias = str | Target
ShapeLike: TypeAlias = Sequence[int | str | Dim]
"""A string is a symbol, such as "batch", or a formula over symbols, such as "2*n + 1"."""
