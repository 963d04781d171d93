"""`Instruction`."""

from typing import Any, TypeVar

import numpy as np

from cinn import _core
from cinn._core import Variable
from cinn._errors import expect

_T = TypeVar("_T")


class Instruction:
    """One use of an op, as a `Program` gives it."""

    def __init__(self, native: _core.Operation) -> None:
        self._native = expect("Instruction", native, _core.Operation)

    def get_op_type(self) -> str:
        return self._native.op_type()

    def get_inputs(self) -> list[Variable]:
        return self._native.inputs()

    def get_outputs(self) -> list[Variable]:
        return self._native.outputs()

    # Paddle's names for the same.
    name = get_op_type
    operands = get_inputs
    results = get_outputs

    def set_attr(self, key: str, v: object) -> None:
        """Changes an attribute. The results must keep their shapes and dtypes."""
        self._native.set_attr(key, v)

    def get_attr_int32(self, key: str) -> int:
        return self._one(key, self._native.get_attr(key), int)

    def get_attr_fp32(self, key: str) -> float:
        return self._real(key, self._native.get_attr(key))

    def get_attr_str(self, key: str) -> str:
        value = self._native.get_attr(key)
        return str(value) if isinstance(value, _core.Type) else self._one(key, value, str)

    def get_attr_int32s(self, key: str) -> list[int]:
        return [self._one(key, item, int) for item in self._list(key)]

    def get_attr_fp32s(self, key: str) -> list[float]:
        return [self._real(key, item) for item in self._list(key)]

    def get_attr_strs(self, key: str) -> list[str]:
        return [self._one(key, item, str) for item in self._list(key)]

    def __eq__(self, other: object) -> bool:
        return self._native is other._native if isinstance(other, Instruction) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._native)

    def __repr__(self) -> str:
        return str(self._native)

    def _one(self, key: str, value: object, wanted: type[_T]) -> _T:
        return expect(f"{self.get_op_type()}: {key}", value, wanted)

    def _real(self, key: str, value: object) -> float:
        return float(value) if isinstance(value, int) else self._one(key, value, float)

    def _list(self, key: str) -> list[Any]:
        value = self._native.get_attr(key)
        items = value.ravel().tolist() if isinstance(value, np.ndarray) else value
        return self._one(key, items, list)
